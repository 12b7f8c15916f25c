"""Sorts out OpenClaw's backups, checkpoints, forks and cold storage, so that each entry is read once.

One session id can name different files, and a fork repeats its parent's entries under a new id. So files are copies
of each other only as far as they share entries.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from msgspec import Struct
from msgspec.json import Decoder

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.model.payloads import Buffer, Stamp, dig, string


class _Identity(Struct, gc=False):
    type: str = ""
    id: str | None = None
    timestamp: Stamp = None
    kind: str = ""


_identity = Decoder(_Identity).decode
_PREAMBLE = 8


def sessions_among(documents: list[Document], context: Context) -> Iterable[tuple[str, list[Document]]]:
    """Each session's id, and its entries in order."""
    if len(documents) == 1:
        return [(_opening(documents[0], context)[0], documents)]
    families = _families([(*_opening(document, context), document) for document in documents])
    return chain.from_iterable(
        _without_repeats(family) if len(family) > 1 else [(family[0][0], [family[0][3]])] for family in families
    )


Opening = tuple[str, str, str, Document]


def _opening(document: Document, context: Context) -> tuple[str, str, str]:
    """The session id, when the session began, and the identity of its first entry."""
    id, began, first = string(document.hints.get("session_id")), "", ""
    for _, record in islice(document.records(), _PREAMBLE):
        try:
            entry = _identity(record)
        except (ValueError, RecursionError):
            continue
        if entry.kind and not entry.type and not document.hints.get("unwrapped"):
            _unwrap_cold_storage(document)
            return _opening(document, context)
        if entry.type == "session":
            id, began = entry.id or id, str(entry.timestamp)
        else:
            first = f"{entry.id}@{entry.timestamp}" if entry.id else ""
            break
    if id:
        context.links.add(f"{id}@{began}")
    if first:
        context.links.add(first)
    return id, began, first


def _unwrap_cold_storage(document: Document) -> None:
    rows = [
        (at, dig(record, "row", "event_json")) for at, record in document.objects() if record.get("kind") == "event"
    ]
    records: list[tuple[int, Buffer]] = [(at, string(row).encode()) for at, row in rows]
    document.records, document.blocks = records.copy, None
    document.hints["unwrapped"] = True


def _families(openings: list[Opening]) -> list[list[Opening]]:
    """Documents that share an id or a first entry. Parents come before forks, and long copies before short ones."""
    families: list[list[Opening]] = []
    family_of: dict[str, list[Opening]] = {}
    for opening in sorted(
        openings, key=lambda o: (o[1] or "~", -o[3].size, len(o[3].origin.source), o[3].origin.source)
    ):
        id, _, first, document = opening
        keys = [id or document.origin.source.partition(".jsonl")[0], first]
        family = next((family_of[key] for key in keys if key in family_of), None)
        if family is None:
            families.append(family := [])
        family.append(opening)
        family_of.update((key, family) for key in keys if key)
    return families


def _without_repeats(family: list[Opening]) -> Iterator[tuple[str, list[Document]]]:
    owner: dict[object, int] = {}
    sessions: list[tuple[str, list[tuple[str, Document]]]] = []
    for id, _, _, document in family:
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
        yield id, [copy for _, copy in sorted(parts, key=lambda part: part[0])]


def _key(record: Buffer) -> tuple[str, Stamp] | int | None:
    """None for what is no entry: the header, and broken lines, which the reader reports."""
    try:
        entry = _identity(record)
    except (ValueError, RecursionError):
        return None
    if entry.type == "session":
        return None
    return (entry.id, entry.timestamp) if entry.id else hash(bytes(record).strip())
