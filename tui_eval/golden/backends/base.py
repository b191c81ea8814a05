"""What a kind of database provides."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa

TENANT = re.compile(r"(?<![:\w]):tenant\b")
MAX_ROWS = 100_000
# The server gets this much longer than the timeout to report it, before the client hangs up.
GRACE_SECONDS = 1


class QueryRefusedError(Exception):
    """A query that tui-eval will not run, or whose rows it will not take."""


@dataclass(frozen=True)
class Backend(ABC):
    """How one kind of database runs a golden query without writing."""

    url: sa.URL
    timeout: float
    root: Path

    comment_or_text = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/""", re.DOTALL)

    @abstractmethod
    def engine(self) -> sa.Engine:
        """Unpooled, so that nothing one golden query sets can reach the next."""

    def begin(self, connection: sa.Connection) -> None:  # noqa: B027
        """Runs before a golden query's first statement."""

    def fetch(
        self, connection: sa.Connection, statement: Any, params: dict[str, Any]
    ) -> list[dict[str, Any]]:
        result = connection.execute(statement, params).mappings()
        names = list(result.keys())
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise QueryRefusedError(f"two columns are named {twice}; give each its own name with AS")
        rows = result.fetchmany(MAX_ROWS + 1)
        if len(rows) > MAX_ROWS:
            raise QueryRefusedError(f"the query returns more than {MAX_ROWS:,} rows; aggregate in SQL")
        return [dict(row) for row in rows]
