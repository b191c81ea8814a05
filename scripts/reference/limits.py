"""The table of limits. A figure in braces is read from the constant that it names."""

import re
from pkgutil import resolve_name

_UNITS = {"": 1, "KB": 1 << 10, "MB": 1 << 20, "minutes": 60}
_LIMITS = """
The size of a file, pipe or device that is read | {files:MAX_FILE_BYTES MB} | The file is refused.
Nesting in YAML or JSON | {model.values:MAX_DEPTH} levels | The file is refused.
An integer in JSON | 4,300 digits | The file is refused.
An integer in YAML | 101 digits | It is read as text.
What the aliases of one YAML file expand to | {suite.yaml_builder:MAX_ALIAS_VALUES} values | The file is refused.
Cases from one scenario's `parameters` | {suite.short_form:MAX_COMBINATIONS} | The file is refused.
What `parameters` or a fixture expand one file to | {suite.scenarios:MAX_EXPANDED_VALUES} values | The file is refused.
A case's id | 200 characters | The case is refused. An id that is made from parameters is cut.
A task's id in a golden set | {checks.tasks:LONGEST_TASK_ID} characters | The file is refused.
A number that an artifact gives as text | 100 digits each side of the point, 3 in the exponent | It is not a number.
The cases of a dataset version | {files:MAX_FILE_BYTES MB} | The version is refused.
Rows above a CSV file's header | {datasets.tables:_MOST_TITLE_ROWS} | The file is refused.
Mistakes that are listed at once | {suite.validation:MOST_PROBLEMS}, or {files:MOST_BROKEN_LINES} broken lines of a file, and {model.errors:MOST_ALIKE} cases with the same mistake | The rest are not listed.
An HTTP reply, or one event from an MCP server | {http:MAX_REPLY_BYTES MB} | The case is ERROR, or JUDGE_ERROR.
One header of an HTTP reply | {http:_MAX_HEADER_BYTES KB} | The case is ERROR, or JUDGE_ERROR.
A token count or a cost in a transcript | Below 10¹² | The case is ERROR.
Rows from one golden statement | {golden.backends.base:MAX_ROWS} | The case is ERROR.
The time of one golden query's function | {golden.snapshots:QUERY_SECONDS minutes} | The case is ERROR.
The time of one of your own checks | {checks.custom:LIMIT_SECONDS} s | The case is ERROR.
The time of one search for a pattern | {model.user_patterns:SEARCH_SECONDS} s | The case is ERROR.
What a judge is sent | `max_package_bytes`, by default 200,000 | The case is JUDGE_ERROR.
Judges | 2 | The config is refused.
`concurrency` | 10,000 | The config is refused.
Cases at once in one runner | A third of the open files allowed (`ulimit -Hn`), less 64 | Fewer cases run at once.
`--repeat` | 1,000 | The command is refused.
One wait that `Retry-After` asks for | {http:MAX_RETRY_AFTER} s | The request is tried again sooner.
Waiting out a rate limit, or for a free file descriptor | {rate_limit:MAX_WAIT_SECONDS minutes} | The case is ERROR, or JUDGE_ERROR.
Tries of a judge call | {judging.delivery:MAX_TRIES}, or {judging.delivery:MAX_TRIES_AFTER_TIMEOUT} after a timeout | The case is JUDGE_ERROR.
Calls in a row that a judge fails | {judging.delivery:GIVE_UP_AFTER} | The judge counts as down, and is tried every 30 s.
Tries of a read-only case while the runner stalls | {engine.stalls:MOST_TRIES} | The case is ERROR.
Tries of a task's create or read request, or of a queued job | {targets.task_api:MAX_TRIES} | The case is ERROR.
Cases in a row that cannot reach the target | {engine.outage:GIVE_UP_AFTER} | The other cases are left for `resume`.
A wait for the results database's lock | {store.database:_LOCK_WAIT_SECONDS} s | The command stops.
A judge's stored reply | {judging.judge:MAX_STORED_OUTPUT} characters | It is cut.
Matching records that are listed for an artifact | {checks.artifacts.records:MOST_MATCHED_KEPT} | The rest are only counted.
Differences of each kind that are sent for diagnosis | {judging.packing:_MOST_DIAGNOSED} | The rest are only counted.
Cases that a gate rule names | {verdict.tally:MOST_NAMED} | The rest are only counted.
A release step's stored output | {operations.release.pipeline:LINES_KEPT} lines | The last lines are kept.
A Markdown report | {reports.markdown_report:MAX_CHARACTERS} characters | It is cut.
Text that is sent to the clipboard | {dashboard.screens.base:_MOST_COPIED} characters | It is cut.
"""  # noqa: E501 - a row is a line


def _figure(named: re.Match[str]) -> str:
    name, _, unit = named[1].partition(" ")
    amount = resolve_name(f"tui_eval.{name}") / _UNITS[unit]
    return f"{amount:,.10g} {unit}".strip()


def with_current_limits(page: str) -> str:
    rows = [f"| {row} |\n" for row in re.sub(r"\{(.+?)\}", _figure, _LIMITS).strip().splitlines()]
    table = "| What | Limit | Beyond the limit |\n|---|---|---|\n" + "".join(rows)
    page, found = re.subn(r"\| What \| Limit \|.*\n(\|.*\n)*", lambda _: table, page)
    assert found == 1, "the page has one table of limits"
    return page
