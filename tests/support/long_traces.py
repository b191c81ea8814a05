"""Pi recordings with times and tokens, made to order."""

import json

START = 1_800_000_000_000


class Recording:
    """A Pi session that is written a message at a time, on a clock of its own."""

    def __init__(self):
        self._messages = []
        self._now = START

    def user(self, text):
        self._messages.append({"role": "user", "content": text, "timestamp": self._now})
        return self

    def call(self, name, arguments=None, result=None, seconds=1, thinking=None, says=None):
        """A reply of two seconds that requests the call, and then the call."""
        call_id = f"call-{len(self._messages)}"
        blocks = [{"type": "thinking", "thinking": thinking}] if thinking else []
        blocks += [{"type": "text", "text": says}] if says else []
        blocks.append({"type": "toolCall", "id": call_id, "name": name, "arguments": arguments or {}})
        self._reply(blocks, "toolUse")
        self._now += seconds * 1000
        self._messages.append(
            {
                "role": "toolResult",
                "toolCallId": call_id,
                "toolName": name,
                "content": [{"type": "text", "text": json.dumps(result or {})}],
                "isError": False,
                "timestamp": self._now,
                "durationMs": seconds * 1000,
            }
        )
        return self

    def answer(self, text):
        self._reply([{"type": "text", "text": text}], "stop")
        return self

    def _reply(self, blocks, stop):
        usage = {"input": 1200, "output": 80, "cacheRead": 0, "cacheWrite": 0}
        timing = {"timestamp": self._now, "durationMs": 2000}
        self._messages.append(
            {"role": "assistant", "content": blocks, "stopReason": stop, "usage": usage, **timing}
        )
        self._now += 2000

    @property
    def text(self):
        entries = [{"type": "session", "version": 3, "id": "recorded"}]
        for index, message in enumerate(self._messages):
            parent = f"e{index - 1}" if index else None
            entries.append({"type": "message", "id": f"e{index}", "parentId": parent, "message": message})
        return "".join(f"{json.dumps(entry)}\n" for entry in entries)


def long_recording(turns, calls_a_turn):
    """Each call is two steps, and each answer one."""
    recording = Recording()
    for turn in range(1, turns + 1):
        recording.user(f"What did furnace {turn} make?")
        for call in range(calls_a_turn):
            rows = [{"batch": f"B-{turn}-{call}-{row}", "tons": 10.5 * row} for row in range(20)]
            thinking = f"Page {call} of furnace {turn} is still unread. " * 5
            arguments = {"sql": f"select * from batches where furnace = {turn}", "page": call}
            recording.call(
                "run_sql", arguments, {"rows": rows}, thinking=thinking, says=f"Reading page {call}."
            )
        recording.answer(
            f"## Furnace {turn}\n\nIt made **{turn * 7} tons**.\n\n- mostly `steel`\n- some iron"
        )
    return recording
