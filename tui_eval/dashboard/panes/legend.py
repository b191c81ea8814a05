"""What the symbols mean."""

from tui_eval.dashboard import symbols
from tui_eval.dashboard.lines import fit, joined
from tui_eval.dashboard.page import Page
from tui_eval.presentation.cases import STAGE_NAMES

_OUTCOMES = {
    "PASS": "Everything asked for held",
    "FAIL": "A check failed, or the judges agree that the answer is wrong",
    "WARN": "A weak answer, split judges or a possible write; a person should look",
    "ERROR": "It could not run, which says nothing about the agent",
    "JUDGE_ERROR": "A judge gave no valid grades, which says nothing about the agent",
}


def legend(page: Page) -> None:
    page.heading("Symbols")
    for outcome, meaning in _OUTCOMES.items():
        page.hanging(fit(symbols.badge(outcome), 15), meaning)
    page.hanging(fit("S G A C J V", 15), joined(STAGE_NAMES.values(), ", "))
    page.hanging(
        fit(joined([("●", "pass"), ("◐", "accent"), ("- ·", "faint")], " "), 15),
        "A stage that is done, at work, skipped, still to come",
    )
