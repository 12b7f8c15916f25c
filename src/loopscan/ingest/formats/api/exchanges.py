"""Collects a unit's API records into exchanges: one request with its response, either of which may be missing."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api import chat, envelopes, responses, streams
from loopscan.ingest.formats.api.envelope import Envelope
from loopscan.ingest.formats.api.harness import HARNESS
from loopscan.ingest.formats.api.shapes import is_message, may_hold_turn, message_in
from loopscan.ingest.formats.api.threads import Exchange, Threads
from loopscan.ingest.formats.api.wrappers import is_step, messages_in, steps_as_messages
from loopscan.ingest.moving_sdk_store import STORE
from loopscan.model.events import Session
from loopscan.model.payloads import Json, obj, objects, string

_HALF_IN_NAME = re.compile(r"request|response|req\b|resp?\b|[-_.]?stream(?:ing)?|\.\w+$")


def recognises(record: Json) -> bool:
    if message := message_in(record):
        # Many logs open with a line of type "user" or "system". Only the model's lines set such a log apart.
        is_plain = message is record and not ("role" not in record and ("type" in record or "event" in record))
        return is_plain or chat.role_of(message) in ("", "assistant", "call")
    return streams.is_event(record) or is_step(record) or not all(map(_is_empty, envelopes.envelopes_in(record)))


def _is_empty(envelope: Envelope) -> bool:
    return not (envelope.request or envelope.response or envelope.unread)


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    threads, singles = Threads(context.links), []
    halves: dict[str, Exchange] = {}
    for document in sorted(documents, key=lambda document: (-document.size, document.origin.source)):
        # A file of many exchanges is threaded as it is read, so that its resent history is never all in memory.
        exchanges = _exchanges(document)
        held, several = next(exchanges, None), False
        for exchange in exchanges:
            several = True
            if held and not _join_batch_line(held, halves, context):
                threads.add(held)
            held = exchange
        if held and not _join_batch_line(held, halves, context):
            if several:
                threads.add(held)
            else:
                singles.append(held)
    for exchange in sorted(_join_siblings(singles, context), key=Exchange.depth):
        threads.add(exchange, alone=True)
    for exchange in halves.values():
        threads.add(exchange)
    by_source = {document.origin.source: document for document in documents}
    for session in threads.sessions(lambda origin, at, cause: by_source[origin.source].unread(at, cause)):
        _report_hidden_calls(session, by_source[session.source])
        yield session


def _join_batch_line(exchange: Exchange, halves: dict[str, Exchange], context: Context) -> bool:
    envelope = exchange.envelope
    if not envelope.pair:
        return False
    key = f"{os.path.dirname(exchange.origin.source)}/{envelope.pair}"
    context.links.add(key.rpartition(":")[0])
    other = halves.setdefault(key, exchange)
    if other is not exchange and not _join(other, exchange):  # another batch that uses the same ids
        halves[f"{key}@{exchange.origin.source}:{exchange.at}"] = exchange
    return True


def _join(kept: Exchange, other: Exchange) -> bool:
    first, second = kept.envelope, other.envelope
    if (first.request and second.request) or (first.response and second.response):
        return False
    first.request, first.response = first.request or second.request, first.response or second.response
    if second.response:
        kept.origin, kept.at = other.origin, other.at
    return True


def _join_siblings(singles: list[Exchange], context: Context) -> list[Exchange]:
    """Pairs such as `3-request.json` and `3-response.json`."""
    joined: list[Exchange] = []
    by_name: dict[str, Exchange] = {}
    for exchange in sorted(singles, key=lambda exchange: exchange.origin.source):
        folder, name = os.path.split(exchange.origin.source)
        key = f"{folder}/{_HALF_IN_NAME.sub('', name)}"
        if not (exchange.envelope.request and exchange.envelope.response) and "re" in name:
            context.links.add(key)
            if key in by_name and _join(by_name[key], exchange):
                continue
            by_name[key] = exchange
        joined.append(exchange)
    return joined


def _exchanges(document: Document) -> Iterator[Exchange]:
    """In file order, with each request joined to a response that follows it."""
    request: Exchange | None = None
    for at, envelope in _envelopes(document):
        if envelope.unread or streams.CUT in envelope.response:
            document.unread(at, envelope.unread or "a stream that breaks off before its response ends")
        if not (envelope.request or envelope.response):
            continue
        exchange = Exchange(envelope, document.origin, at)
        envelope.id = envelope.id or string(document.hints.get("session_id"))
        if request is not None and not envelope.request and not envelope.pair:
            _join(request, exchange)
            exchange = request
        elif request is not None:
            yield request
        request = exchange if not (exchange.envelope.response or envelope.pair or envelope.whole) else None
        if request is None:
            yield exchange
    if request is not None:
        yield request


def _envelopes(document: Document) -> Iterator[tuple[int, Envelope]]:
    loose: list[Json] = []
    places: list[int] = []
    pages: list[Json] = []
    events = streams.Streams()
    begun: list[streams.Stream] = []

    def flush_streams() -> Iterator[tuple[int, Envelope]]:
        yield from ((stream.at, Envelope(response=stream.body())) for stream in begun)
        begun.clear()

    for at, value in document.values():
        if isinstance(value, list) and (messages := messages_in(value, {}) or _prompt(value)):
            yield at, Envelope({"messages": messages})
            continue
        for record in objects(value) if isinstance(value, list) else [obj(value)]:
            if streams.is_event(record) or (begun and ("error" in record or record.get("type") == "error")):
                if stream := events.add(record, at):
                    begun.append(stream)
            elif message := message_in(record):
                loose.append(message)
                places.append(at)
            elif is_step(record):
                messages = steps_as_messages([record], {})[bool(loose) :]
                loose += messages
                places += [at] * len(messages)
            elif found := list(envelopes.envelopes_in(record)):
                yield from flush_streams()
                pages += [item for each in found if each.format == "page" for item in objects(each.request["input"])]
                yield from ((at, each) for each in found if each.format != "page")
            elif loose and "type" in record and (items := responses.read_item(record)) and items[0].kind != "unread":
                loose.append(record)
                places.append(at)
            elif may_hold_turn(record):
                document.unread(at, "a record that may hold a turn or a call, in a form that is not known")
    yield from flush_streams()
    if pages:
        yield 1, Envelope({"input": pages[::-1] if _is_newest_first(pages) else pages}, whole=True)
    if loose:
        yield places[0], Envelope({"messages": loose, "places": places}, whole="session_id" in document.hints)


def _prompt(value: list[Any]) -> list[Any]:
    return value if any(map(is_message, objects(value[:5]))) else []


def _is_newest_first(items: list[Json]) -> bool:
    """A list page does not say its order. A result ahead of its call gives it away, or else where the prompt is."""
    first_is_result: dict[str, bool] = {}
    for item in items:
        id, is_result = string(item.get("call_id")), string(item.get("type")).endswith("_output")
        if id and first_is_result.setdefault(id, is_result) != is_result:
            return first_is_result[id]
    return items[0].get("role") not in ("user", "system", "developer")


def _report_hidden_calls(session: Session, document: Document) -> None:
    if session.calls:
        return
    for turn in session.turns:
        if turn.text == "redacted-by-litellm":
            document.problem(turn.at, "LiteLLM redacted the messages, so their calls cannot be checked")
            return


FORMAT = Format(
    id="chat",
    label="Chat Completions",
    recognises=recognises,
    reader=at_once(read),
    store=STORE,
    harness=HARNESS,
    carries_any_harness=True,
    is_general=True,
    variants={
        "responses": "Responses API",
        "anthropic": "Anthropic Messages",
        "converse": "Bedrock Converse",
        "gemini": "Gemini generateContent",
        "codewhale": "CodeWhale",
    },
    locations=lambda: {Path.home() / name: ("sessions",) for name in (".codewhale", ".deepseek")},
)
