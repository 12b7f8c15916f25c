"""Each release of a harness adds record types. Most are bookkeeping; any that look like a turn or a call are not."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cache

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.document import Document, first_object
from loopscan.ingest.joined import format_of
from loopscan.model.events import Session
from loopscan.model.payloads import Json, canonical

# Text that only quotes these has its quotation marks escaped, and does not match.
_TURN_OR_CALL = (
    rb'(?i)"role":\s?"(?:assistant|model|tool)'
    rb'|"(?:type|kind)":\s?"[\w.-]{0,40}(?:tool|function)[_.-]?(?:call|use|result)'
    rb'|"(?:tool_?calls|(?:tool_?)?call_?id|arguments)":'
)
_CALL_ID = rb'(?i)(?:"(?:(?:tool_?)?call|tool_?use)_?id"|"type":\s?"tool_?(?:use|call)",\s?"id"):\s?"([^"]{0,200})"'
_RANDOM_ID = r"[\w|-]{20,}"
_NEARBY_CALLS = 50
_CAUSE = "a record of an unknown kind holds a turn or a call"
_CALL_BLOCK = "(?i)tool|call|function"


def account_for(document: Document, positions: list[int], sessions: Iterable[Session] = ()) -> None:
    """Report those of the records that the reader could make nothing of which may hold a turn or a call.

    A record that only repeats calls of these sessions, as a progress notice or a copy of a request does, is none.
    """
    unknown, answered = set(positions), cache(lambda: _answered_ids(sessions))
    for at, record in document.records():
        if at not in unknown:
            continue
        if re.search(_TURN_OR_CALL, record):
            ids = re.findall(_CALL_ID, record)
            is_echo = ids and answered().issuperset(map(bytes, ids))
            if not is_echo:
                document.unread(at, _CAUSE)
        elif _is_foreign(first_object(record), document):
            document.unread(at, _CAUSE)


def account_for_block(document: Document, at: int, kind: str | None, has_call_fields: bool) -> None:
    if has_call_fields or re.search(_CALL_BLOCK, kind or ""):
        document.unread(at, "a message holds a block of an unknown kind that looks like a call or a result")


def account_for_value(document: Document, at: int, value: object) -> None:
    """The same as `account_for`, for a record or part of one that is already parsed."""
    if re.search(_TURN_OR_CALL, canonical(value)):
        document.unread(at, _CAUSE)


def account_for_arguments(builder: SessionBuilder) -> None:
    """For the latest call, which lacks its arguments. With another such call to its tool, a repeat could be hidden."""
    *earlier, call = builder.session.calls[-_NEARBY_CALLS:]
    if call.status != "skipped" and any(other.name == call.name and not other.arguments for other in earlier):
        builder.unread(call.at, "a call whose arguments are missing or under an unknown key")


def _answered_ids(sessions: Iterable[Session]) -> set[bytes]:
    """Of the calls that were read whole. An id that is short or used twice may name another call too."""
    uses = Counter(call.id for session in sessions for call in session.calls if call.status != "unanswered")
    return {id.encode() for id, count in uses.items() if count == 1 and re.fullmatch(_RANDOM_ID, id)}


def _is_foreign(record: Json, document: Document) -> bool:
    """As when logs of two harnesses were joined."""
    format = format_of(record) if record else None
    return format is not None and not format.is_general and format is not format_of(document.proof)
