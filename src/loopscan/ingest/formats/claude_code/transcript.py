"""Claude Code: project logs with their subagents, and stream-json.

Forks and side questions copy history into other files, and a compaction may write it again into the same one.
"""

from collections.abc import Iterable, Iterator

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.claude_code.conversation import Conversation
from loopscan.ingest.formats.claude_code.harness import HARNESS
from loopscan.ingest.formats.claude_code.records import BOOKKEEPING, NOTICES, SHAPE, Message, Record
from loopscan.ingest.formats.claude_code.side_requests import LAYOUT, SIDE_REQUESTS, compactions_of
from loopscan.ingest.formats.totals import add_to_turns, share_out
from loopscan.ingest.formats.unknown import account_for
from loopscan.ingest.locations import folder
from loopscan.model.events import Session, Turn
from loopscan.model.payloads import Json, obj, string

_PREAMBLE = {
    "summary": "leafUuid",
    "file-history-snapshot": "snapshot",
    "queue-operation": "sessionId",
    "permission-mode": "sessionId",
}
"""Records that may stand before the first message, in any number, each with a field that proves it."""
_RANDOM_ID = 20
"""Proxies and local servers count their responses from one, so a shorter id is unique only within its session."""


def _recognises(record: Json) -> bool:
    return _opens_conversation(record) or _PREAMBLE.get(string(record.get("type"))) in record


def _opens_conversation(record: Json) -> bool:
    kind = record.get("type")
    if kind == "system":
        return record.get("subtype") == "init" and "session_id" in record
    is_message = kind in ("user", "assistant") and "content" in obj(record.get("message"))
    return is_message and ("sessionId" in record or "session_id" in record)


def _in_reading_order(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    return [sorted(documents, key=_reading_order) if len(documents) > 1 else documents]


def _reading_order(document: Document) -> tuple[bool, bool, bool, str, int, str]:
    """Originals before forks and replays, project logs before streams, long copies before short ones."""
    first: Json = {}
    began = ""  # a fork need not name its original, but its own prompt is queued above the history that it copies
    for record in document.head(None):
        began = began or (string(record.get("timestamp")) if record.get("type") != "call-started" else "")
        if _opens_conversation(record):
            first = record
            break
    kind = "forkedFrom" in first, "agentId" in first, "sessionId" not in first
    return *kind, began, -document.size, document.origin.source


class _Reader:
    def __init__(self, context: Context) -> None:
        self._context, self._links = context, context.links
        self._conversations: dict[tuple[str, str], Conversation] = {}
        self._records: set[str] = set()
        self._responses: dict[str, tuple[Conversation, Turn]] = {}
        self._replayed_calls: set[str] = set()

    def sessions(self) -> Iterator[Session]:
        subagents: dict[str, list[Session]] = {}
        for (id, agent), conversation in self._conversations.items():
            if agent:
                subagents.setdefault(id, []).append(conversation.builder.session)
        for (id, agent), conversation in self._conversations.items():
            if conversation.total and not agent:
                share_out(conversation.total, conversation.builder.session, subagents.get(id, []))
            elif conversation.compactions:
                add_to_turns(conversation.compactions, conversation.builder.session)
        for (_, agent), conversation in self._conversations.items():
            session = conversation.builder.session
            if session.runs and agent != SIDE_REQUESTS:
                yield session

    def feed(self, document: Document) -> None:
        document.noisy = "session_id" in document.proof
        seen, unknown = self._records, []
        conversation, session, agent = None, "", ""
        for at, record in document.decoded(SHAPE):
            kind, message = record.type, record.message
            if kind in NOTICES:
                message = None
            elif message is None or message.content is None or (kind != "assistant" and kind != "user"):
                if kind not in BOOKKEEPING:
                    unknown.append(at)
                continue
            own_session = record.session_id or record.stream_session
            own_agent = record.parent_call or record.agent_id or ("sidechain" if record.is_sidechain else "")
            if conversation is None or own_session != session or own_agent != agent:
                session, agent = own_session, own_agent
                conversation = self._conversation(session, agent, record, document)
            if uuid := record.uuid:
                uuid = uuid if len(uuid) >= _RANDOM_ID else session + uuid
                if uuid in seen:
                    continue
                seen.add(uuid)
            if message is None:
                conversation.notice(record, at)
            elif kind == "assistant":
                self._response(conversation, record, message, at, document)
            elif not (self._replayed_calls and self._is_replayed(message, conversation)):
                conversation.user(record, message, at, document)
        if unknown:
            account_for(document, unknown, self.sessions())

    def _conversation(self, id: str, agent: str, first: Record[str], document: Document) -> Conversation:
        if (conversation := self._conversations.get((id, agent))) is None:
            format = "claude-code" if first.session_id or not id else "claude-stream"
            session = Session(f"{id}/{agent}" if agent else id, document.origin.source, format)
            session.provider, session.agent = "anthropic", "subagent" if agent else ""
            parent = self._conversations.get((id, ""))
            session.version = (
                first.version or first.stream_version or (parent.builder.session.version if parent else "")
            )
            conversation = self._conversations[id, agent] = Conversation(session, document)
            if not agent and id and id in document.origin.source:
                conversation.compactions = compactions_of(document, self._context)
            self._links.add(session.id)
            if len(first.uuid) >= _RANDOM_ID:
                self._links.add(first.uuid)
        conversation.builder.origin = document.origin
        document.noisy |= not first.session_id  # a stream is captured from a terminal
        return conversation

    def _response(
        self, conversation: Conversation, record: Record[str], message: Message[str], at: int, document: Document
    ) -> None:
        id = message.id if len(message.id) >= _RANDOM_ID else (record.session_id or record.stream_session) + message.id
        owner, turn = self._responses.get(id, (conversation, None))
        if turn is not None and (owner is not conversation or turn.origin.source != document.origin.source):
            if isinstance(message.content, list):
                self._replayed_calls.update(block.id for block in message.content if block.id)
        elif message.model == "<synthetic>" or record.is_api_error_message:
            conversation.failure(record, message, at)
        else:
            if turn is None:
                turn = conversation.begin_turn(record, message, at)
                if message.id:
                    self._responses[id] = conversation, turn
                    if len(conversation.builder.session.turns) == 1:
                        self._links.add(id)
            conversation.response(turn, message, at, document)

    def _is_replayed(self, message: Message[str], conversation: Conversation) -> bool:
        """Whether this is the result of a call that was read elsewhere."""
        id = message.content[0].tool_use_id if isinstance(message.content, list) and message.content else ""
        return id in self._replayed_calls and not conversation.builder.is_waiting(id)


FORMAT = Format(
    id="claude-code",
    label="Claude Code",
    recognises=_recognises,
    reader=_Reader,
    groups=_in_reading_order,
    appends=True,
    reports_foreign=True,
    layout=LAYOUT,
    harness=HARNESS,
    variants={"claude-stream": "Claude Code"},
    locations=lambda: {folder("CLAUDE_CONFIG_DIR", ".claude"): ("projects",)},
)
