"""What a run was made with, apart from its cases."""

from tui_eval.model.record import Json, Record


class Judging(Record, frozen=True, kw_only=True, omit_defaults=False):
    """The models, prompt and rubrics with which a run was judged."""

    models: tuple[str, ...] = ()
    prompt_version: str | None = None
    rubrics: dict[str, str] = {}
    """For each rubric, a fingerprint of the rubric and of the prompt made from it."""


class Evaluator(Record, frozen=True, kw_only=True, omit_defaults=False):
    """The version of tui-eval, the rules and the judges that evaluated a run."""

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


class Declarations(Record, frozen=True, kw_only=True):
    """What a config says is INTERNAL or SENSITIVE."""

    config: str | None = None
    """A hash of a config file that declares just these."""
    entries: tuple[str, ...] = ()


class Setup(Record, frozen=True, kw_only=True):
    """What a run records about its evaluator and its subject."""

    evaluator: Evaluator | None = None
    subject: Subject = Subject()
    rubrics: dict[str, Json] = {}
    """The rubrics are kept whole, so that a colleague can judge an exported run again."""
    masked_under: Declarations | None = None
    """What all its cases were masked under. None for a run that was masked by older, weaker rules."""


class PromptChange(Record, frozen=True, kw_only=True, omit_defaults=False):
    """A change to the agent's prompt that a run is testing: the new constraint, why, and what it affects."""

    constraint: str
    why: str
    affects: tuple[str, ...] = ()
