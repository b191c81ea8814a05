"""An artifact's scores, gold beside predicted records, and the two documents as they were stored."""

from collections.abc import Iterator
from itertools import islice

from tui_eval.dashboard import symbols
from tui_eval.dashboard.case_view import CaseView
from tui_eval.dashboard.json_text import brief
from tui_eval.dashboard.lines import Line, cells, fit, joined, line, width_of
from tui_eval.dashboard.page import Page
from tui_eval.dashboard.tabs.common import DIFFERS, nothing_yet
from tui_eval.model.artifact import ArtifactScore
from tui_eval.model.record import Json
from tui_eval.model.result import CheckResult

_FIRST_ROWS = 100
_MORE_ROWS = 500
_WRONG_FIELD = {"wrong_stage": "stage", "value_mismatches": "value", "unit_mismatches": "unit"}
_IN_GOLD_ALONE = ("unresolved_records", "missing_records", "missing_paths")
_COUNTED = {
    "true_positives": "matched",
    "false_positives": "extra",
    "false_negatives": "missed",
    "gold_stages": "gold stages",
    "predicted_stages": "predicted",
}
_NOTES = {"unresolved_records": "abstained", "wrong_stage": "stage", "policy_violations": "violation"}


def is_whole_case(case: CaseView) -> bool:
    return case.detail.row.info.kind == "artifact"


def is_part_of_case(case: CaseView) -> bool:
    return case.detail.evidence.artifact is not None and not is_whole_case(case)


def claims(case: CaseView) -> bool:
    if is_whole_case(case):
        return True
    likeliest = case.finding.causes[:1] if case.finding else ()
    return any(
        check.cause in likeliest and check.name.startswith("artifact")
        for check in case.detail.evidence.checks
    )


def fill(page: Page, case: CaseView) -> None:
    if nothing_yet(page, case):
        return
    stored = case.detail.evidence.artifact
    if stored and stored.score:
        _scores(page, case, stored.score)
        _records(page, stored.score)
    elif case.finding:
        page.said("reason", "Not scored", case.finding.reason, "fail")
    if stored:
        page.heading("As stored")
        for title, each in (("Predicted", stored.predicted), ("Gold", stored.gold)):
            page.labelled(title, line(each.name, (f"  {each.checksum[:19]}", "muted")), value=each.checksum)
            page.tree(title, ("document", "accent"), each.content, 9, depth=0)


def _scores(page: Page, case: CaseView, score: ArtifactScore) -> None:
    checks = {check.name: check for check in case.detail.evidence.checks}
    page.heading("Scores", "from code; no judge can change them")
    for name, value in score.summary.items():
        check = checks.get(f"artifact.{name}")
        style = _score_style(value, check)
        counts = ", ".join(
            f"{_COUNTED.get(what, what)} {count:,}" for what, count in score.counts[name].items()
        )
        page.add(
            cells(
                (name, 15),
                (("-" if value is None else f"{value:.3f}", f"{style} bold"), -6),
                (symbols.bar([(max(value or 0, 0), style)], 1, 12), 0 if page.narrow else 12),
                ((f"min {check.expected:g}" if check and check.expected is not None else "", "muted"), 9),
            ),
            (f"  {counts}", "muted"),
        )


def _score_style(value: float | None, check: CheckResult | None) -> str:
    if check:
        return "fail" if check.cause else "pass"
    return "pass" if value == 1 else "warn"


def _in_words(fields: dict[str, Json]) -> str:
    return ", ".join(f"{name} {'-' if value is None else value}" for name, value in fields.items())


def _rows(score: ArtifactScore) -> Iterator[tuple[str, Json, Json]]:
    # The checks are slow to import, and no other kind of case needs them to open.
    from tui_eval.checks.artifacts import scored_part

    for kind, items in score.diff.items():
        for item in items:
            if kind == "value_mismatches" and "fields" in item:
                part = scored_part(score, "value_mismatch", item)
                yield kind, _in_words(part["gold"]), _in_words(part["predicted"])
            elif kind in (*_WRONG_FIELD, "stage_sequence", "digest_mismatches"):
                yield kind, item["gold"], item["predicted"]
            elif kind in _IN_GOLD_ALONE:
                yield kind, item, None
            else:
                yield kind, None, item
    yield from (("", gold, predicted) for gold, predicted in score.matched)


def _records(page: Page, score: ArtifactScore) -> None:
    size = (page.width - 16) // 2
    wrong = sum(map(len, score.diff.values()))
    limit = _FIRST_ROWS + page.settings.get("records more", 0) * _MORE_ROWS
    page.heading("Records", f"{wrong:,} to look at, then the first that match" if wrong else "all match")
    page.add(cells(("", 12), (("GOLD", "muted bold"), size), (("PREDICTED", "muted bold"), size)), stop=False)
    rows = list(islice(_rows(score), limit + 1))
    widths = _widths([record for row in rows for record in row[1:]], score, size)
    for index, (kind, gold, predicted) in enumerate(rows):
        if index == limit:
            more = ("records more", page.settings.get("records more", 0) + 1)
            page.add(("… enter shows more", "warn"), on_enter=more)
            break
        note = _NOTES.get(kind, kind.partition("_")[0])
        mark = line(DIFFERS, (f" {note}", "fail")) if kind else ""
        sides = ((_record(each, score, _WRONG_FIELD.get(kind), widths), size) for each in (gold, predicted))
        page.add(cells((mark, 12), *sides), value={"gold": gold, "predicted": predicted})


def _widths(records: list[Json], score: ArtifactScore, size: int) -> dict[str, int]:
    """As each field needs; the widest gives way."""
    widths = dict.fromkeys(("id", "stage", "value", "unit"), 0)
    for name in widths if score.fields else ():
        values = (record.get(score.fields[name]) for record in records if isinstance(record, dict))
        lengths = (width_of(line(str(value))) for value in values if value is not None)
        widths[name] = min(max(lengths, default=0), size)
    while sum(widths.values()) > max(size - 3, 0):
        widths[max(widths, key=widths.__getitem__)] -= 1
    return widths


def _record(record: Json, score: ArtifactScore, wrong: str | None, widths: dict[str, int]) -> Line:
    if record is None:
        return line(("-", "faint"))
    if isinstance(record, str):
        return line(record)
    if not isinstance(record, dict) or not score.fields:
        return line(" ".join(map(str, record.values())) if isinstance(record, dict) else brief(record))
    values = {name: record.get(score.fields[name]) for name in widths}
    return joined(
        (
            fit(
                ("" if value is None else str(value), "fail bold" if name == wrong else ""),
                widths[name],
                right=name == "value",
            )
            for name, value in values.items()
        ),
        " ",
    )
