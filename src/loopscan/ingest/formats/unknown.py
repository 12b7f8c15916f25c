"""Each release of a harness adds record types. Most are bookkeeping; any that look like a turn or a call are not."""

import re

from loopscan.ingest.document import Document
from loopscan.model.payloads import canonical

# Text that only quotes these has its quotation marks escaped, and does not match.
_TURN_OR_CALL = (
    rb'(?i)"role":\s?"(?:assistant|model|tool)'
    rb'|"(?:type|kind)":\s?"[\w.-]{0,40}(?:tool|function)[_.-]?(?:call|use|result)'
    rb'|"(?:tool_?calls|(?:tool_?)?call_?id|arguments)":'
)
NO_ARGUMENTS = "a call whose arguments are missing or under an unknown key"
_CAUSE = "a record of an unknown kind holds a turn or a call"
_CALL_BLOCK = "(?i)tool|call|function"


def account_for(document: Document, positions: list[int]) -> None:
    """Report those of the records that the reader could make nothing of which may hold a turn or a call."""
    unknown = set(positions)
    for at, record in document.records():
        if at in unknown and re.search(_TURN_OR_CALL, record):
            document.unread(at, _CAUSE)


def account_for_block(document: Document, at: int, kind: str | None, has_call_fields: bool) -> None:
    if has_call_fields or re.search(_CALL_BLOCK, kind or ""):
        document.unread(at, "a message holds a block of an unknown kind that looks like a call or a result")


def account_for_value(document: Document, at: int, value: object) -> None:
    """The same as `account_for`, for a record or part of one that is already parsed."""
    if re.search(_TURN_OR_CALL, canonical(value)):
        document.unread(at, _CAUSE)
