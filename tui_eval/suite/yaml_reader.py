"""Reads a YAML file, and finds the line on which a value is written."""

from functools import cached_property
from pathlib import Path

from tui_eval.files import look_alike_fix, read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.substitution import KeyPath
from tui_eval.suite.yaml_builder import DocumentBuilder


class YamlFile:
    """A file's documents. Locations start with the document's index."""

    def __init__(self, path: Path, name: str, *, empty_sections: bool = False) -> None:
        """With `empty_sections`, a key at the top may have no value."""
        self.name = name
        self._empty_sections = empty_sections
        self.text = read_text(path, name)
        builder = DocumentBuilder(self.text, name, None, empty_sections)
        self.documents = builder.build()
        self._first_lines = builder.first_lines

    @cached_property
    def _lines(self) -> dict[KeyPath, int]:
        """The line of each location. It takes a second pass, so it is worked out only for an error."""
        lines: dict[KeyPath, int] = {}
        DocumentBuilder(self.text, self.name, lines, self._empty_sections).build()
        return lines

    def line(self, location: KeyPath) -> int:
        """The line of the deepest part of `location` that the file has."""
        if location in self._first_lines:
            return self._first_lines[location]
        found: KeyPath = ()
        for part in location:
            if (*found, part) in self._lines:
                found = (*found, part)
        return self._lines.get(found, 1)

    def single_mapping(self) -> dict[str, Json]:
        documents = [document for document in self.documents if document is not None] or [{}]
        if len(documents) > 1 or not isinstance(documents[0], dict):
            fix = look_alike_fix(str(documents[0])) or "Write it as `key: value` lines."
            raise UsageError([Problem("is not one mapping.", fix, self.name, 1)])
        return documents[0]
