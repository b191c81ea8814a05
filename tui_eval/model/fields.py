"""Which fields of tool data may be shown, and to whom."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import get_args

from tui_eval.model.config import Config, FieldClass, ToolEntry
from tui_eval.model.trace import bare_name

HIDDEN: tuple[FieldClass, ...] = ("INTERNAL", "SENSITIVE")
_STRICTNESS: tuple[FieldClass, ...] = get_args(FieldClass)
_SEPARATORS = str.maketrans("", "", "_- ")


@lru_cache(maxsize=10_000)
def field_key(name: str) -> str:
    """One spelling for apiKey, api_key and API-Key. A dotted path keeps its dots, and loses any [*]."""
    return name.replace("[*]", "").replace("[]", "").translate(_SEPARATORS).casefold()


class FieldTable:
    """The class of each field, by its name or by a dotted path that ends in it. The strictest wins."""

    def __init__(self, classes: Iterable[tuple[str, FieldClass]]) -> None:
        mildest_first = sorted(classes, key=lambda item: _STRICTNESS.index(item[1]))
        self._listed = {field_key(name): kind for name, kind in mildest_first}
        self._by_last_name = {key.rpartition(".")[2]: kind for key, kind in self._listed.items()}
        self._depth = max((key.count(".") for key in self._listed), default=0)

    def inside(self, parents: tuple[str, ...], key: str) -> tuple[str, ...]:
        """The `parents` of what is under `key`. Only as many are kept as the longest path needs."""
        return (*parents, key)[-self._depth :] if self._depth else ()

    def kind_at(self, parents: tuple[str, ...], key: str) -> FieldClass | None:
        """None for a field that is not listed."""
        path = field_key(key)
        if not parents and "." not in path:
            return self._listed.get(path)
        names = ".".join([*map(field_key, parents), path]).split(".")
        kinds = (self._listed.get(".".join(names[start:])) for start in range(len(names)))
        return max(filter(None, kinds), key=_STRICTNESS.index, default=None)

    def kind_by_name(self, name: str) -> FieldClass | None:
        """For a label in plain text, which shows no path."""
        return self._by_last_name.get(field_key(name).rpartition(".")[2])


@lru_cache(maxsize=256)
def field_table(classes: tuple[tuple[str, FieldClass], ...]) -> FieldTable:
    return FieldTable(classes)


@lru_cache(maxsize=256)
def sensitive_table(keys: frozenset[str]) -> FieldTable:
    return FieldTable((key, "SENSITIVE") for key in keys)


def catalog_entry(catalog: Mapping[str, ToolEntry], tool: str) -> ToolEntry | None:
    return catalog.get(tool) or catalog.get(bare_name(tool))


class FieldClasses:
    """The classes that policies, `no_leak` words and the catalog give. Credentials need no declaring."""

    def __init__(self, config: Config, policies: Iterable[str], no_leak: Iterable[str] = ()) -> None:
        self.catalog = config.tools
        declared = [item for name in policies for item in config.leakage_policies[name].fields.items()]
        declared += [(word, "INTERNAL") for word in no_leak]
        of_tools = [item for entry in config.tools.values() for item in entry.fields.items()]
        self._declared = tuple(declared)
        self.any_declared = bool(declared or of_tools)
        self.everywhere = field_table(self._declared)
        self.anywhere = field_table((*declared, *of_tools))
        """With every tool's own fields, for text whose tool is not known."""
        self.hidden_names = tuple(dict.fromkeys(name for name, kind in declared + of_tools if kind in HIDDEN))
        self.sensitive_keys = frozenset(
            field_key(name) for name, kind in declared + of_tools if kind == "SENSITIVE"
        )

    def of_tool(self, tool: str) -> FieldTable:
        entry = catalog_entry(self.catalog, tool)
        if entry and entry.fields:
            return field_table((*self._declared, *entry.fields.items()))
        return self.everywhere
