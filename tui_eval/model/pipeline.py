"""The settings in `release.yaml`."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tui_eval.model.settings import OneOrMore, Seconds, Settings, Text


def _no_shell(value: object) -> object:
    if isinstance(value, str):
        raise ValueError(
            "is a string, and no shell reads it; write a list of arguments, such as [make, test]"
        )
    if not isinstance(value, list):
        return value
    return [str(each).lower() if isinstance(each, bool) else each for each in value]


Arguments = Annotated[list[str], Field(min_length=1), BeforeValidator(_no_shell)]
Branch = Annotated[str, Field(pattern=r"^[^-\s]\S*$")]


class Merge(Settings):
    """A merge of one branch into another."""

    source: Branch = Field(alias="from")
    into: Branch


class Branches(Settings):
    """The rules about which way branches may be merged."""

    never_merge: list[Merge] = []


class Health(Settings):
    """A URL that is asked until it answers with a 2xx status."""

    url: Text
    headers: dict[str, str] = {}
    timeout: Seconds = 60
    """How long it may take to answer with a 2xx."""


class Accept(Settings):
    """An acceptance run, whose verdict must be SHIP for the release to go on."""

    target: Text | None = None
    paths: OneOrMore[Text] = []
    case: OneOrMore[Text] = []
    tag: OneOrMore[Text] = []
    layer: OneOrMore[Literal["L0", "L1", "L2", "L3"]] = []
    repeat: Annotated[int, Field(ge=1, le=1000)] = 1
    baseline: Text | None = None
    expect_version: Text | None = "${version}"
    """Null accepts any build."""


class FailureCommand(Settings):
    """The command that runs when a step fails, such as a rollback."""

    after: Text
    """The step whose work the command undoes. The command runs only once that step has started."""
    run: Arguments
    timeout: Seconds = 1800


class ReleaseStep(Settings):
    """One step of a release: a command, a merge, a health check or an acceptance run."""

    name: Text
    run: Arguments | None = None
    timeout: Seconds = 1800
    """The seconds that the command under `run` may take."""
    merge: Merge | None = None
    health: Health | None = None
    accept: Accept | None = None

    @model_validator(mode="after")
    def _one_job(self) -> Self:
        if [self.run, self.merge, self.health, self.accept].count(None) != 3:
            raise ValueError("must do one thing; give exactly one of run, merge, health and accept")
        if "timeout" in self.model_fields_set and not self.run:
            raise ValueError("only a run step takes timeout here; for a health step, put it inside health")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in ("run", "merge", "health", "accept") if getattr(self, kind))


class Pipeline(Settings):
    """The steps of a release, in order, and the rules that they must keep."""

    version: Text | None = None
    """The build that is being released; by default the commit."""
    branches: Branches = Branches()
    steps: Annotated[list[ReleaseStep], Field(min_length=1)]
    on_failure: FailureCommand | None = None
