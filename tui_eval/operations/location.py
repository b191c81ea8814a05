"""Where a command finds its workspace and its results."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tui_eval.engine.late_masking import LateMasking
from tui_eval.store.database import Store

if TYPE_CHECKING:
    from tui_eval.suite.workspace import Workspace

CONFIG_NAME = "tui-eval.yaml"


@dataclass(frozen=True)
class Location:
    """The paths of a workspace's config and of its database."""

    config: Path
    database: Path
    warn: Callable[[str], None] | None = field(default=None, compare=False)
    """Is told when results are read without today's policy."""

    @classmethod
    def of(cls, config: Path | None = None, database: Path | None = None) -> "Location":
        config = config or Path(CONFIG_NAME)
        config = config / CONFIG_NAME if config.is_dir() else config
        return cls(config, database or config.parent / "data" / "results.db")

    def workspace(self) -> "Workspace":
        """Reads the workspace anew. A command that only shows results is spared its imports."""
        from tui_eval.suite.workspace import Workspace

        return Workspace(self.config)

    def store(self, *, create: bool = False) -> Store:
        """What is read from it is masked under today's policy."""
        store = Store(self.database, create=create)
        store.masking = LateMasking(store, self.config, self.warn)
        return store
