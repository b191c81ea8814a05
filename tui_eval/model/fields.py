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
_MOST_KEYS_KEPT = 2_000
_STRICTNESS: tuple[FieldClass, ...] = get_args(FieldClass)


@lru_cache(maxsize=10_000)
def field_key(name: str) -> str:
    """One spelling for apiKey, api_key and API-Key."""
    return name.replace("_", "").replace("-", "").casefold()


class ClassByKey(dict[str, FieldClass | None]):
    """A field's class by its name as it is spelled in the data; None for one that is not listed."""

    def __init__(self, classes: Iterable[tuple[str, FieldClass]]) -> None:
        self._listed = {
            field_key(name): kind
            for name, kind in sorted(classes, key=lambda item: _STRICTNESS.index(item[1]))
        }

    def __missing__(self, key: str) -> FieldClass | None:
        kind = self._listed.get(field_key(key))
        if len(self) < _MOST_KEYS_KEPT:
            self[key] = kind
        return kind


@lru_cache(maxsize=256)
def _strictest(classes: tuple[tuple[str, FieldClass], ...]) -> ClassByKey:
    return ClassByKey(classes)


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
        self.everywhere = _strictest(tuple(declared))
        self.hidden_names = tuple(dict.fromkeys(name for name, kind in declared + of_tools if kind in HIDDEN))
        self.sensitive_keys = frozenset(
            field_key(name) for name, kind in declared + of_tools if kind == "SENSITIVE"
        )

    def of_tool(self, tool: str) -> ClassByKey:
        entry = catalog_entry(self.catalog, tool)
        return (
            _strictest((*self._declared, *entry.fields.items()))
            if entry and entry.fields
            else self.everywhere
        )
