"""Which column, or JSON key, holds what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tui_eval.datasets.tables import column_key
from tui_eval.model.values import shown

_USUAL = {
    "description": ("description", "描述"),
    "answer": ("answer", "答案"),
    "id": ("caseid", "id"),
}
_RECORD_FIELDS = {
    "id": "recordid",
    "stage": "stage",
    "sequence": "sequence",
    "value": "value",
    "unit": "unit",
}


class EntryError(Exception):
    """What is wrong with a header or an entry, and the next step. The reader adds where."""

    def __init__(self, what: str, fix: str) -> None:
        super().__init__(what)
        self.what = what
        self.fix = fix


@dataclass(frozen=True)
class Layout:
    """The position of each column that is read. `answer` is None when each row is a record."""

    description: int
    id: int | None
    answer: int | None
    fields: Mapping[str, int]


@dataclass(frozen=True)
class Columns:
    """The names that the user gave. `fields` maps a record's field to its column."""

    description: str | None = None
    answer: str | None = None
    id: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict)
    fill_down: bool = False

    def keys(self, role: str) -> tuple[str, ...]:
        given = getattr(self, role)
        return (column_key(given),) if given else _USUAL[role]

    def layout(self, names: Sequence[str], *, table: bool) -> Layout:
        keys = [column_key(name) for name in names]

        def find(*wanted: str) -> int | None:
            for key in wanted:
                if keys.count(key) > 1:
                    raise EntryError(f"has {shown(names[keys.index(key)])} twice.", "Rename one.")
                if key in keys:
                    return keys.index(key)
            return None

        def need(label: str, option: str, *wanted: str) -> int:
            if (position := find(*wanted)) is None:
                what = f"has no {shown(label)} among {shown([name for name in names if name], 200)}."
                raise EntryError(what, f"Add it, or name the right one with {option}.")
            return position

        def role(name: str) -> int:
            return need(getattr(self, name) or name, f"--{name}-column", *self.keys(name))

        description = role("description")
        case_id = role("id") if self.id and table else find(*self.keys("id"))
        has_answer = self.answer or find(*self.keys("answer")) is not None
        if table and has_answer and "recordid" in keys and not (self.answer or self.fields):
            fix = "Pass --answer-column if each row is a case, or --field id=COLUMN if each row is a record."
            raise EntryError("has both an answer column and a record id column.", fix)
        fields = {name: at for name, key in _RECORD_FIELDS.items() if (at := find(key)) is not None}
        if not table or not (self.fields or (fields and not has_answer)):
            return Layout(description, case_id, role("answer"), {})

        fields |= {name: need(column, "--field", column_key(column)) for name, column in self.fields.items()}
        bare_id = find("id")
        if "id" not in fields and bare_id is not None and not self.id:
            others = {at for at, key in enumerate(keys) if key} - {description, bare_id, *fields.values()}
            # The id column is the record's if the case has an id of its own, or if no other column could be.
            if case_id == bare_id and (others or not fields.keys() & {"stage", "unit"}):
                fix = "Pass --field id=id if it is the record's, or --id-column id if it is the case's."
                raise EntryError("has an id column that could be the record's or the case's.", fix)
            fields["id"] = bare_id
        if "id" not in fields and not self.fields:
            fix = "Pass --answer-column if each row is a case, or --field id=COLUMN if each row is a record."
            raise EntryError("has no answer column and no record id column.", fix)
        return Layout(description, None if case_id == fields.get("id") else case_id, None, fields)
