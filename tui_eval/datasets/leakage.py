"""Gold that the agent may have been shown."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tui_eval.datasets.canonical import exact_json, plain_text
from tui_eval.datasets.descriptions import HAN, folded
from tui_eval.files import read_text
from tui_eval.model.errors import Problem, UsageError
from tui_eval.model.record import Json
from tui_eval.model.values import parse_json

# An answer such as "yes" or "12 t" turns up by chance.
_FEWEST_ANSWER_WORDS = 4
# How far apart, in words, the values of one record may stand.
_REACH = 20
_WORD = re.compile(rf"[{HAN}]|[^\W_{HAN}]+(?:\.\d+)*")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4}|\\[nrt])+")


def _words(text: str) -> list[str]:
    return _WORD.findall(folded(text))


def _value_groups(value: Json) -> Iterator[list[str]]:
    """The words of the plain values in each object or list."""
    if isinstance(value, dict):
        items = list(value.values())
    elif isinstance(value, list):
        items = value
    else:
        items = [value]
    if words := _words(" ".join(filter(None, map(plain_text, items)))):
        yield words
    for item in items:
        if isinstance(item, dict | list):
            yield from _value_groups(item)


class Prompts:
    """The words of all prompt and example files, indexed so that a search does not read them all."""

    def __init__(self, paths: Sequence[Path], own: Iterable[Path]) -> None:
        """`own` are the dataset's sources and folder, which a prompt folder may contain."""
        self.notes: list[str] = []
        self._words: list[str] = []
        self._files: list[str] = []
        self._positions: dict[str, list[int]] = defaultdict(list)
        skipped = [path.resolve() for path in own]
        for path in paths:
            if not path.is_dir():
                self._add(path.name, read_text(path, str(path)))
            elif not self._add_folder(path, skipped):
                raise UsageError([Problem("holds no text files.", "Check --prompts.", str(path))])

    def _add_folder(self, folder: Path, skipped: Sequence[Path]) -> int:
        count = 0
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            hidden = any(part.startswith(".") or part == "__pycache__" for part in name.parts)
            if path.is_file() and not hidden and not any(map(path.resolve().is_relative_to, skipped)):
                try:
                    self._add(name.as_posix(), read_text(path, str(path)))
                    count += 1
                except UsageError as error:
                    self.notes.append(f"{path}: not checked for leakage: it {error.problems[0].what}")
        return count

    def _add(self, name: str, text: str) -> None:
        # Examples are often kept inside JSON or source code.
        words = _words(_ESCAPES.sub(lambda match: parse_json(f'"{match[0]}"'), text))
        for position, word in enumerate(words, len(self._words)):
            self._positions[word].append(position)
        # The gap keeps a match within one file.
        self._words += words + [""] * _REACH
        self._files += [name] * (len(words) + _REACH)

    def _rarest(self, words: list[str]) -> tuple[int, Sequence[int]]:
        places = [self._positions.get(word, ()) for word in words]
        return min(enumerate(places), key=lambda each: len(each[1]), default=(0, ()))

    def _with_phrase(self, words: list[str]) -> set[str]:
        offset, places = self._rarest(words)
        return {
            self._files[at] for at in places if self._words[at - offset : at - offset + len(words)] == words
        }

    def _with_together(self, words: list[str]) -> set[str]:
        reach = _REACH + len(words)
        wanted = set(words)
        _, places = self._rarest(words)
        return {
            self._files[at] for at in places if wanted.issubset(self._words[max(at - reach, 0) : at + reach])
        }

    def _with_answer(self, answer: Json) -> set[str]:
        groups = list(_value_groups(answer))
        if sum(map(len, groups)) < _FEWEST_ANSWER_WORDS:
            return set()
        if isinstance(answer, str):
            return self._with_phrase(groups[0])
        records = answer.get("records") if isinstance(answer, dict) else None
        if isinstance(records, list) and (files := self._with_answer(records)):
            return files
        return set.intersection(*map(self._with_together, groups))

    def leaks(self, description: str, answers: Iterable[str]) -> list[str]:
        found = {f"the description is in {name}" for name in self._with_phrase(_words(description))}
        for answer in answers:
            found |= {f"the answer is in {name}" for name in self._with_answer(exact_json(answer))}
        return sorted(found)
