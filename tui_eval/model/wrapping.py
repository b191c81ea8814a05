"""How a tool's data was wrapped. It holds none of the data, which is stored and masked only once."""

import json
from typing import Literal

from tui_eval.model.record import Json, Record

TextForm = Literal["compact_json", "spaced_json", "indented_json", "repr", "bare_fields"]
EnvelopeKey = Literal[
    "content",
    "structuredContent",
    "structured_content",
    "text",
    "result",
    "data",
    "kwargs",
    "artifact",
    "additional_kwargs",
    "response_metadata",
    "meta",
    "_meta",
]


class Wrapping(Record, frozen=True, kw_only=True):
    """One layer around some data. `inner` has the layers that are nearer to the data."""

    form: Literal[TextForm, "none", "envelope", "only_item", "row", "parts"] = "none"
    inner: tuple["Wrapping", ...] = ()
    escapes_unicode: bool = False
    shell: Json = None
    """What an envelope says about itself, such as `isError`."""
    moved: tuple[EnvelopeKey, ...] = ()
    """An envelope's further data, such as `artifact`, which now stands among the fields of the data."""
    key: EnvelopeKey | None = None
    """Where this layer stood in its envelope."""
    position: int = 0
    """Where this layer stood among the parts of an object or a list."""
    count: int = 1
    """How many parts in a row were wrapped in this way."""

    @property
    def hides_data(self) -> bool:
        """Whether it is around the whole of the data, and not only around some of its fields or items."""
        return self.form != "parts" or any(layer.form == "envelope" for layer in self.inner)


def wrapped(data: Json, wrapping: Wrapping | None) -> Json:
    """The data in the shape in which it was sent. A part that a mask has replaced stays that mask."""
    if wrapping is None or wrapping.form == "none":
        return data
    if wrapping.form == "envelope":
        return _in_envelope(data, wrapping)
    if wrapping.form == "parts":
        return _with_parts_wrapped(data, wrapping)
    for layer in wrapping.inner:
        data = wrapped(data, layer)
    if wrapping.form == "only_item":
        return [data]
    if wrapping.form == "row":
        return list(data.values()) if isinstance(data, dict) else data
    return _as_text(data, wrapping)


def _in_envelope(data: Json, wrapping: Wrapping) -> Json:
    envelope = dict(wrapping.shell or {})
    if wrapping.moved and isinstance(data, dict):
        envelope |= {key: data.get(key) for key in wrapping.moved}
        data = {key: item for key, item in data.items() if key not in wrapping.moved}
    for layer in wrapping.inner:
        held = envelope[layer.key] if layer.key in wrapping.moved and layer.key in envelope else data
        envelope[layer.key] = wrapped(held, layer)
    return envelope


def _with_parts_wrapped(data: Json, wrapping: Wrapping) -> Json:
    if not isinstance(data, dict | list):
        return data
    parts = list(data.values() if isinstance(data, dict) else data)
    for layer in wrapping.inner:
        run = slice(layer.position, layer.position + layer.count)
        parts[run] = [wrapped(part, layer) for part in parts[run]]
    return dict(zip(data, parts, strict=True)) if isinstance(data, dict) else parts


def _as_text(data: Json, wrapping: Wrapping) -> str:
    if wrapping.form == "bare_fields" and isinstance(data, dict):
        return " ".join(f"{name}={item!r}" for name, item in data.items())
    if wrapping.form == "repr":
        return repr(data)
    return json.dumps(
        data,
        ensure_ascii=wrapping.escapes_unicode,
        indent=2 if wrapping.form == "indented_json" else None,
        separators=(",", ":") if wrapping.form == "compact_json" else None,
    )
