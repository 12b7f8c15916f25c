"""The fields of a transcript entry that are used. The rest of a line is skipped unparsed."""

from msgspec import Raw, Struct

from loopscan.ingest.document import Shape
from loopscan.model.events import Status
from loopscan.model.payloads import NOTHING, Stamp

_FALSE = len("false")
_STATUSES: dict[str | int | None, Status] = {
    "error": "error",
    "failed": "error",
    "forbidden": "error",
    "timeout": "error",
    "approval-pending": "error",  # the command has not run
    "approval-unavailable": "error",
    "running": "running",
    "blocked": "blocked",
}
_DECLINED = frozenset({"user-denied", "steering", "run-aborted"})
"""Reasons for a `blocked` result that are a person's doing, not a guard's or a hook's."""


class Block[Word: str](Struct, gc=False):
    type: Word | None = None
    text: Raw = NOTHING
    thinking: Raw = NOTHING
    id: str = ""
    name: str = ""
    arguments: Raw = NOTHING
    input: Raw = NOTHING


class _Cost(Struct, gc=False):
    total: float = 0.0


class _Usage(Struct, gc=False, rename="camel"):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write1h: int = 0
    cost: _Cost | None = None


class Details(Struct, gc=False, rename="camel"):
    status: str | int | None = None
    exit_code: int | None = None
    error: Raw = NOTHING
    denied_reason: str | None = None

    def outcome(self, flagged: Status) -> Status:
        if self.denied_reason in _DECLINED:
            return "skipped"
        return _STATUSES.get(self.status) or ("error" if self.exit_code or len(self.error) > _FALSE else flagged)


class _Message(Struct, gc=False, tag_field="role", rename="camel"):
    pass


class User(_Message, tag="user"):
    content: Raw = NOTHING
    provenance: Raw = NOTHING


class Assistant[Word: str](_Message, tag="assistant"):
    content: list[Block[Word]] | str | None = None
    provider: str = ""
    model: str = ""
    usage: _Usage | None = None
    stop_reason: Word | None = None
    error_message: str = ""
    openclaw_abort: Raw = NOTHING
    openclaw_delivery_mirror: Raw = NOTHING


class Result(_Message, tag="toolResult"):
    tool_call_id: str = ""
    tool_name: str = ""
    content: Raw = NOTHING
    details: Details | None = None
    is_error: bool = False


class Custom(_Message, tag="custom"):
    custom_type: str = ""
    details: Raw = NOTHING


class _Typed(_Message, tag="bashExecution"):
    """A command that the person typed, which is no call."""


class Entry[Word: str](Struct, gc=False, rename="camel"):
    type: Word | None = None
    timestamp: Stamp = None
    message: User | Assistant[Word] | Result | Custom | _Typed | None = None
    custom_type: str = ""
    data: Raw = NOTHING


BOOKKEEPING = frozenset(
    """session model_change thinking_level_change custom custom_message branch_summary label session_info reset
    leaf""".split()  # noqa: SIM905
)
SHAPE: Shape[Entry[str]] = Shape(
    Entry, f"{' '.join(BOOKKEEPING)} message compaction text thinking image toolCall stop length toolUse error aborted"
)
