"""Writes YAML in which any text stays text."""

import math
import re
import textwrap
from collections.abc import Iterable

import yaml

from tui_eval.model.record import Json
from tui_eval.model.text import one_line

_PLAIN = re.compile(r"\$?[^\W\d](?:[\w .?!'/-]*[\w.?!])?")
_NOT_IN_YAML = re.compile("[\ufeff\ufffe\uffff]")
_COMMENT_WIDTH = 104


class OneLine(dict[str, Json]):
    """A mapping that is written between braces."""


class _Dumper(yaml.SafeDumper):
    """A YAML writer that quotes all text but the plainest, and indents lists."""

    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, None if _PLAIN.fullmatch(data) else '"')

    def represent_list(self, data: Iterable[Json]) -> yaml.SequenceNode:
        is_flat = not any(isinstance(item, dict | list) for item in data)
        return self.represent_sequence("tag:yaml.org,2002:seq", data, flow_style=is_flat)

    def represent_one_line(self, data: OneLine) -> yaml.MappingNode:
        return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style=True)

    def ignore_aliases(self, data: Json) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_representer(list, _Dumper.represent_list)
_Dumper.add_representer(OneLine, _Dumper.represent_one_line)


def as_yaml(value: Json) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=math.inf)


def as_comments(notes: Iterable[str]) -> str:
    texts = (_NOT_IN_YAML.sub("", one_line(note, 1000)) for note in notes)
    return "".join(f"# {line}\n" for text in texts for line in textwrap.wrap(text, _COMMENT_WIDTH))


def commented_out(value: Json) -> str:
    return textwrap.indent(as_yaml(value), "#   ")
