"""Claude Code: project logs with their subagents, and stream-json.

One response is written as one line per content block, each with the whole usage, and results may come between those
lines. Forks and side questions copy history into other files.
"""

from collections.abc import Iterator
from typing import Generic

from msgspec import Raw, Struct, field

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document, Shape, Word
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.claude_code.harness import HARNESS
from loopscan.ingest.locations import folder
from loopscan.model.events import Offer, Session, Status, Stop, Turn, Usage
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import (
    NOTHING,
    Json,
    Stamp,
    amount,
    canonical,
    count,
    dig,
    obj,
    stored,
    string,
    text_of,
    value_of,
)


class _Block(Struct, Generic[Word], gc=False):
    type: Word | None = None
    text: Raw = NOTHING
    thinking: Raw = NOTHING
    id: str = ""
    name: str = ""
    input: Raw = NOTHING
    tool_use_id: str = ""
    content: Raw = NOTHING
    is_error: bool | None = None


class _Usage(Struct, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_input_tokens: int = 0
    cache_creation_input_tokens: int = 0


class _Message(Struct, Generic[Word], gc=False):
    model: str = ""
    id: str = ""
    content: list[_Block[Word]] | str = ""
    stop_reason: Word | None = None
    usage: _Usage | None = None


class _Record(Struct, Generic[Word], gc=False, rename="camel"):
    type: Word | None = None
    subtype: str = ""
    uuid: str = ""
    timestamp: Stamp = None
    session_id: str = ""
    stream_session: str = field(default="", name="session_id")
    agent_id: str = ""
    parent_call: str | None = field(default=None, name="parent_tool_use_id")
    is_sidechain: bool = False
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    error: Raw = NOTHING
    attachment: Raw = NOTHING
    message: _Message[Word] | None = None
    # Only in a stream's first and last record.
    tools: tuple[str, ...] = ()
    errors: Raw = NOTHING
    model_usage: Raw = NOTHING
    terminal_reason: str | None = field(default=None, name="terminal_reason")
    total_cost: float | None = field(default=None, name="total_cost_usd")


_SHAPE: Shape[_Record[str]] = Shape(
    _Record,
    """user assistant system summary progress attachment result stream_event rate_limit_event file-history-snapshot
    queue-operation last-prompt ai-title custom-title permission-mode pr-link text thinking redacted_thinking image
    document tool_use tool_result end_turn stop_sequence max_tokens""",
)
_STOPS: dict[str | None, Stop] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "tools",
    "max_tokens": "length",
}
_PREAMBLE = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "queue-operation": "sessionId",
    "permission-mode": "sessionId",
}
"""Records that may stand before the first message, in any number, each with a field that proves it."""
_NOTICES = frozenset({"system", "result", "attachment"})
_NOT_PROMPTS = ("<local-command-", "<command-name>", "<command-message>", "<bash-")
_RESULT_BUDGETS: dict[str, BudgetKind] = {"error_max_turns": "steps", "error_max_budget_usd": "quota"}


def recognises(record: Json) -> bool:
    return _opens_conversation(record) or _PREAMBLE.get(string(record.get("type"))) in record


def _opens_conversation(record: Json) -> bool:
    kind = record.get("type")
    if kind == "system":
        return record.get("subtype") == "init" and "session_id" in record
    is_message = kind in ("user", "assistant") and "content" in obj(record.get("message"))
    return is_message and ("sessionId" in record or "session_id" in record)


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    seen: set[str] = set()
    conversations: dict[tuple[str, str], _Conversation] = {}
    for document in documents:
        if not _opens_conversation(document.proof):
            document.proof = next(filter(_opens_conversation, document.head(None)), {})
    for document in sorted(documents, key=_reading_order) if len(documents) > 1 else documents:
        seen.update(id for each in conversations.values() for id in each.turns if id)
        _read_records(document, conversations, seen, context)
    for (id, agent), conversation in conversations.items():
        session = conversation.builder.session
        if agent and (parent := conversations.get((id, ""))) and parent.builder.session.total:
            session.total = Usage()  # the parent's total includes its subagents
        if session.runs:
            yield session


def _reading_order(document: Document) -> tuple[bool, bool, bool, int, str]:
    """Originals before forks and replays, project logs before streams, long copies before short ones."""
    first, source = document.proof, document.origin.source
    return "forkedFrom" in first, "agentId" in first, "sessionId" not in first, -document.size, source


class _Conversation:
    __slots__ = ("builder", "offer", "turns")

    def __init__(self, key: tuple[str, str], document: Document, is_stream: bool) -> None:
        session, agent = key
        form = "claude-stream" if is_stream else "claude-code"
        built = Session(f"{session}/{agent}" if agent else session, document.origin.source, form)
        built.provider, built.agent = "anthropic", "subagent" if agent else ""
        built.version = string(document.proof.get("version") or document.proof.get("claude_code_version"))
        self.builder = SessionBuilder(built, document.origin)
        self.turns: dict[str, Turn] = {}
        self.offer: Offer | None = None


def _read_records(
    document: Document, conversations: dict[tuple[str, str], _Conversation], seen: set[str], context: Context
) -> None:
    document.noisy = "session_id" in document.proof
    earlier, conversation, session, agent = frozenset(seen), None, "", ""
    for at, record in document.decoded(_SHAPE):
        message = record.message
        if message is None and record.type not in _NOTICES:
            continue
        own_session = record.session_id or record.stream_session
        own_agent = record.parent_call or record.agent_id or ("sidechain" if record.is_sidechain else "")
        if conversation is None or own_session != session or own_agent != agent:
            if conversation is None and record.uuid:
                context.links.add(record.uuid)
            session, agent = key = own_session, own_agent
            if (conversation := conversations.get(key)) is None:
                conversation = conversations[key] = _Conversation(key, document, document.noisy)
                context.links.add(conversation.builder.session.id)
            conversation.builder.origin = document.origin
        if uuid := record.uuid:
            if uuid in seen:
                continue
            seen.add(uuid)
        if message is None:
            _read_notice(record, at, conversation)
        elif record.type == "assistant":
            if message.id not in earlier:
                if not conversation.turns and message.id:
                    context.links.add(message.id)
                _read_response(record, message, at, conversation)
        elif record.type == "user":
            _read_user(record, message, at, conversation.builder)


def _read_response(record: _Record[str], message: _Message[str], at: int, conversation: _Conversation) -> None:
    builder, blocks = conversation.builder, message.content
    if isinstance(blocks, str):
        blocks = [_Block("text", Raw(canonical(blocks)))]
    if message.model == "<synthetic>" or record.is_api_error_message:
        _read_failure(record, blocks, at, builder)
        return
    turn = conversation.turns.get(message.id)
    if turn is None or not message.id:
        turn = Turn(builder.origin, at, record.timestamp, message.model, offer=conversation.offer)
        conversation.turns[message.id] = builder.turn(turn)
    if message.stop_reason is not None:
        turn.stop = _STOPS.get(message.stop_reason)
    used = message.usage
    if used is not None and (turn.usage is None or used.output_tokens > turn.usage.output):
        read, written = used.cache_read_input_tokens, used.cache_creation_input_tokens
        turn.usage = Usage(used.input_tokens + read + written, used.output_tokens, read, written)
    for block in blocks:
        if block.type == "tool_use":
            builder.call(turn, at, block.name, block.id, block.input)
        elif block.type == "text":
            turn.say(block.text)
        elif block.type == "thinking":
            turn.thinking = block.thinking


def _read_failure(record: _Record[str], blocks: list[_Block[str]], at: int, builder: SessionBuilder) -> None:
    """A message that the harness made up, which matters only if it stands for an error."""
    if record.is_api_error_message or record.error:
        text = " ".join(text_of(block.text) for block in blocks)
        error = text if HARNESS.budget_in(text[:600]) else f"{text_of(record.error)} {text}".strip()
        builder.turn(Turn(builder.origin, at, record.timestamp, stop="error", error=error))


def _read_user(record: _Record[str], message: _Message[str], at: int, builder: SessionBuilder) -> None:
    content = message.content
    if not isinstance(content, str):
        answered = False
        for block in content:
            if block.type == "tool_result":
                answered = True
                status: Status = "error" if block.is_error else "ok"
                builder.result(at, record.timestamp, block.tool_use_id, "", block.content, status)
        if answered:
            return
        content = "\n".join(text_of(block.text) for block in content)
    if content.startswith("[Request interrupted"):
        builder.marker(at, record.timestamp, "abort", content)
    elif record.is_meta and content.startswith("Output token limit hit"):
        builder.marker(at, record.timestamp, "budget", content, "output-tokens")
    elif record.parent_call or record.is_meta or content.startswith(_NOT_PROMPTS):
        # A slash command, or a skill's text in mid-run.
        if not builder.session.runs or (builder.last_turn and not builder.last_turn.calls):
            builder.prompt(at, record.timestamp, content)
    elif not record.is_compact_summary:
        builder.prompt(at, record.timestamp, content)


def _read_notice(record: _Record[str], at: int, conversation: _Conversation) -> None:
    builder, time = conversation.builder, record.timestamp
    if record.subtype in ("compact_boundary", "microcompact_boundary"):
        builder.marker(at, time, "compaction")
    elif b"max_turns_reached" in stored(record.attachment, slice(200)):
        builder.marker(at, time, "budget", "max_turns_reached", "steps")
    elif record.subtype == "init":
        conversation.offer = Offer(frozenset(record.tools), False, True)
        builder.prompt(at, time, NOTHING)
    elif record.type == "result":
        _read_result(record, at, builder)


def _read_result(result: _Record[str], at: int, builder: SessionBuilder) -> None:
    if budget := _RESULT_BUDGETS.get(result.subtype) or HARNESS.budget_in(result.terminal_reason or ""):
        builder.marker(at, None, "budget", result.errors or result.subtype, budget)
    # Streamed lines keep the output count from the start of each response; only this total has the real one.
    models = list(obj(value_of(result.model_usage)).values())
    fresh, output, read, written = (
        sum(count(dig(model, name)) for model in models)
        for name in ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    )
    if output:
        builder.session.total = Usage(fresh + read + written, output, read, written, amount(result.total_cost))


FORMAT = Format(
    id="claude-code",
    label="Claude Code",
    recognises=recognises,
    reader=at_once(read),
    harness=HARNESS,
    variants={"claude-stream": "Claude Code"},
    locations=lambda: {folder("CLAUDE_CONFIG_DIR", ".claude"): ("projects",)},
)
