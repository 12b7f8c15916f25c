"""OpenHands: events saved one to a file, in a list, as printed output, or inside an evaluation's record of a run."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_hexdigest

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.openhands import sdk, v0
from loopscan.ingest.formats.openhands.harness import HARNESS
from loopscan.ingest.formats.unknown import account_for_value
from loopscan.ingest.layout import Layout, above
from loopscan.ingest.locations import folder
from loopscan.model.events import Session
from loopscan.model.payloads import Json, flatten, obj, stamp_of, string

_EVENT_LISTS = "history", "events", "trajectory", "items"
"""Where evaluations and the servers' APIs put the events."""
_EVENT_FOLDERS = "events", "event_cache"


class _Log(Struct):
    """One conversation, with the document and position of each event."""

    source: str
    document: Document
    state: Json
    events: list[tuple[Document, int, Any]] = []
    at: int = 0


def _is_event(value: Any) -> bool:
    return isinstance(value, dict) and (sdk.is_event(value) or v0.is_event(value))


def _events_in(record: Json) -> list[Any] | None:
    """Early evaluations pair each action with its observation. A run that failed may have kept no events."""
    for key in _EVENT_LISTS:
        if isinstance(listed := record.get(key), list) and listed:
            first = listed[0][0] if isinstance(listed[0], list) and listed[0] else listed[0]
            if _is_event(first) or _is_event(listed[-1]):
                return [event for each in listed for event in (each if isinstance(each, list) else [each])]
    return [] if record.keys() >= {"instance_id", "history", "test_result"} and not record["history"] else None


def _read(documents: list[Document], context: Context) -> Iterator[Session]:
    seen = set()
    for log in _logs(documents, context):
        first = obj(log.events[0][2]) if log.events else log.state
        fingerprint = xxh3_64_hexdigest(f"{first.get('id')}@{first.get('timestamp') or first}".encode())
        if (key := f"{log.state.get('instance_id', '')}{fingerprint}") not in seen:
            seen.add(key)
            context.links.add(key)
            session = _session(log, string(log.state.get("instance_id") or log.state.get("id")) or fingerprint)
            if log.events or session.runs:
                yield session


def _logs(documents: list[Document], context: Context) -> Iterator[_Log]:
    loose: dict[str, list[_Log]] = {}
    ids: set[tuple[str, str, str]] = set()
    for document in sorted(documents, key=_in_number_order):
        document.noisy, source = True, _conversation_of(document.origin.source)
        for at, value in document.values():
            for record in value if isinstance(value, list) else [value]:
                if not _is_event(record) and (events := _events_in(obj(record))) is not None:
                    yield _Log(source, document, record, [(document, at, event) for event in events], at)
                    continue
                # The cache and a reconnected stream repeat events.
                id = source, str(obj(record).get("id", len(ids))), str(obj(record).get("timestamp"))
                if id not in ids:
                    ids.add(id)
                    logs = loose.setdefault(source, [])
                    if not logs or (_is_opening(obj(record)) and any(_is_event(e) for *_, e in logs[-1].events)):
                        state = context.side_object(document, "base_state.json")
                        logs.append(_Log(source, document, state or context.side_object(document, "metadata.json")))
                    logs[-1].events.append((document, at, record))
    yield from sorted((log for logs in loose.values() for log in logs), key=lambda log: -len(log.events))


def _is_opening(event: Json) -> bool:
    """For conversations that were saved to one file."""
    return event.get("id") == 0 or (event.get("kind") == "SystemPromptEvent" and not event.get("parent_id"))


def _session(log: _Log, id: str) -> Session:
    session = Session(id, log.source, "openhands")
    first = next((event for *_, event in log.events if _is_event(event)), None)
    is_v0 = v0.is_event(first) if first else "llm_config" in obj(log.state.get("metadata"))
    conversation = (v0.V0Conversation if is_v0 else sdk.SdkConversation)(session, log.document)
    for document, at, event in log.events:
        conversation.builder.origin = document.origin
        if not (isinstance(event, dict) and conversation.read(event, at, stamp_of(event.get("timestamp")))):
            account_for_value(document, at, event)
    conversation.describe(log.state)
    if (error := flatten(log.state.get("error"))) and not any(marker.kind == "error" for marker in session.markers):
        conversation.builder.marker(log.at, None, "error", error)
    if not log.events:
        session.gaps = ["the evaluation kept only the error of this run, and none of its events"]
    return session


def _conversation_of(source: str) -> str:
    folder, name = os.path.split(source)
    if os.path.basename(folder).endswith(_EVENT_FOLDERS) and (name[:1].isdigit() or name.startswith("event-")):
        return os.path.dirname(folder) or folder
    return (folder or ".") if name.startswith("event-") else source


def _in_number_order(document: Document) -> tuple[bool, str, int, str]:
    folder, name = os.path.split(document.origin.source)
    return folder.endswith("event_cache"), folder, len(name.removeprefix("event-").partition("-")[0]), name


def _unit(folder: str, name: str) -> str | None:
    if folder[:-1].endswith(_EVENT_FOLDERS) and (name[0].isdigit() or name.startswith("event-")):
        return above(folder) + "events/"
    return folder + "events/" if re.fullmatch(r"event-\d{5,}-[\w-]+\.json", name) else None


def _sides(folder: str, name: str) -> list[str]:
    if name.startswith("event-"):
        return [above(folder) + "base_state.json"]
    return [above(folder) + "metadata.json"] if name == "0.json" else []


FORMAT = Format(
    id="openhands",
    label="OpenHands",
    recognises=lambda record: _is_event(record) or _events_in(record) is not None,
    reader=at_once(_read),
    begins=lambda record: "instance_id" in record and "history" in record,
    begins_mark=b'"instance_id"',
    layout=Layout(marks=("events/", "event_cache/", "event-"), unit=_unit, sides=_sides),
    harness=HARNESS,
    locations=lambda: {folder("OH_PERSISTENCE_DIR", ".openhands"): ("sessions", "conversations")},
)
