"""Conversations that OpenHands saves as one event a file, as a list, or as printed output."""

import os
from collections.abc import Callable, Iterator

from xxhash import xxh3_64_hexdigest

from loopscan.ingest.document import Document
from loopscan.model.events import Origin
from loopscan.model.payloads import Json, objects

Located = tuple[Origin, int, Json]


def conversations(
    documents: list[Document], is_event: Callable[[Json], bool]
) -> Iterator[tuple[str, Document, list[Located]]]:
    """Each conversation's source, its first document and its events, each once."""
    found: dict[str, tuple[Document, dict[object, Located]]] = {}
    for document in sorted(documents, key=_in_number_order):
        document.noisy = True
        source = document.origin.source
        folder, name = os.path.split(source)
        if folder.endswith(("events", "event_cache")):
            source = os.path.dirname(folder) or folder
        elif name.startswith("event-"):
            source = folder or "."
        events = found.setdefault(source, (document, {}))[1]
        for at, value in document.values():
            for event in filter(is_event, objects(value if isinstance(value, list) else [value])):
                events.setdefault(str(event.get("id", len(events))), (document.origin, at, event))
    seen = set()
    for source, (document, events) in found.items():
        located = list(events.values())
        if located and (key := fingerprint(located[0][2])) not in seen:
            seen.add(key)
            yield source, document, located


def fingerprint(first_event: Json) -> str:
    return xxh3_64_hexdigest(f"{first_event.get('id')}@{first_event.get('timestamp') or first_event}".encode())


def _in_number_order(document: Document) -> tuple[bool, str, int, str]:
    folder, name = os.path.split(document.origin.source)
    return folder.endswith("event_cache"), folder, len(name.partition("-")[0]), name
