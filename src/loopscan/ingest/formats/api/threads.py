"""Decides which exchanges are one conversation, and what each adds to it.

A request continues a conversation by naming it, by resending its history, or by answering its open calls.
"""

from collections.abc import Callable, Iterator

from msgspec import Raw, Struct

from loopscan.ingest.formats.api.bodies import messages_of, read_reply
from loopscan.ingest.formats.api.copies import Copies
from loopscan.ingest.formats.api.envelope import Envelope
from loopscan.ingest.formats.api.histories import Histories, Prefix, is_anchor, prefixes_of
from loopscan.ingest.formats.api.items import FROM_MODEL, Item
from loopscan.ingest.formats.api.thread import Step, Thread
from loopscan.ingest.formats.api.waiting import Waiting, last_from_model, mark_of
from loopscan.model.events import Origin, Session
from loopscan.model.payloads import NOTHING, dig, epoch, string

FEWEST_PIECES = 3
"""A conversation that falls into so many pieces could hide a loop. A log's first requests may lack their past."""


class Exchange(Struct, gc=False):
    envelope: Envelope
    origin: Origin
    at: int

    def depth(self) -> tuple[int, float, str]:
        """Orders exchanges that were saved one to a file."""
        request, response = self.envelope.request, self.envelope.response
        history = 0 if _parent(self.envelope) else len(messages_of(request))
        created = response.get("created_at", response.get("created"))
        time = epoch(self.envelope.time) or (created if isinstance(created, int | float) else 0)
        return history, time, self.origin.source


def _parent(envelope: Envelope) -> str:
    return string(envelope.request.get("previous_response_id") or envelope.response.get("previous_response_id"))


def _after_model(items: list[Item], start: int) -> int:
    while start < len(items) and (items[start].kind in FROM_MODEL or items[start].served):
        start += 1
    return start


def _first_new(thread: Thread, items: list[Item], start: int) -> int:
    """In a history that matches the conversation up to `start`: the first item that the conversation lacks."""
    reply = thread.steps[-1].reply
    if reply is None or thread.state == "failed":
        return start + len(thread.trailing)
    if any(map(is_anchor, reply.items)):
        end = _after_model(items, start)
    else:  # results beyond those of the last request answer actions that the reply had as text
        results = [index for index in range(start, len(items)) if _is_answer(items[index])]
        end = next(iter(results[sum(map(_is_answer, thread.trailing)) :]), len(items))
    return next((index for index in range(start, end) if is_anchor(items[index])), end)


def _is_answer(item: Item) -> bool:
    return item.kind == "result" and not item.served


class Threads:
    def __init__(self, links: set[str]) -> None:
        self._links = links
        self._threads: list[Thread] = []
        self._histories = Histories()
        self._waiting = Waiting()
        self._by_reply: dict[str, Thread] = {}
        self._by_conversation: dict[str, Thread] = {}
        self._by_open_call: dict[str, Thread] = {}
        self._known_history: dict[tuple[int, str], Thread] = {}
        self._known_calls: dict[str, tuple[Raw, Thread]] = {}
        """By ids too long to be counters. A server's own call is respelt for other providers, so only its id counts."""
        self._early: dict[str, list[Exchange]] = {}
        self._copies = Copies()

    def add(self, exchange: Exchange, alone: bool = False) -> None:
        """`alone` says that the exchange had a file to itself, so the rest of its conversation may be in others."""
        parent = _parent(exchange.envelope)
        if parent:
            self._links.add(parent)
            if parent not in self._by_reply:
                self._early.setdefault(parent, []).append(exchange)
                return
        self._place_with_descendants([exchange], alone)

    def sessions(self, unread: Callable[[Origin, int, str], None]) -> Iterator[Session]:
        # What is left has a parent that the dump lacks. Begin each such chain at its oldest member.
        present = {string(e.envelope.response.get("id")) for waiting in self._early.values() for e in waiting}
        gaps = [waiting[0] for parent, waiting in self._early.items() if parent not in present]
        if len(gaps) >= FEWEST_PIECES:
            unread(gaps[0].origin, gaps[0].at, "several requests continue responses that the log lacks")
        for parent in sorted(self._early, key=present.__contains__):
            self._place_with_descendants(self._early.pop(parent, []), False)
        taken: dict[str, int] = {}
        for thread in self._threads:
            session = thread.session(unread)
            taken[session.id] = taken.get(session.id, 0) + 1
            if taken[session.id] > 1:
                session.id += f"#{taken[session.id]}"
            yield session

    def _place_with_descendants(self, pending: list[Exchange], alone: bool) -> None:
        for exchange in pending:
            self._place(exchange, alone)
            pending += self._early.pop(string(exchange.envelope.response.get("id")), [])

    def _place(self, exchange: Exchange, alone: bool) -> None:
        envelope = exchange.envelope
        history = self._histories.read(envelope.request, envelope.group)
        items, prefixes = history.items, history.prefixes
        reply, dialect = read_reply(envelope.response)
        asked, end = prefixes[-1] if prefixes else (0, 0)
        places = envelope.request.get("places")
        places = [places[index] for index in history.indexes] if places else []
        step = Step(exchange.origin, exchange.at, envelope, items, reply, places, _parent(envelope) or asked)
        if reply and reply.id and not reply.error:
            self._links.add(reply.id)
        if self._copies.is_copy(step, asked, end):
            return
        if prefixes and not envelope.whole and (alone or not self._threads):
            self._links.add(f"api:{prefixes[0][0] if alone else prefixes[-1][0]}")

        last = last_from_model(items, len(items))
        thread, start = (None, 0) if envelope.whole else self._find(step, prefixes, last)
        if thread is None:
            thread = Thread(envelope.id, envelope.format or dialect or history.dialects[-1], asked)
            self._threads.append(thread)
        step.keep_from(start, thread.steps[-1] if thread.steps else None)
        thread.steps.append(step)
        if not envelope.whole:
            self._register(thread, (asked, end), items, last)
            if conversation := _conversation(envelope):
                self._by_conversation[conversation] = thread
                self._links.add(conversation)

    def _find(self, step: Step, prefixes: list[Prefix], last: Item | None) -> tuple[Thread | None, int]:
        """The conversation that this step continues, and where the new part of its history starts."""
        envelope, items = step.envelope, step.history
        after_reply = next((i + 1 for i in reversed(range(len(items))) if items[i].kind in FROM_MODEL), 0)
        if parent := _parent(envelope):
            thread = self._by_reply.get(parent)
            is_fork = thread is not None and thread.last_reply_id() != parent
            if thread is not None and is_fork and thread.retried(parent):
                return thread, len(items)
            return (None, 0) if is_fork else (thread, after_reply if thread else 0)
        if conversation := _conversation(envelope):
            return self._by_conversation.get(conversation), 0
        if not items:
            return self._continued_by_bare_response(step), 0

        mark = mark_of(last)
        for prefix, start in reversed(prefixes):
            if thread := self._waiting.find(prefix, items, start, mark):
                return thread, _first_new(thread, items, start)
        thread = self._known_history.get((prefixes[-1][0], mark)) if mark and prefixes else None
        if thread is not None and thread.ends_as(items, prefixes[-1][1]) and thread.retried(prefixes[-1][0]):
            return thread, len(items)
        # The client trimmed the history, or logs only what is new.
        answered = next((item.id for item in items[after_reply:] if item.kind == "result"), "")
        thread = self._by_open_call.get(answered)
        if thread is not None and thread.awaits(answered, last):
            return thread, after_reply
        return self._after_known_call(items)

    def _after_known_call(self, items: list[Item]) -> tuple[Thread | None, int]:
        """A history translated for another provider goes on after its last known call, and a branch starts there."""
        for index, item in reversed(list(enumerate(items))):
            arguments, thread = self._known_calls.get(item.id, (None, None))
            if thread is not None and item.kind == "call" and arguments in (item.arguments, NOTHING):
                rest = range(_after_model(items, index), len(items))
                start = next((i for i in rest if items[i].kind != "result"), len(items))
                return (thread, _after_model(items, start)) if thread.last_call == item.id else (None, start)
        return None, 0

    def _continued_by_bare_response(self, step: Step) -> Thread | None:
        """With no requests saved, a response goes with the one before it if that one was waiting for results."""
        thread = self._threads[-1] if self._threads else None
        before = thread.steps[-1] if thread else None
        if before is None or before.envelope.whole or before.origin != step.origin or before.reply is None:
            return None
        waiting = any(item.kind == "call" and not item.served for item in before.reply.items)
        failed = before.reply.stop == "error"
        return thread if failed or (waiting and step.reply and step.reply.model in ("", before.reply.model)) else None

    def _register(self, thread: Thread, prefix: Prefix, items: list[Item], last: Item | None) -> None:
        step, (asked, end) = thread.steps[-1], prefix
        reply = step.reply
        if last is not None:
            self._known_history[asked, mark_of(last)] = thread
        replied = prefixes_of(reply.items, asked) if reply and reply.stop != "error" else []
        newest = reply.items if reply and reply.items else [last] if last else []
        marks = {mark for item in newest for mark in (item.alias, mark_of(item)) if mark}
        thread.trailing = items[end:]
        self._waiting.add(
            thread, replied[-1][0] if replied else asked, marks if reply else {mark_of(last_from_model(items, end))}
        )
        self._by_open_call.update((item.id, thread) for item in newest if item.kind == "call" and item.id)
        for item in step.history + newest:
            if item.kind == "call" and len(item.id) > 20:
                self._known_calls[item.id] = NOTHING if item.hosted else item.arguments, thread
                thread.last_call = item.id
        if reply and reply.id:
            self._by_reply[reply.id] = thread


def _conversation(envelope: Envelope) -> str:
    named = envelope.request.get("conversation") or envelope.response.get("conversation")
    return string(dig(named, "id") or named)
