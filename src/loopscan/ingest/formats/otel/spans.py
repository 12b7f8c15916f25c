"""OTLP JSON, its Tempo and Jaeger variants, and spans as the SDKs and Phoenix print them, as flat spans."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from loopscan.ingest.formats.otel.attributes import Role, role_of
from loopscan.model.events import Origin
from loopscan.model.payloads import Json, dig, epoch, obj, objects, stamp_of, string


class Span(NamedTuple):
    origin: Origin
    at: int
    trace: str
    id: str
    parent: str
    start: float
    end: float
    error: str | None
    attributes: Json
    role: Role | None


def holds_spans(record: Json) -> bool:
    first = next(iter(objects(record.get("batches") or record.get("data") or record.get("spans"))), {})
    is_otlp = "resourceSpans" in record or ("batches" in record and "resource" in first)
    return is_otlp or "traceID" in first or _is_printed(first) or _is_printed(record)


def _is_printed(span: Json) -> bool:
    return "attributes" in span and "span_id" in (obj(span.get("context")) or span)


def spans_in(record: Json, origin: Origin, at: int) -> Iterator[Span]:
    for resource in objects(record.get("resourceSpans") or record.get("batches")):
        for scope in objects(resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans")):
            for span in objects(scope.get("spans")):
                attributes = _pairs(span.get("attributes"))
                failed = dig(span, "status", "code") in (2, "STATUS_CODE_ERROR")
                error = string(dig(span, "status", "message") or attributes.get("error.type")) if failed else None
                ids = (string(span.get(key)) for key in ("traceId", "spanId", "parentSpanId"))
                start, end = (_number(span.get(f"{edge}TimeUnixNano")) / 1e9 for edge in ("start", "end"))
                yield Span(
                    origin, at, next(ids), next(ids), next(ids), start, end, error, attributes, role_of(attributes)
                )
    for trace in objects(record.get("data")):
        for span in objects(trace.get("spans")):
            tags = {string(tag.get("key")): tag.get("value") for tag in objects(span.get("tags"))}
            parent = next((string(ref.get("spanID")) for ref in objects(span.get("references"))), "")
            start = _number(span.get("startTime")) / 1e6
            end = start + _number(span.get("duration")) / 1e6
            error = string(tags.get("otel.status_description")) if tags.get("error") is True else None
            trace_id, id = string(span.get("traceID")), string(span.get("spanID"))
            yield Span(origin, at, trace_id, id, parent, start, end, error, tags, role_of(tags))
    for span in filter(_is_printed, objects(record.get("spans") or record.get("data")) or [record]):
        yield _printed(span, origin, at)


def _printed(span: Json, origin: Origin, at: int) -> Span:
    context, status = obj(span.get("context")) or span, obj(span.get("status")) or span
    parent = span.get("parent_id") or span.get("parent_span_id") or dig(span, "parent", "span_id")
    failed = string(status.get("status_code")).lower() == "error"
    error = string(status.get("description") or status.get("status_message")) if failed else None
    start, end = (_seconds(span.get(f"{edge}_time")) for edge in ("start", "end"))
    attributes = obj(span["attributes"])
    trace, id = str(context.get("trace_id")), str(context["span_id"])
    return Span(origin, at, trace, id, str(parent), start, end, error, attributes, role_of(attributes))


def _seconds(time: Any) -> float:
    """From ISO text or nanoseconds."""
    return time / 1e9 if isinstance(time, int | float) else epoch(stamp_of(time)) or 0.0


def _pairs(pairs: Any) -> Json:
    return {string(pair.get("key")): _value(obj(pair.get("value"))) for pair in objects(pairs)}


def _value(value: Json) -> Any:
    if "arrayValue" in value:
        return [_value(item) for item in objects(dig(value, "arrayValue", "values"))]
    if "kvlistValue" in value:
        return _pairs(dig(value, "kvlistValue", "values"))
    return _number(value["intValue"]) if "intValue" in value else next(iter(value.values()), None)


def _number(value: Any) -> int:
    """64-bit numbers are usually written as strings."""
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 21 else 0
    return int(value) if isinstance(value, int | float) else 0
