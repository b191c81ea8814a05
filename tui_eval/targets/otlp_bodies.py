"""The body of an OTLP/HTTP request, decoded to the spans that are wanted."""

import zlib
from collections.abc import Container, Iterator
from typing import NamedTuple

import msgspec

from tui_eval.http import MAX_REPLY_BYTES
from tui_eval.model.record import Json

PROTOBUF = "application/x-protobuf"
JSON = "application/json"
_GZIP_OR_DEFLATE = zlib.MAX_WBITS | 32


class TooLargeError(Exception):
    """An export that is over the size limit."""


class ReceivedSpan(NamedTuple):
    """One span, as the OTLP JSON of a scope that holds nothing else."""

    trace_id: str
    span_id: str
    scope_spans: Json
    size: int


class Export(NamedTuple):
    """The wanted spans of one request, and the number of the others."""

    spans: list[ReceivedSpan]
    foreign: int


def read_export(body: bytes, content_type: str, encoding: str, wanted: Container[str]) -> Export:
    """Raises `ValueError` if the body is not OTLP."""
    if encoding != "identity":
        body = _inflate(body)
    read = _protobuf_spans if content_type == PROTOBUF else _json_spans
    spans: list[ReceivedSpan] = []
    foreign = 0
    try:
        for span in read(body, wanted):
            if span is None:
                foreign += 1
            else:
                spans.append(span)
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("it does not have the shape of a trace export") from error
    return Export(spans, foreign)


def _inflate(body: bytes) -> bytes:
    inflater = zlib.decompressobj(_GZIP_OR_DEFLATE)
    try:
        inflated = inflater.decompress(body, MAX_REPLY_BYTES + 1)
    except zlib.error as error:
        raise ValueError("it is not valid gzip") from error
    if len(inflated) > MAX_REPLY_BYTES:
        raise TooLargeError
    if not inflater.eof or inflater.unused_data:
        raise ValueError("it is not one whole gzip stream")
    return inflated


def _json_spans(body: bytes, wanted: Container[str]) -> Iterator[ReceivedSpan | None]:
    for resource in msgspec.json.decode(body).get("resourceSpans", []):
        for scope in resource.get("scopeSpans", []):
            for span in scope.get("spans", []):
                if span["traceId"].lower() not in wanted:
                    yield None
                    continue
                ids = {key: (span.get(key) or "").lower() for key in ("traceId", "spanId", "parentSpanId")}
                yield _received(span | ids, scope.get("scope", {}).get("name", ""))


def _protobuf_spans(body: bytes, wanted: Container[str]) -> Iterator[ReceivedSpan | None]:
    from google.protobuf.json_format import MessageToDict
    from google.protobuf.message import DecodeError
    from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

    try:
        request = ExportTraceServiceRequest.FromString(body)
    except DecodeError as error:
        raise ValueError("it is not valid protobuf") from error
    for resource in request.resource_spans:
        for scope in resource.scope_spans:
            for span in scope.spans:
                if span.trace_id.hex() not in wanted:
                    yield None
                    continue
                # OTLP's JSON has ids in hex, where protobuf's own has base64.
                ids = {
                    "traceId": span.trace_id.hex(),
                    "spanId": span.span_id.hex(),
                    "parentSpanId": span.parent_span_id.hex(),
                }
                yield _received(MessageToDict(span, use_integers_for_enums=True) | ids, scope.scope.name)


def _received(span: Json, scope_name: str) -> ReceivedSpan:
    scope_spans = {"scope": {"name": scope_name}, "spans": [span]}
    return ReceivedSpan(span["traceId"], span["spanId"], scope_spans, len(msgspec.json.encode(scope_spans)))
