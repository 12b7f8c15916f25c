"""OTLP JSON, with its Tempo and Jaeger variants, as flat spans."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from loopscan.model.events import Origin
from loopscan.model.payloads import Json, dig, obj, objects, string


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


def spans_in(record: Json, origin: Origin, at: int) -> Iterator[Span]:
    for resource in objects(record.get("resourceSpans") or record.get("batches")):
        for scope in objects(resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans")):
            for span in objects(scope.get("spans")):
                attributes = _pairs(span.get("attributes"))
                failed = dig(span, "status", "code") in (2, "STATUS_CODE_ERROR")
                error = string(dig(span, "status", "message") or attributes.get("error.type")) if failed else None
                ids = (string(span.get(key)) for key in ("traceId", "spanId", "parentSpanId"))
                start, end = (_number(span.get(f"{edge}TimeUnixNano")) / 1e9 for edge in ("start", "end"))
                yield Span(origin, at, next(ids), next(ids), next(ids), start, end, error, attributes)
    for trace in objects(record.get("data")):
        for span in objects(trace.get("spans")):
            tags = {string(tag.get("key")): tag.get("value") for tag in objects(span.get("tags"))}
            parent = next((string(ref.get("spanID")) for ref in objects(span.get("references"))), "")
            start = _number(span.get("startTime")) / 1e6
            end = start + _number(span.get("duration")) / 1e6
            error = string(tags.get("otel.status_description")) if tags.get("error") is True else None
            yield Span(
                origin, at, string(span.get("traceID")), string(span.get("spanID")), parent, start, end, error, tags
            )


def indexed(attributes: Json, prefix: str) -> list[Json]:
    """`prefix.0.a`, `prefix.1.a` and so on as a list of `{"a": ...}`."""
    entries: dict[int, Json] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key[len(prefix) + 1 :].partition(".")
            if number.isdecimal() and len(number) < 9:
                entries.setdefault(int(number), {})[rest] = value
    return [entries[number] for number in sorted(entries)]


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
