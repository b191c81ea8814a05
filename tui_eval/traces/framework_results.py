"""Results that an agent framework writes by itself, in any format, in place of a tool's."""

import re

from tui_eval.model.record import Json

HANDOFF_PREFIX = "transfer_to_"
_DENIALS = (
    "Tool execution was not approved.",  # The OpenAI Agents SDK
    "The tool call was denied.",  # Pydantic AI
)


def is_denial(result: Json) -> bool:
    return result in _DENIALS


def handoff_name(agent: str) -> str:
    return HANDOFF_PREFIX + re.sub(r"\W", "_", agent).lower()


def receiving_agent(tool: str, arguments: Json, result: Json) -> str | None:
    """The agent that a call handed the conversation to, if its result shows a handoff."""
    if not tool.startswith(HANDOFF_PREFIX):
        return None
    if isinstance(result, dict) and result.keys() == {"assistant"} and isinstance(result["assistant"], str):
        return result["assistant"]
    # These are LangGraph's words. A tool that moves money could use them too, but it takes arguments.
    if isinstance(result, str) and arguments == {}:
        agent = result.removeprefix("Successfully transferred to ")
        if agent != result and handoff_name(agent) == tool.lower():
            return agent
    return None


def has_only_text(arguments: Json, key: str) -> bool:
    """Whether these are the arguments of an agent that is offered as a tool, which takes one text."""
    return isinstance(arguments, dict) and len(arguments) == 1 and isinstance(arguments.get(key), str)
