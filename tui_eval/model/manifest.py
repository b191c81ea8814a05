"""What a run was made with, apart from its cases."""

from tui_eval.model.record import Json, Record


class Judging(Record, frozen=True, kw_only=True, omit_defaults=False):
    models: tuple[str, ...] = ()
    prompt_version: str | None = None
    rubrics: dict[str, str] = {}
    """Each one's fingerprint, with the prompt that it gives."""


class Evaluator(Record, frozen=True, kw_only=True, omit_defaults=False):
    version: str
    schemas: dict[str, str]
    rules: str
    """A fingerprint of the config and the workspace's Python, as far as they decide checks."""
    judging: Judging
    rejudged_with: tuple[Judging, ...] = ()


class Subject(Record, frozen=True, kw_only=True, omit_defaults=False):
    """What is under test. Null where it is not known."""

    commit: str | None = None
    commit_from: str | None = None
    version: str | None = None
    model: str | None = None
    prompt_version: str | None = None
    temperature: float | None = None
    tool_catalog: str | None = None
    skills: str | None = None
    work_tree: str | None = None
    lock_file: str | None = None


class Setup(Record, frozen=True, kw_only=True):
    evaluator: Evaluator | None = None
    subject: Subject = Subject()
    rubrics: dict[str, Json] = {}
    """Whole, so that a colleague can judge an exported run again."""


class PromptChange(Record, frozen=True, kw_only=True, omit_defaults=False):
    constraint: str
    why: str
    affects: tuple[str, ...] = ()
