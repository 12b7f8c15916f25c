"""Sorts a file's records: whole exchanges, stream events, pages of a list, and messages that stand one to a record."""

from collections.abc import Iterator
from typing import Any

from loopscan.ingest.document import Document
from loopscan.ingest.formats.api import chat, responses, streams
from loopscan.ingest.formats.api.envelope import Envelope
from loopscan.ingest.formats.api.envelopes import envelopes_in
from loopscan.ingest.formats.api.resent import ResentParser
from loopscan.ingest.formats.api.shapes import is_message, may_hold_turn, message_in
from loopscan.ingest.formats.api.wrappers import is_step, messages_in, steps_as_messages
from loopscan.model.payloads import Json, objects, parsed, string

Found = Iterator[tuple[int, Envelope]]


def recognises(record: Json) -> bool:
    if message := message_in(record):
        # Many logs open with a line of type "user" or "system". Only the model's lines set such a log apart.
        is_plain = message is record and ("role" in record or not ("type" in record or "event" in record))
        return is_plain or chat.role_of(message) in ("", "assistant", "call")
    if "startedDateTime" in record and "request" in record:  # the model's entries may come late in a HAR file
        return True
    found = (envelope.request or envelope.response or envelope.unread for envelope in envelopes_in(record))
    return streams.is_event(record) or is_step(record) or any(found)


def envelopes_of(document: Document) -> Found:
    sorter = _Sorter(document)
    for at, value in document.values(ResentParser()):
        if not isinstance(value, list):
            yield from sorter.take(parsed(value), at)
        elif messages_in(value, {}) or any(map(is_message, objects(value[:5]))):
            yield at, Envelope({"messages": messages_in(value, {}) or value})
        else:
            for record in value:
                yield from sorter.take(parsed(record), at)
    yield from sorter.finish()


class _Sorter:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._messages: list[Any] = []
        self._places: list[int] = []
        self._pages: list[Json] = []
        self._events = streams.Streams()
        self._begun: list[streams.Stream] = []

    def take(self, record: Any, at: int) -> Found:
        if not isinstance(record, dict):
            self._keep([record] if self._messages or may_hold_turn(record) else [], at)
        elif "request" in record and (found := list(envelopes_in(record))):  # the usual record, asked for first
            yield from self._exchanges(found, at)
        elif streams.is_event(record) or (self._begun and ("error" in record or record.get("type") == "error")):
            if stream := self._events.add(record, at):
                self._begun.append(stream)
        elif message := message_in(record):
            self._keep([message], at)
        elif is_step(record):
            self._keep(steps_as_messages([record], {})[bool(self._messages) :], at)
        elif found := list(envelopes_in(record)):
            yield from self._exchanges(found, at)
        elif self._messages and _belongs_among_messages(record):
            self._keep([record], at)
        elif may_hold_turn(record):
            self._document.unread(at, "a record that may hold a turn or a call, in a form that is not known")

    def finish(self) -> Found:
        yield from self._exchanges([], 0)
        if pages := self._pages:
            yield 1, Envelope({"input": pages[::-1] if _is_newest_first(pages) else pages}, whole=True)
        if self._messages:
            request = {"messages": self._messages, "places": self._places}
            yield self._places[0], Envelope(request, whole="session_id" in self._document.hints)

    def _keep(self, messages: list[Any], at: int) -> None:
        self._messages += messages
        self._places += [at] * len(messages)

    def _exchanges(self, found: list[Envelope], at: int) -> Found:
        """The streams before them have ended."""
        for stream in self._begun:
            yield stream.at, Envelope(response=stream.body())
        self._begun.clear()
        for envelope in found:
            if envelope.format == "page":
                self._pages += objects(envelope.request["input"])
            else:
                yield at, envelope


def _belongs_among_messages(record: Json) -> bool:
    """A message in a role of its own, or a Responses item that proves nothing by itself, such as a list of tools."""
    if "role" in record:
        return "content" in record
    return "type" in record and any(item.kind != "unread" for item in responses.read_item(record))


def _is_newest_first(items: list[Json]) -> bool:
    """A list page does not say its order. A result ahead of its call gives it away, or else where the prompt is."""
    first_is_result: dict[str, bool] = {}
    for item in items:
        id, is_result = string(item.get("call_id")), string(item.get("type")).endswith("_output")
        if id and first_is_result.setdefault(id, is_result) != is_result:
            return first_is_result[id]
    return items[0].get("role") not in ("user", "system", "developer")
