"""The spans in OTLP JSON, or in what Tempo and Jaeger export."""

from base64 import b64decode
from collections.abc import Iterator
from typing import NamedTuple

from tui_eval.model.record import Json
from tui_eval.traces.content import listed

_PADDED_ID_LENGTHS = (12, 24)
_REMOTE_IS_KNOWN = 0x100
_IS_REMOTE = 0x200


class ExportedSpan(NamedTuple):
    """A span as any export has it. Its times are in nanoseconds."""

    trace: str
    id: str
    parent: str | None
    name: Json
    start: int
    end: int
    failed: bool
    status_message: Json
    attributes: dict[str, Json]
    has_local_parent: bool = False
    """Whether the export says that the parent is in the same process."""


class SpanList(list[ExportedSpan]):
    """Spans that have been taken out of their export, such as those of one conversation."""


def exported_spans(data: Json) -> Iterator[ExportedSpan]:
    if isinstance(data, SpanList):
        yield from data
        return
    for export in listed(data, "data"):
        if "spans" in export:
            yield from map(_jaeger_span, export["spans"])
        else:
            # Tempo's API puts an export under `trace`, and Jaeger's under `result`.
            yield from _otlp_spans(export.get("trace", export.get("result", export)))


def _otlp_spans(export: Json) -> Iterator[ExportedSpan]:
    for resource in export["batches" if "batches" in export else "resourceSpans"]:
        for scope in resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans", []):
            yield from map(_otlp_span, scope.get("spans", []))


def _otlp_span(span: Json) -> ExportedSpan:
    status = span.get("status") or {}
    parent = span.get("parentSpanId")
    remoteness = int(span.get("flags", 0)) & (_REMOTE_IS_KNOWN | _IS_REMOTE)
    return ExportedSpan(
        trace=_hex_id(span["traceId"]),
        id=_hex_id(span["spanId"]),
        parent=_hex_id(parent) if parent else None,
        name=span.get("name"),
        start=int(span["startTimeUnixNano"]),
        end=int(span.get("endTimeUnixNano", span["startTimeUnixNano"])),
        failed=status.get("code") in (2, "STATUS_CODE_ERROR"),
        status_message=status.get("message"),
        attributes=_mapping(span.get("attributes", [])),
        has_local_parent=bool(parent) and remoteness == _REMOTE_IS_KNOWN,
    )


def _hex_id(given: str) -> str:
    """Tempo writes ids in base64."""
    return b64decode(given).hex() if given.endswith("=") and len(given) in _PADDED_ID_LENGTHS else given


def _mapping(pairs: Json) -> dict[str, Json]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs}


def _value(wrapped: Json) -> Json:
    for kind, value in wrapped.items():
        if kind == "arrayValue":
            return [_value(item) for item in value.get("values", [])]
        if kind == "kvlistValue":
            return _mapping(value.get("values", []))
        return int(value) if kind == "intValue" else value
    return None


def _jaeger_span(span: Json) -> ExportedSpan:
    tags = {tag["key"]: tag.get("value") for tag in span.get("tags") or []}
    parents = (each["spanID"] for each in span.get("references") or [] if each["refType"] == "CHILD_OF")
    start_microseconds = int(span["startTime"])
    return ExportedSpan(
        trace=span["traceID"],
        id=span["spanID"],
        parent=next(parents, None),
        name=span.get("operationName"),
        start=start_microseconds * 1000,
        end=(start_microseconds + int(span["duration"])) * 1000,
        failed=tags.get("error") in (True, "true") or tags.get("otel.status_code") == "ERROR",
        status_message=tags.get("otel.status_description"),
        attributes=tags,
    )
