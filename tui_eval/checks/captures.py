"""Values that a tool gave, kept for later turns and checks."""

from collections.abc import Iterable, Iterator

from tui_eval.checks.base import Check, Uses
from tui_eval.checks.context import Context
from tui_eval.checks.outcomes import failed, passed
from tui_eval.checks.scope import Scope
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult
from tui_eval.model.settings import NONE_NAMED, JsonPath
from tui_eval.model.structure import Code
from tui_eval.model.values import shown


class Captures(Check):
    """There is a value at each path. A result that passes has that value as its `actual`."""

    capture: dict[Code, JsonPath] = NONE_NAMED
    """Name to path. Later values can use `${capture.NAME}`."""

    def evaluate(self, context: Context) -> Iterator[CheckResult]:
        return self.look(context.scope)

    def look(self, scope: Scope) -> Iterator[CheckResult]:
        for key, path in self.capture.items():
            name = f"capture.{key}"
            if obstacle := scope.obstacle(name, path, "capture_missing"):
                yield obstacle
                continue
            value = scope.find(path)
            if value is None or value in ("", []):
                yield failed(name, "capture_missing", f"nothing at {path}", tool=scope.tool_in(path))
            else:
                yield passed(name, f"{path} is {shown(value)}", actual=value)

    def can_fail(self) -> bool:
        return bool(self.capture)

    def can_show_refusal(self) -> bool:
        return False

    def uses(self) -> Uses:
        return Uses(paths=list(self.capture.values()))


def captured(results: Iterable[CheckResult]) -> dict[str, Json]:
    """The values that were found, by the name that `${...}` gives each."""
    return {result.name: result.actual for result in results if result.status == "passed"}
