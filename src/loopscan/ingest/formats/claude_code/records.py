"""The fields of a Claude Code record that are used. The rest of a line is skipped unparsed."""

from msgspec import Raw, Struct, field

from loopscan.ingest.document import Shape
from loopscan.model.events import Usage
from loopscan.model.payloads import NOTHING, Stamp, count, dig, value_of


class Block[Word: str](Struct, gc=False):
    type: Word | None = None
    text: Raw = NOTHING
    thinking: Raw = NOTHING
    id: str = ""
    name: str = ""
    input: Raw = NOTHING
    tool_use_id: str = ""
    content: Raw = NOTHING
    is_error: bool | None = None


class _CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int = 0


class Tokens(Struct, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0
    cache_creation: _CacheWrites | None = None
    iterations: tuple[Raw, ...] | None = None

    def usage(self) -> Usage:
        if self.iterations and len(self.iterations) > 1:  # the counters beside them leave out an advisor's tokens
            return summed([value_of(iteration) for iteration in self.iterations])
        read, written = self.cache_read_input_tokens, self.cache_creation_input_tokens
        hour = self.cache_creation.ephemeral_1h_input_tokens if self.cache_creation else 0
        return Usage(self.input_tokens + read + written, self.output_tokens, read, written, 0.0, hour)


def summed(each: list[object]) -> Usage:
    fresh, output, read, written = (
        sum(count(dig(one, f"{name}_tokens")) for one in each)
        for name in ("input", "output", "cache_read_input", "cache_creation_input")
    )
    hour = sum(count(dig(one, "cache_creation", "ephemeral_1h_input_tokens")) for one in each)
    return Usage(fresh + read + written, output, read, written, 0.0, hour)


class Message[Word: str](Struct, gc=False):
    model: str = ""
    id: str = ""
    content: list[Block[Word]] | str | None = None
    stop_reason: Word | None = None
    usage: Tokens | None = None


class Record[Word: str](Struct, gc=False, rename="camel"):
    type: Word | None = None
    subtype: str = ""
    uuid: str = ""
    timestamp: Stamp = None
    version: str = ""
    session_id: str = ""
    stream_session: str = field(default="", name="session_id")
    agent_id: str = ""
    parent_call: str | None = field(default=None, name="parent_tool_use_id")
    is_sidechain: bool = False
    is_meta: bool = False
    is_synthetic: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    api_error_status: int | None = None
    error: Raw = NOTHING
    origin: Raw = NOTHING
    attachment: Raw = NOTHING
    message: Message[Word] | None = None
    # Only in a stream's first and last record.
    stream_version: str = field(default="", name="claude_code_version")
    tools: tuple[str, ...] = ()
    errors: Raw = NOTHING
    model_usage: Raw = NOTHING
    terminal_reason: str | None = field(default=None, name="terminal_reason")
    total_cost: float | None = field(default=None, name="total_cost_usd")


NOTICES = frozenset({"system", "result", "attachment"})
BOOKKEEPING = frozenset(
    """summary progress stream_event rate_limit_event tool_progress tool_use_summary control_request control_response
    file-history-snapshot queue-operation last-prompt ai-title custom-title agent-name permission-mode mode pr-link
    worktree-state cost-state tools-used atis-latch api-request api-request-route api-request-shape
    api-request-blob call-started""".split()  # noqa: SIM905
)
"""Some of these repeat turns and calls that other records hold."""
SHAPE: Shape[Record[str]] = Shape(
    Record,
    f"""{" ".join(NOTICES | BOOKKEEPING)} user assistant text thinking redacted_thinking image document tool_use
    tool_result end_turn stop_sequence max_tokens""",
)
