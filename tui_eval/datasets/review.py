"""The file in which a person settles conflicts and leakage."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from tui_eval.datasets.canonical import canonical, exact_json, indented, sha256
from tui_eval.datasets.versions import write_file
from tui_eval.files import json_document, read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.values import shown

REVIEW = "review.json"
KEEP = "keep"
DROP = "drop"
_HELP = (
    "Fill in each decision and build again. For a conflict: an option's number, or drop. "
    "For leakage: keep or drop. Or correct the source or the prompt, and the question goes away."
)


class Option(msgspec.Struct, forbid_unknown_fields=True):
    """One of the answers in a conflict, and the places that give it."""

    number: int
    answer: msgspec.Raw
    places: list[str]


class Question(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A conflict or a leak that a person must decide on."""

    kind: Literal["conflict", "leakage"]
    description: str
    decision: str | int | None
    reason: str | None = None
    options: list[Option] = []
    found: list[str] = []
    # A hash of the evidence, so that a decision does not outlive what it was about.
    key: str

    @property
    def choice(self) -> str:
        return "" if self.decision is None else str(self.decision).strip().lower()

    @property
    def choices(self) -> list[str]:
        return [*(str(option.number) for option in self.options), DROP] if self.options else [KEEP, DROP]


class _Contents(msgspec.Struct, omit_defaults=True):
    """What review.json holds. `earlier` keeps the decisions whose questions have gone away."""

    help: str
    questions: list[Question]
    earlier: list[Question] = []


def conflict(description: str, normalised: str, places_by_answer: dict[str, list[str]]) -> Question:
    answers = sorted(places_by_answer)
    options = [
        Option(n, msgspec.Raw(answer), places_by_answer[answer]) for n, answer in enumerate(answers, 1)
    ]
    key = sha256(canonical(["conflict", normalised, answers]))[:16]
    return Question(kind="conflict", description=description, decision="", options=options, key=key)


def leakage(description: str, normalised: str, found: list[str]) -> Question:
    key = sha256(canonical(["leakage", normalised, found]))[:16]
    return Question(kind="leakage", description=description, decision="", found=found, key=key)


def _answers(question: Question) -> list[tuple[int, str]]:
    return [(each.number, canonical(exact_json(bytes(each.answer).decode()))) for each in question.options]


class ReviewFile:
    """A dataset's review.json, which remembers decisions from one build to the next."""

    def __init__(self, dataset: Path) -> None:
        self.path = dataset / REVIEW
        self._saved = _Contents(_HELP, [])
        if self.path.exists():
            text = read_text(self.path, str(self.path))
            json_document(text, str(self.path))  # Names the line of a slip in the syntax.
            try:
                self._saved = msgspec.json.decode(text, type=_Contents)
                for question in self._saved.questions + self._saved.earlier:
                    _answers(question)
            except (ValueError, msgspec.DecodeError) as error:
                raise self._error(f"{error}.", "Correct it, or delete the file to be asked again.") from None
        self._known = {each.key: each for each in self._saved.earlier + self._saved.questions}

    def _error(self, what: str, fix: str) -> UsageError:
        return UsageError([Problem(what, fix, str(self.path))])

    def known_leakage(self) -> list[Question]:
        return [question for question in self._saved.questions if question.kind == "leakage"]

    def recall(self, question: Question) -> Question:
        """The question with the decision that was recorded for it, if any."""
        if (saved := self._known.get(question.key)) is None:
            return question
        if _answers(saved) != _answers(question):
            what = f"the options for {shown(question.description)} were edited."
            raise self._error(what, "Undo that, and write a new answer in the source instead.")
        if saved.choice and saved.choice not in question.choices:
            what = f"{shown(saved.decision)} is not a decision for {shown(question.description)}."
            raise self._error(what, f"Write one of: {', '.join(question.choices)}.")
        return msgspec.structs.replace(question, decision=saved.decision, reason=saved.reason)

    def save(self, questions: Sequence[Question]) -> None:
        """Decisions that no longer apply are kept, in case their question comes back."""
        keys = {question.key for question in questions}
        if keys != {question.key for question in self._saved.questions}:
            earlier = [each for key, each in self._known.items() if each.choice and key not in keys]
            self.path.parent.mkdir(parents=True, exist_ok=True)
            write_file(self.path, indented(_Contents(_HELP, list(questions), earlier)))
