"""The wire format of server-sent events: https://html.spec.whatwg.org/multipage/server-sent-events.html"""

from tui_eval.charsets import decoder_for


class EventParser:
    """A parser that turns a stream's bytes, cut anywhere, into the name and data of each event.

    Unlike a browser, it also gives a named event that has no data, because servers end streams with one.
    It ignores `id` and `retry`, which only matter to a client that reconnects.
    """

    def __init__(self, charset: str | None = None) -> None:
        self._decoder = decoder_for(charset)
        self._after_carriage_return = False
        self._unfinished_line: list[str] = []
        self._name = ""
        self._data: list[str] = []

    def feed(self, chunk: bytes) -> list[tuple[str, str]]:
        """The events that `chunk` completes."""
        events = []
        for line in self._lines(chunk):
            if line:
                field, _, value = line.partition(":")
                if field == "data":
                    self._data.append(value.removeprefix(" "))
                elif field == "event":
                    self._name = value.removeprefix(" ")
            elif self._data or self._name:
                events.append((self._name or "message", "\n".join(self._data)))
                self._name = ""
                self._data.clear()
        return events

    def _lines(self, chunk: bytes) -> list[str]:
        text = self._decoder.decode(chunk)
        if not text:
            return []
        if self._after_carriage_return:
            text = text.removeprefix("\n")
        self._after_carriage_return = text.endswith("\r")
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        # `splitlines` would also split at characters that JSON strings may hold, such as U+2028.
        lines = text.split("\n")
        rest = lines.pop()
        if lines and self._unfinished_line:
            lines[0] = "".join(self._unfinished_line) + lines[0]
            self._unfinished_line.clear()
        if rest:
            self._unfinished_line.append(rest)
        return lines
