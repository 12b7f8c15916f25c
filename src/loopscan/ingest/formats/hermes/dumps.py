"""When a request fails, Hermes saves it in a file of its own. That is its only record of a provider's error."""

from typing import NamedTuple

from loopscan.ingest.document import Document
from loopscan.ingest.formats.hermes.replays import Row
from loopscan.model.payloads import Json, canonical, dig, obj, string

_COMPARED = 100


class Dump(NamedTuple):
    document: Document
    record: Json


def is_dump(record: Json) -> bool:
    return record.keys() >= {"timestamp", "session_id", "reason", "request"} and "body" in obj(record["request"])


def errors_by_prompt(dumps: list[Dump], rows: list[Row]) -> dict[int, str]:
    """By the index of the last prompt that the request holds. A dump's time has no zone, so it cannot tell."""
    prompts = [(index, string(row.get("content"))) for index, (_, row) in enumerate(rows) if row.get("role") == "user"]
    errors = {}
    for record in sorted((dump.record for dump in dumps), key=lambda each: string(each["timestamp"])):
        if prompts and (error := string(dig(record, "error", "message"))):
            body = canonical(record["request"]["body"])
            held = (index for index, text in reversed(prompts) if canonical(text[:_COMPARED])[1:-1] in body)
            errors[next(held, prompts[-1][0])] = error
    return errors
