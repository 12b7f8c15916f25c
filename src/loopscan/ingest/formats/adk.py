"""Google ADK sessions: saved files, lists of events, evaluation results and the SQLite stores.

Events hold Gemini's contents. Keys are in camelCase or snake_case, and streaming repeats a reply in partial events.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from loopscan.ingest.containers.blobs import as_bytes
from loopscan.ingest.document import Document, Records
from loopscan.ingest.format import Format, Store, at_once
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.gemini.parts import either, read_content, read_stop, read_usage
from loopscan.ingest.formats.saved_messages import Dialect, Message
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, canonical, count, obj, parsed, stamp_of, string

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database

HARNESS = Harness(
    final_tools=frozenset({"exit_loop", "set_model_response"}),
    texts={
        "unknown-tool": (r"Invoking `([^`(]{0,120})\(\)` failed as no tool with that name",),
        "failure": (r"Invoking `[^`]{0,120}` failed",),
        "invalid-arguments": (r"mandatory input parameters are not present",),
        "not-run": (r"This tool call is rejected",),
        "approval-pending": (r"This tool call requires confirmation",),
        "steps": (r"Max number of llm calls limit",),
    },
    remedies={
        "cap": "Lower max_llm_calls in RunConfig (500 by default), and give each LoopAgent a max_iterations.",
        "steps": "Raise max_llm_calls in RunConfig if the steps were useful.",
        "output-tokens": "Raise max_output_tokens in the agent's generate_content_config; thoughts count against it.",
        "context": "Set events_compaction_config on the App, or keep large results in artifacts.",
        "rate-limit": "Give the Gemini model retry_options, or ask for a higher quota.",
    },
)

_OWN_CALLS = ("adk_request_credential", "adk_request_confirmation")
"""ADK writes these in the model's name, to ask the client for something."""
_COLUMNS = "id invocation_id author branch timestamp content usage_metadata partial error_code error_message"


def _is_event(value: Json) -> bool:
    return "author" in value and ("invocation_id" in value or "invocationId" in value)


def _read_event(value: Any) -> Message:
    event = obj(value)
    if "author" not in event:
        return Message([Item("unread", "an event in a form that is not known")])
    time = stamp_of(event.get("timestamp"))
    id = f"{event['id']}@{time}" if event.get("id") else ""  # early ids have only eight letters
    return Message([] if event.get("partial") else _items(event), id, time, branch=string(event.get("branch")))


def _items(event: Json) -> list[Item]:
    content, actions = obj(event.get("content")), obj(event.get("actions"))
    if content.keys() - {"role", "parts"} or (not content and any("parts" in obj(each) for each in event.values())):
        return [Item("unread", "an event whose content is in a form that is not known")]
    role = content.get("role") or ("user" if event["author"] == "user" else "model")
    items = read_content(content | {"role": role}) if content else []
    is_own = any(item.name in _OWN_CALLS for item in items)
    if is_own or any(item.kind == "result" for item in items):
        items = [item for item in items if item.name not in _OWN_CALLS and (item.kind != "text" or item.content)]
    code = string(either(event, "errorCode", "error_code"))
    error, is_cut = string(either(event, "errorMessage", "error_message")), code.endswith("MAX_TOKENS")
    if is_cut:
        items = items or [Item("text", opens_turn=True)]
    elif (code or error) and not code.endswith("STOP"):
        items = [*(items if len(items) > 1 else ()), Item("failure", f"{code} {error}".strip())]
    if items and items[0].kind in ("text", "failure"):
        said = items[0]
        said.model = string(either(event, "modelVersion", "model_version"))
        said.usage = read_usage(obj(either(event, "usageMetadata", "usage_metadata")))
        if said.usage:
            said.usage.cache_write = count(either(event, "cacheCreationTokenCount", "cache_creation_token_count"))
        if is_cut or read_stop(either(event, "finishReason", "finish_reason")) == "length":
            said.stop = "length"
    if actions.get("compaction"):
        items.append(Item("compaction"))
    # The run ends by design: a tool's result is the answer, or the client has to act.
    is_handed_over = either(actions, "skipSummarization", "skip_summarization") or actions.get("escalate")
    if is_handed_over or either(event, "longRunningToolIds", "long_running_tool_ids"):
        items.append(Item("delivery"))
    return items


def _tables(columns: Mapping[str, frozenset[str]]) -> Collection[str]:
    return ["events"] if {"app_name", "user_id", "session_id", "invocation_id"} <= columns.get("events", set()) else []


def _documents(database: Database) -> Iterator[Document]:
    sessions = list(database.select("events", "app_name user_id session_id", "GROUP BY 1, 2, 3"))
    for session in sessions:
        yield database.document(session[2], partial(_records, database, session))


def _records(database: Database, session: tuple[Any, ...]) -> Records:
    """The first schema has a column for each field. Its `actions` is a pickle, which is never opened."""
    where = "WHERE app_name = ? AND user_id = ? AND session_id = ? ORDER BY timestamp, rowid"
    for at, (data, *cells) in enumerate(database.select("events", f"event_data {_COLUMNS}", where, *session), 1):
        if data is None:
            fields = zip(_COLUMNS.split(), cells, strict=True)
            data = canonical({name: parsed(cell) for name, cell in fields})
        yield at, as_bytes(data)


_DIALECT = Dialect(format="adk", is_message=_is_event, read_message=_read_event, keys=("events",))

FORMAT = Format(
    id="adk",
    label="Google ADK",
    recognises=_DIALECT.recognises,
    reader=at_once(_DIALECT.read),
    store=Store(tables=_tables, documents=_documents),
    harness=HARNESS,
)
