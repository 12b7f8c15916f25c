"""Recognises an exchange that was seen before: in a copy of the file, or as a background response that was polled."""

from xxhash import xxh3_64_hexdigest

from loopscan.ingest.formats.api.items import Reply
from loopscan.ingest.formats.api.thread import Step


class Copies:
    def __init__(self) -> None:
        self._seen: dict[tuple[str, int], Step] = {}

    def is_copy(self, step: Step, asked: int, last_anchor: int) -> bool:
        """If it is, the step that was seen first takes the newer state of the response."""
        reply, name = step.reply, _name_of(step, last_anchor)
        if not name:
            return False
        known = self._seen.get((name, asked)) or (self._seen.get((name, -1)) if not step.history else None)
        # Within one file, an equal response with no id is a rerun.
        is_rerun = known is not None and reply is not None and not _has_id(reply) and known.origin == step.origin
        if known is None or is_rerun or not _could_be_same(known.reply, reply, step.envelope.whole):
            self._seen[name, asked] = self._seen[name, -1] = step
            return False
        if reply is not None and (reply.items or reply.stop):
            known.reply = reply
        return True


def _has_id(reply: Reply) -> bool:
    return bool(reply.id) and not reply.error


def _name_of(step: Step, last_anchor: int) -> str:
    """Empty if nothing could tell a copy from a rerun."""
    reply, envelope = step.reply, step.envelope
    if reply is not None and _has_id(reply):
        return f"{reply.id}{step.asked if isinstance(step.asked, str) else ''}"
    if reply is not None:
        ids = "".join([item.id for item in reply.items])
        return (
            f"{ids}{envelope.time}{reply.time}{reply.usage}"
            if ids or envelope.time or reply.time or step.history
            else ""
        )
    ids = "".join([item.id for item in step.history])
    if envelope.whole and not ids:
        return ""
    ending = [item.content for item in step.history[last_anchor:]]
    return xxh3_64_hexdigest(f"{envelope.id}{ids}{len(step.history)}{ending}".encode())


def _could_be_same(known: Reply | None, again: Reply | None, is_whole: bool) -> bool:
    """Some servers give every response one id, so a finished response must also have the same content."""
    if known is None or again is None:
        return True
    if _has_id(known) and known.stop is None and not is_whole and len(known.items) <= len(again.items):
        return True
    return known.time == again.time and known.items == again.items and known.usage == again.usage
