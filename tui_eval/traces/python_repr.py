"""Python's repr of a value, as JSON data. The text is parsed, and nothing in it is ever evaluated."""

import datetime
import re
from contextlib import suppress

from tui_eval.model.record import Json
from tui_eval.model.values import MAX_DEPTH, parse_json

# A closing quote or bracket is optional, so that no part of a broken text is scanned twice.
_TOKEN = re.compile(
    r"""[][{}(),:]|b?'(?:[^'\\\n]++|\\.)*+'?|b?"(?:[^"\\\n]++|\\.)*+"?"""
    r"|-?\d[\d.]*+(?:e[+-]?\d+)?|-inf|[^\W\d][\w.]*+[(=]?|<[^<>\n]*+>?|\S"
)
_ESCAPE = re.compile(r"\\(x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\", "'": "'", '"': '"'}
_ENUM = re.compile(r"<[\w.|]+: (?:'([^']*)'|(-?\d{1,18}))>")
_CONSTANTS = {
    "None": None,
    "True": True,
    "False": False,
    "nan": "NaN",
    "inf": "Infinity",
    "-inf": "-Infinity",
}
_UTC = ("datetime.timezone.utc", "datetime.UTC", "UTC")
_MOMENTS = {"date": datetime.date, "datetime": datetime.datetime, "time": datetime.time}
_MAPPINGS = ("OrderedDict", "defaultdict", "Counter", "RealDictRow")
_COLLECTIONS = ("set", "frozenset", "deque")
_CLOSERS = {"[": "]", "(": ")"}
_FIRST_FIELD = re.compile(r"\w+=")


def parse_repr(text: str) -> Json:
    """Raises ValueError for text that is no repr, or is nested too deeply."""
    parser = _Parser(text)
    if is_bare_fields(text):
        return parser.bare_fields()
    value = parser.value(0)
    parser.expect("")
    return value


def is_bare_fields(text: str) -> bool:
    """Whether it starts as Pydantic's str() of a model does: id='A1' total=5."""
    return bool(_FIRST_FIELD.match(text)) and "='" in text


class _Parser:
    """One pass through a text. Its token is empty at the end."""

    def __init__(self, text: str) -> None:
        self._tokens = map(re.Match.group, _TOKEN.finditer(text))
        self._token: str = next(self._tokens, "")

    def _take(self) -> str:
        token = self._token
        self._token = next(self._tokens, "")
        return token

    def expect(self, token: str) -> None:
        if self._take() != token:
            raise ValueError("not a repr")

    def _goes_on(self, closer: str, started: bool) -> bool:
        if started and self._token != closer:
            self.expect(",")
        if self._token != closer:
            return True
        self._take()
        return False

    def bare_fields(self) -> dict[str, Json]:
        fields = {}
        while name := self._take():
            if not name.endswith("=") or name[:-1] in fields:
                raise ValueError("not a repr")
            fields[name[:-1]] = self.value(1)
        return fields

    def value(self, depth: int) -> Json:
        token = self._take()
        if not token or depth > MAX_DEPTH:
            raise ValueError("not a repr")
        if token[-1] in "'\"":
            return _string(token.removeprefix("b"))
        if token == "{":
            return self._dict_or_set(depth + 1)
        if token in _CLOSERS:
            return self._sequence(_CLOSERS[token], depth + 1)
        if token[-1] == "(":
            return self._instance(token[:-1].rpartition(".")[2], depth + 1)
        return _atom(token)

    def _sequence(self, closer: str, depth: int) -> list[Json]:
        items: list[Json] = []
        while self._goes_on(closer, bool(items)):
            items.append(self.value(depth))
            if closer == ")" == self._token and len(items) == 1:
                raise ValueError("a remark in brackets is not a tuple")
        return items

    def _dict_or_set(self, depth: int) -> Json:
        fields: dict[str, Json] = {}
        members: list[Json] = []
        while self._goes_on("}", bool(fields or members)):
            key = self.value(depth)
            if self._token == ":":
                self._take()
                fields[str(key)] = self.value(depth)
            else:
                members.append(key)
        if fields and members:
            raise ValueError("not a repr")
        return members or fields

    def _instance(self, kind: str, depth: int) -> Json:
        given: list[Json] = []
        named: dict[str, Json] = {}
        while self._goes_on(")", bool(given or named)):
            if self._token.endswith("="):
                name = self._take()[:-1]
                named[name] = self.value(depth)
            else:
                given.append(self.value(depth))
        with suppress(ValueError, TypeError, LookupError, OverflowError):
            return _known_instance(kind, given, named)
        if named:
            return {str(position): item for position, item in enumerate(given)} | named
        if depth == 1:
            raise ValueError("text such as Error('no stock') is not data")
        return given[0] if len(given) == 1 else given


def _string(token: str) -> str:
    if len(token) < 2 or token[0] != token[-1]:
        raise ValueError("a string is not closed")
    text = token[1:-1]
    return _ESCAPE.sub(_unescaped, text) if "\\" in text else text


def _unescaped(escape: re.Match[str]) -> str:
    if len(escape[1]) == 1:
        return _ESCAPED.get(escape[1], escape[0])
    code = int(escape[1][1:], 16)
    # A lone surrogate cannot be stored or shown.
    return "\ufffd" if 0xD800 <= code <= 0xDFFF else chr(code)


def _atom(token: str) -> Json:
    if token in _CONSTANTS:
        return _CONSTANTS[token]
    if token in _UTC:
        return "UTC"
    if member := _ENUM.fullmatch(token):
        return int(member[2]) if member[2] else member[1]
    if token[0] == "<" and token[-1] == ">":
        return token
    if token.lstrip("-")[:1].isdecimal():
        return parse_json(token)
    raise ValueError("not a repr")


def _known_instance(kind: str, given: list[Json], named: dict[str, Json]) -> Json:
    if kind == "Decimal":
        (digits,) = given
        return _decimal(digits)
    if kind in _MOMENTS:
        return _MOMENTS[kind](*given).isoformat() + _offset(named.get("tzinfo"))
    if kind in _MAPPINGS:
        return {str(key): item for key, item in dict(given[-1] if given else named).items()}
    if kind in _COLLECTIONS:
        return given[0] if given else []
    raise LookupError(kind)


def _decimal(digits: Json) -> Json:
    """A number, unless a float would round it."""
    number = parse_json(str(digits), exact=True)
    return number if isinstance(number, int | float) else digits


def _offset(zone: Json) -> str:
    """A zone that is given by its name has no offset here, so the time stays local."""
    if zone in ("UTC", "<UTC>", 0, [], {"key": "UTC"}):
        return "+00:00"
    if isinstance(zone, int):
        zone = {"seconds": zone}
    if isinstance(zone, dict) and "seconds" in zone:
        fixed = datetime.timezone(datetime.timedelta(zone.get("days", 0), zone["seconds"]))
        return datetime.time(tzinfo=fixed).isoformat().removeprefix("00:00:00")
    return ""
