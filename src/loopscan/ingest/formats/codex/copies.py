"""Sorts out the files of one Codex thread. Sharing its id does not make them copies: their records must agree."""

from collections.abc import Iterable

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.model.payloads import obj, string


def captures(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    """A resumed thread prints only its new turns, so two captures of one thread need not be copies."""
    kept: dict[str, list[Document]] = {}
    for document in sorted(documents, key=lambda document: -document.size):
        others = kept.setdefault(string(document.proof.get("thread_id")) or document.origin.source, [])
        if not any(_is_start_of(document, longer) for longer in others):
            others.append(document)
    return [sorted(group, key=lambda document: document.origin.source) for group in kept.values()]


def families(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    """Each thread with its forks, parents first, and without the files that only repeat the start of another."""
    if len(documents) == 1:
        return [documents]
    found: list[list[Document]] = []
    family_of: dict[str, list[Document]] = {}
    with_id: dict[str, list[Document]] = {}
    for document in sorted(documents, key=lambda d: (_meta(d, "timestamp"), -d.size, d.origin.source)):
        id, parent = _meta(document, "id"), _meta(document, "forked_from_id")
        if not any(_is_start_of(document, longer) for longer in with_id.setdefault(id, [])):
            if id:
                with_id[id].append(document)
            if (family := family_of.get(id) or family_of.get(parent)) is None:
                found.append(family := [])
            family.append(document)
            family_of.update((key, family) for key in (id, parent) if key)
    return found


def _meta(document: Document, field: str) -> str:
    return string(obj(document.proof.get("payload")).get(field))


def _is_start_of(document: Document, longer: Document) -> bool:
    return all(one == other for one, other in zip(document.head(None), longer.head(None), strict=False))
