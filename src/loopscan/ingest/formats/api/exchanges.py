"""Collects a unit's API records into exchanges: one request with its response, either of which may be missing."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api import streams
from loopscan.ingest.formats.api.harness import HARNESS
from loopscan.ingest.formats.api.records import envelopes_of, recognises
from loopscan.ingest.formats.api.sdk_store import STORE
from loopscan.ingest.formats.api.threads import Exchange, Threads
from loopscan.model.events import Session
from loopscan.model.payloads import string

_HALF_IN_NAME = re.compile(r"request|response|req\b|resp?\b|[-_.]?stream(?:ing)?|\.\w+$")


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
    for at, envelope in envelopes_of(document):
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
