"""The report as JSON, written a case at a time so that a large run is never held whole."""

from collections.abc import Iterator

import msgspec

from tui_eval.model.record import Json
from tui_eval.model.run import Run
from tui_eval.reports.building import case_reports, run_report
from tui_eval.reports.model import RunReport
from tui_eval.store.database import Store


def render(store: Store, run: Run) -> Iterator[str]:
    head = msgspec.json.format(msgspec.json.encode(run_report(store, run))).decode()
    yield head[: head.rindex("[") + 1]
    for index, case in enumerate(case_reports(store, run)):
        yield f"{',' if index else ''}\n    {msgspec.json.encode(case).decode()}"
    yield "\n  ]\n}\n"


def schema() -> dict[str, Json]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(RunReport)}
