"""Sorts out OpenClaw's backups, checkpoints, forks and cold storage, so that each entry is read once.

One session id can name different files, and a fork repeats its parent's entries under a new id. So files are copies
of each other only as far as they share entries.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from msgspec import Struct

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document, Shape
from loopscan.model.payloads import Buffer, Stamp, dig, string


class _Identity(Struct, gc=False):
    type: str = ""
    id: str | None = None
    timestamp: Stamp = None
    kind: str = ""


class Opening(Struct, gc=False):
    document: Document
    id: str
    began: str = ""
    first_entry: str = ""


_IDENTITY: Shape[_Identity] = Shape(_Identity)
_PREAMBLE = 8


def sessions_among(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    """For each session, the parts of these documents that hold its entries, each once and in order."""
    if len(documents) == 1:
        return [documents]
    families = _families([opening_of(document, context) for document in documents])
    return chain.from_iterable(
        _without_repeats(family) if len(family) > 1 else [[family[0].document]] for family in families
    )


def opening_of(document: Document, context: Context) -> Opening:
    opening = Opening(document, string(document.hints.get("session_id")))
    for _, record in islice(document.records(), _PREAMBLE):
        try:
            entry = _IDENTITY.decoder.decode(record)
        except ValueError, RecursionError:
            continue
        if entry.kind and not entry.type and not document.hints.get("unwrapped"):
            _unwrap_cold_storage(document)
            return opening_of(document, context)
        if entry.type == "session":
            opening.id, opening.began = entry.id or opening.id, str(entry.timestamp)
        else:
            opening.first_entry = f"{entry.id}@{entry.timestamp}" if entry.id else ""
            break
    if opening.id:
        context.links.add(f"{opening.id}@{opening.began}")
    if opening.first_entry:
        context.links.add(opening.first_entry)
    return opening


def _unwrap_cold_storage(document: Document) -> None:
    rows = [
        (at, dig(record, "row", "event_json")) for at, record in document.objects() if record.get("kind") == "event"
    ]
    records: list[tuple[int, Buffer]] = [(at, string(row).encode()) for at, row in rows]
    document.records, document.blocks = records.copy, None
    document.hints["unwrapped"] = True


def _families(openings: list[Opening]) -> list[list[Opening]]:
    """Documents that share an id or a first entry."""
    families: list[list[Opening]] = []
    family_of: dict[str, list[Opening]] = {}
    for opening in sorted(openings, key=_reading_order):
        keys = [opening.id or opening.document.origin.source.partition(".jsonl")[0], opening.first_entry]
        family = next((family_of[key] for key in keys if key in family_of), None)
        if family is None:
            families.append(family := [])
        family.append(opening)
        family_of.update((key, family) for key in keys if key)
    return families


def _reading_order(opening: Opening) -> tuple[str, int, int, str]:
    """Parents before forks, and long copies before short ones."""
    source = opening.document.origin.source
    return opening.began or "~", -opening.document.size, len(source), source


def _without_repeats(family: list[Opening]) -> Iterator[list[Document]]:
    owner: dict[object, int] = {}
    sessions: list[tuple[str, list[tuple[str, Document]]]] = []
    for opening in family:
        id, document = opening.id, opening.document
        entries = [(at, record, _key(record)) for at, record in document.records()]
        overlapped = {owner[key] for _, _, key in entries if key in owner}
        fresh = [entry for entry in entries if entry[2] not in owner]
        known = [key for _, _, key in fresh if key is not None]
        if not known and any(not id or id == other for other, _ in sessions):
            continue
        number = next((n for n in sorted(overlapped) if not id or sessions[n][0] == id), len(sessions))
        if number == len(sessions):
            sessions.append((id, []))
        owner.update(dict.fromkeys(known, number))
        begins = next((str(key[1]) for key in known if isinstance(key, tuple)), "")
        sessions[number][1].append((begins, document.part([(at, record) for at, record, _ in fresh])))
    for id, parts in sessions:
        copies = [copy for _, copy in sorted(parts, key=lambda part: part[0])]
        fullest = max(copies, key=lambda copy: copy.size)
        fullest.hints = fullest.hints | {"session_id": id}
        if fullest is not copies[0]:  # the session is named and described after it
            copies[0].hints = copies[0].hints | {"fullest_copy": fullest}
        yield copies


def _key(record: Buffer) -> tuple[str, Stamp] | int | None:
    """None for what is no entry: the header, and broken lines, which the reader reports."""
    try:
        entry = _IDENTITY.decoder.decode(record)
    except ValueError, RecursionError:
        return None
    if entry.type == "session":
        return None
    return (entry.id, entry.timestamp) if entry.id else hash(bytes(record).strip())
