"""What there is to say about the judges."""

from collections import Counter
from collections.abc import Iterable

from tui_eval.model.text import percent
from tui_eval.verdict.figures import Rate

NO_PAIRED_GRADES = "No answer has two judges' grades."


def blind_spots(judge_models: Iterable[str], agent_models: Iterable[str | None] = ()) -> list[str]:
    """A warning for each model that is used twice, since a model tends to miss its own kind of mistake."""
    judges = Counter(map(_bare, judge_models))
    agents = dict.fromkeys(_bare(model) for model in agent_models if model)
    alike = [f"both judges are {model}" for model, count in judges.items() if count > 1]
    alike += [f"the agent and a judge are both {model}" for model in agents if model in judges]
    return [f"{each}, so they share blind spots" for each in alike]


def _bare(model: str) -> str:
    """A router such as OpenRouter puts the provider before the name of the same model."""
    return model.rpartition("/")[2].casefold()


def disagreement_cells(rate: Rate) -> tuple[str, str]:
    """The share of answers on which the judges differ, and the counts behind it."""
    return percent(rate.value or 0), f"{rate.count:,} of {rate.of:,}"
