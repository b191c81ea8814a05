"""The words for how sure a blame is, and for the first wrong step."""

from collections import Counter

from tui_eval.model.causes import CAUSES
from tui_eval.model.placement import Doubt, Step
from tui_eval.model.result import Finding

_WOULD_SETTLE: dict[Doubt, str] = {
    "arguments": "State all of the call's right arguments under `calls` or `arguments`, then run "
    "`tui-eval recheck`.",
    "error": "The tool's error does not say whether it refused or broke. Read the tool's logs, or state the "
    "call's right arguments and run `tui-eval recheck`.",
    "caller": "The trace does not show both the caller and the request. Have the target report them, or read "
    "the tool's logs.",
    "earlier_write": "The request was right, but an earlier write may have made it impossible. Send it again "
    "on fresh data.",
    "unlisted_tool": "A tool that the scenario does not list broke first. If the agent needs it, list it under "
    "`tools` and run `tui-eval recheck`.",
    "data": "The answer's numbers come from the tools' results, which lack the expected one. See whether the "
    "data has changed. With `golden.compare`, a run can tell.",
}
_ASK_THE_TOOL = "It came straight from the tool's result. Check which rows the tool's query selects."
_ASK_THE_AGENT = "The agent's request led to it. Compare its calls with what the user asked for."


def would_settle(found: Finding) -> str | None:
    """What would settle a blame of low confidence."""
    return _WOULD_SETTLE[found.doubt] if found.doubt else None


def blame_in_words(found: Finding) -> str:
    return f"{found.blame}, low confidence" if found.confidence == "low" else found.blame or ""


def blames_in_words(blames: Counter[str]) -> str:
    """How many cases each layer is blamed for, the commonest first."""
    commonest_first = sorted(+blames, key=lambda layer: (-blames[layer], layer))
    return "blame: " + ", ".join(f"{layer} {blames[layer]:,}" for layer in commonest_first)


def next_step(code: str, found: Finding) -> str:
    """A cause's own advice is for the layer that it usually lies with."""
    cause = CAUSES[code]
    if code != found.causes[0] or found.blame == cause.blame:
        return cause.next_step
    return _ASK_THE_TOOL if found.blame == "tool" else _ASK_THE_AGENT


def step_in_words(step: Step) -> str:
    if step.call is None:
        return f"turn {step.turn}, the answer"
    return f"turn {step.turn}, call {step.call + 1}"
