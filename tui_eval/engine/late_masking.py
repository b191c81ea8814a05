"""Applies today's policy to what is read from a database. The stored rows stay as they are.

While the config file is the one that a run was made with, nothing more than its bytes is read.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from tui_eval.engine.remembering_masker import RememberingMasker
from tui_eval.model.errors import UsageError
from tui_eval.model.manifest import Declarations
from tui_eval.model.text import one_line
from tui_eval.store import runs
from tui_eval.store.database import Store
from tui_eval.store.masking import CaseMasker

if TYPE_CHECKING:
    from tui_eval.engine.stored_case_masker import StoredCaseMasker
    from tui_eval.model.config import Config
    from tui_eval.suite.workspace import Workspace

_CASES_KEPT = 8
_RUNS_KEPT = 4
_MaskedTexts = defaultdict[tuple[int, int], dict[str, str]]
"""Of one run, by a case's key and its number of attempts."""


def declarations_of(workspace: "Workspace") -> Declarations:
    return Declarations(
        config=_hash_of(workspace.config_file), entries=tuple(sorted(_entries(workspace.config)))
    )


def _hash_of(config_file: Path) -> str | None:
    try:
        return hashlib.sha256(config_file.read_bytes()).hexdigest()[:16]
    except OSError:
        return None


def _entries(config: "Config") -> Iterator[str]:
    from tui_eval.model.fields import HIDDEN, field_key

    owners = {f"tool {name}": entry.fields for name, entry in config.tools.items()}
    owners |= {f"policy {name}": policy.fields for name, policy in config.leakage_policies.items()}
    for owner, fields in owners.items():
        yield from (f"{owner}: {field_key(name)} {kind}" for name, kind in fields.items() if kind in HIDDEN)
    for name, target in config.targets.items():
        if policy := target.get("leakage_policy"):
            yield f"target {name}: {policy}"
    if len(config.leakage_policies) == 1:
        yield f"only policy: {next(iter(config.leakage_policies))}"


class LateMasking:
    """Today's policy, for one connection to a database."""

    def __init__(self, store: Store, config_file: Path, warn: Callable[[str], None] | None = None) -> None:
        self.problem: str | None = None
        self._store = store
        self._config_file = config_file
        self._warn = warn
        self._outdated: dict[int, bool] = {}
        self._masker_after = lru_cache(_CASES_KEPT)(self._learn)
        self._texts_of = lru_cache(_RUNS_KEPT)(lambda run_id: _MaskedTexts(dict))

    def is_outdated(self, run: int) -> bool:
        if run not in self._outdated:
            self._outdated[run] = self._declares_more_than(runs.setup(self._store, run).masked_under)
        return self._outdated[run]

    def of_case(self, case: int) -> CaseMasker:
        sql = """SELECT (SELECT runs.id FROM runs JOIN cases ON run = runs.key WHERE cases.key = ?1),
            (SELECT count(*) FROM evidence WHERE case_key = ?1)"""
        run_id, attempts = self._store.execute(sql, case).fetchone()
        learnt = partial(self._masker_after, case, attempts)
        return RememberingMasker(learnt, self._texts_of(run_id)[case, attempts])

    def _declares_more_than(self, then: Declarations | None) -> bool:
        if then is None:
            return True
        if self._config_hash is None:
            self._give_up(f"there is no {self._config_file} to read.")
            return False
        if then.config == self._config_hash or self._workspace is None:
            return False
        return not set(_entries(self._workspace.config)) <= set(then.entries)

    def _learn(self, case: int, attempts: int) -> "StoredCaseMasker":
        """`attempts` is for the cache, since a later attempt may show more to be SENSITIVE."""
        from tui_eval.engine.stored_case_masker import StoredCaseMasker

        with self._store.unmasked():
            return StoredCaseMasker(self._store, case, self._workspace)

    @cached_property
    def _config_hash(self) -> str | None:
        return _hash_of(self._config_file)

    @cached_property
    def _workspace(self) -> "Workspace | None":
        from tui_eval.engine.services import learn_secrets
        from tui_eval.suite.workspace import Workspace

        if self._config_hash is None:
            self._give_up(f"there is no {self._config_file} to read.")
            return None
        try:
            workspace = Workspace(self._config_file)
        except UsageError:
            # The error itself may quote the file.
            self._give_up(f"{self._config_file} has an error, which `tui-eval check` shows.")
            return None
        learn_secrets(workspace)
        return workspace

    def _give_up(self, why: str) -> None:
        if self.problem is None:
            self.problem = one_line(f"Today's policy is not applied to these results: {why}", 400)
            if self._warn:
                self._warn(self.problem)
