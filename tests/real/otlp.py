"""A stand-in for a collector's file exporter: the SDK's spans, unchanged, in the OTLP JSON envelope."""


def exported(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": [_span(span) for span in spans]}]}]}


def _span(span):
    return {
        "traceId": f"{span.context.trace_id:032x}",
        "spanId": f"{span.context.span_id:016x}",
        "parentSpanId": f"{span.parent.span_id:016x}" if span.parent else "",
        "name": span.name,
        "startTimeUnixNano": str(span.start_time),
        "endTimeUnixNano": str(span.end_time),
        "status": {"code": span.status.status_code.value, "message": span.status.description or ""},
        "attributes": [{"key": key, "value": _value(value)} for key, value in span.attributes.items()],
    }


def _value(value):
    if isinstance(value, tuple):
        return {"arrayValue": {"values": [_value(item) for item in value]}}
    kind = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}[type(value)]
    return {kind: str(value) if kind == "intValue" else value}
