"""LangGraph's SQLite checkpoints, and the table of LangChain's SQL chat history.

Each checkpoint repeats the state, which summaries shorten and delta channels leave out. What the nodes wrote is
whole, but is not kept under `durability="exit"`. So a thread is read from its writes and its last checkpoint.
"""

from collections.abc import Collection, Iterator, Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from msgspec import msgpack

from loopscan.ingest.document import Document, Records
from loopscan.ingest.format import Store
from loopscan.ingest.formats.langchain.messages import FAILED, PAUSED, is_pair, unwrapped_input
from loopscan.model.payloads import Json, canonical, dig, loads, objects, string

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database

_UNKNOWN = {"type": "unknown"}
_SNAPSHOT = 7
_UUID_EPOCH = 12_219_292_800
"""Seconds from 1582 to 1970."""


def _tables(columns: Mapping[str, frozenset[str]]) -> Collection[str]:
    if {"thread_id", "checkpoint_ns", "checkpoint"} <= columns.get("checkpoints", set()):
        return "checkpoints", "writes"
    return ["message_store"] if {"session_id", "message"} <= columns.get("message_store", set()) else []


def _documents(database: Database) -> Iterator[Document]:
    if "checkpoints" not in database.columns:
        histories: dict[Any, list[tuple[int, bytes]]] = {}
        for id, message in database.select("message_store", "session_id message", "ORDER BY rowid"):
            rows = histories.setdefault(id, [])
            rows.append((len(rows) + 1, str(message).encode()))
        yield from (database.document(id, rows.copy) for id, rows in histories.items())
        return
    for (thread,) in list(database.select("checkpoints", "thread_id", "GROUP BY 1")):
        yield database.document(thread, cache(partial(_records, database, thread)))


def _records(database: Database, thread: Any) -> Records:
    """The graph's messages, and then each subgraph's under a name of its own."""
    counted, records = set[str](), list[bytes]()
    for (graph,) in list(
        database.select("checkpoints", "checkpoint_ns", "WHERE thread_id = ? GROUP BY 1 ORDER BY 1", thread)
    ):
        messages = _messages(database, thread, graph)
        usual = {"content": "", "additional_kwargs": {}, "thread_id": f"{thread}/{graph}" if graph else ""}
        records += (canonical(usual | each) for each in (_own_part(messages, counted) if graph else messages))
        counted.update(_keys(messages))
    return list(enumerate(records, 1))


def _own_part(messages: list[Json], counted: set[str]) -> list[Json]:
    """A subgraph is given its parent's messages, and hands back all its own or only the last."""
    is_new = [bool(key) and key not in counted for key in _keys(messages)]
    first = next((place for place, each in enumerate(messages) if each["type"] == "ai" and is_new[place]), None)
    if first is None:
        return []
    prompt = [each | {"id": None} for each in messages[:first] if each["type"] == "human"][-1:]
    unbilled = {"id": None, "usage_metadata": None, "response_metadata": None}
    return prompt + [
        each if new else each | unbilled for each, new in zip(messages[first:], is_new[first:], strict=True)
    ]


def _messages(database: Database, *thread: Any) -> list[Json]:
    where, written, seen, reply = "WHERE thread_id = ? AND checkpoint_ns = ?", list[Json](), set[str](), ""
    rest = f"{where} AND channel IN ('messages', '{FAILED}', '{PAUSED}') ORDER BY checkpoint_id, rowid"
    for checkpoint, channel, *stored in database.select("writes", "checkpoint_id channel type value", rest, *thread):
        value = _decoded(*stored)
        batch = (
            _plain(value) if channel == "messages" else [{"type": "system", "content": string(value), channel: True}]
        )
        keys, time = list(_keys(batch, reply)), _time(string(checkpoint))
        known = max((place + 1 for place, key in enumerate(keys) if key and key in seen), default=0)
        # Some nodes write the whole list again.
        written += (
            {"timestamp": time} | each for n, each in enumerate(batch) if n >= known or each["type"] == "remove"
        )
        seen.update(keys)
        reply = next((key for key, each in zip(keys[::-1], batch[::-1], strict=True) if each["type"] == "ai"), reply)
    last = f"{where} ORDER BY checkpoint_id DESC LIMIT 1"
    saved = [_decoded(*stored) for stored in database.select("checkpoints", "type checkpoint", last, *thread)]
    state = _plain(saved if saved == [_UNKNOWN] else dig(next(iter(saved), None), "channel_values", "messages"))
    if any(each["type"] == "ai" and key not in seen for each, key in zip(state, _keys(state), strict=True)):
        return state + [each for each in written[-1:] if FAILED in each or PAUSED in each]
    return written or state


def _keys(messages: list[Json], reply: str = "") -> Iterator[str]:
    """Empty but for replies and results. A result may get its own id only after it has been written."""
    for message in messages:
        if message["type"] == "ai":
            calls = "".join(string(call.get("id")) for call in objects(message.get("tool_calls")))
            yield (reply := string(message.get("id")) or calls)
        else:
            yield f"{reply} {message.get('tool_call_id')}" if message["type"] == "tool" else ""


def _plain(value: Any) -> list[Json]:
    """Messages as `model_dump` has them. A node may write one or a list, also inside an order to overwrite."""
    value = dig(value, "__overwrite__") or dig(value, "value") or value
    entries = value if isinstance(value, list) and not is_pair(value) else [value] if value else []
    return [fields | {"type": kind or "chat"} for kind, fields in map(unwrapped_input, entries)]


def _decoded(encoding: Any, data: Any) -> Any:
    """Pickled or encrypted values are never opened. They become a message that is reported as not understood."""
    try:
        if encoding == "msgpack":
            return msgpack.decode(data, ext_hook=_unpacked)
        if encoding in ("json", "null"):
            return loads(data or "null")
    except ValueError, TypeError, RecursionError:
        pass
    return _UNKNOWN


def _unpacked(code: int, data: memoryview) -> Any:
    """An object is saved as its module, class and fields. Only the fields are wanted, and nothing is imported."""
    value = msgpack.decode(data, ext_hook=_unpacked)
    if code != _SNAPSHOT and isinstance(value, list) and len(value) > 2:
        return value[2]
    return value if code == _SNAPSHOT else _UNKNOWN


def _time(checkpoint: str) -> float | None:
    """A checkpoint's id is a UUID of version 6, which opens with the time."""
    digits = checkpoint.replace("-", "")
    try:
        return int(digits[:12] + digits[13:16], 16) / 1e7 - _UUID_EPOCH if digits[12:13] == "6" else None
    except ValueError:
        return None


STORE = Store(tables=_tables, documents=_documents)
