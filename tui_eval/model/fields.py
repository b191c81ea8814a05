"""Which fields of tool data may be shown, and to whom."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import get_args

from tui_eval.model.config import Config, FieldClass, ToolEntry
from tui_eval.model.trace import bare_name

ALWAYS_SENSITIVE = (
    *("password", "token", "secret", "apiKey", "authorization"),
    *("accessToken", "refreshToken", "clientSecret"),
)
HIDDEN: tuple[FieldClass, ...] = ("INTERNAL", "SENSITIVE")
_STRICTNESS: tuple[FieldClass, ...] = get_args(FieldClass)


@lru_cache(maxsize=10_000)
def field_key(name: str) -> str:
    """One spelling for apiKey, api_key and API-Key."""
    return name.replace("_", "").replace("-", "").casefold()


def catalog_entry(catalog: Mapping[str, ToolEntry], tool: str) -> ToolEntry | None:
    return catalog.get(tool) or catalog.get(bare_name(tool))


class FieldClasses:
    """The classes that policies, `no_leak` words and the catalog give. The strictest wins."""

    def __init__(self, config: Config, policies: Iterable[str], no_leak: Iterable[str] = ()) -> None:
        self.catalog = config.tools
        declared = [item for name in policies for item in config.leakage_policies[name].fields.items()]
        declared += [(word, "INTERNAL") for word in no_leak]
        of_tools = [item for entry in config.tools.values() for item in entry.fields.items()]
        self.any_declared = bool(declared or of_tools)
        declared += [(name, "SENSITIVE") for name in ALWAYS_SENSITIVE]
        self._declared = declared
        self.everywhere = _strictest(declared)
        self.hidden_names = tuple(dict.fromkeys(name for name, kind in declared + of_tools if kind in HIDDEN))
        self.sensitive_keys = frozenset(
            field_key(name) for name, kind in declared + of_tools if kind == "SENSITIVE"
        )

    def of_tool(self, tool: str) -> Mapping[str, FieldClass]:
        """By `field_key`; an unlisted field is PUBLIC."""
        entry = catalog_entry(self.catalog, tool)
        return (
            _strictest([*self._declared, *entry.fields.items()])
            if entry and entry.fields
            else self.everywhere
        )


def _strictest(classes: Iterable[tuple[str, FieldClass]]) -> dict[str, FieldClass]:
    return {
        field_key(name): kind for name, kind in sorted(classes, key=lambda item: _STRICTNESS.index(item[1]))
    }
