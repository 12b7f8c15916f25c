"""Decides which exchanges are one conversation, and what each adds to it.

A request continues a conversation by naming it, by resending its history, or by answering its open calls. Resent
items are not byte-equal and ids repeat, so history is compared by its anchors: user texts and client-side calls.
"""

from collections.abc import Callable, Iterator

from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from loopscan.ingest.formats.api.bodies import read_history, read_reply
from loopscan.ingest.formats.api.envelopes import Envelope
from loopscan.ingest.formats.api.items import FROM_MODEL, Item, Reply
from loopscan.ingest.formats.api.thread import Step, Thread
from loopscan.model.events import Origin, Session
from loopscan.model.payloads import NOTHING, dig, epoch, objects, string


class Exchange(Struct, gc=False):
    envelope: Envelope
    origin: Origin
    at: int

    def depth(self) -> tuple[int, float, str]:
        """Orders exchanges that were saved one to a file."""
        request, response = self.envelope.request, self.envelope.response
        history = 0 if _parent(self.envelope) else len(objects(request.get("messages", request.get("input"))))
        created = response.get("created_at", response.get("created"))
        time = epoch(self.envelope.time) or (created if isinstance(created, int | float) else 0)
        return history, time, self.origin.source


def _parent(envelope: Envelope) -> str:
    return string(envelope.request.get("previous_response_id") or envelope.response.get("previous_response_id"))


def _anchor(item: Item) -> bytes | None:
    if item.kind == "user":
        return item.content.encode() if isinstance(item.content, str) else bytes(item.content)
    return item.name.encode() + item.arguments if item.kind == "call" and not item.served else None


def _prefixes(items: list[Item], seed: int) -> list[tuple[int, int]]:
    """After each anchor: a hash of all anchors so far, and the index of the next item."""
    prefixes = []
    for index, item in enumerate(items, 1):
        if (anchor := _anchor(item)) is not None:
            seed = xxh3_64_intdigest(anchor, seed)
            prefixes.append((seed, index))
    return prefixes


def _after_model(items: list[Item], start: int) -> int:
    while start < len(items) and (items[start].kind in FROM_MODEL or items[start].served):
        start += 1
    return start


def _last_model_item(items: list[Item]) -> Item | None:
    return next(
        (i for i in reversed(items) if (i.kind == "call" and not i.served) or (i.kind == "text" and i.content)), None
    )


class Threads:
    def __init__(self, links: set[str]) -> None:
        self._links = links
        self._threads: list[Thread] = []
        self._by_tip: dict[int, dict[Thread, None]] = {}
        self._by_reply: dict[str, Thread] = {}
        self._by_conversation: dict[str, Thread] = {}
        self._by_open_call: dict[str, Thread] = {}
        self._known_history: dict[tuple[int, str], Thread] = {}
        self._known_calls: dict[str, tuple[Raw, Thread]] = {}
        """By ids too long to be counters. A server's own call is respelt for other providers, so only its id counts."""
        self._early: dict[str, list[Exchange]] = {}
        self._seen: dict[tuple[str, int], Step] = {}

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
        items, indexes, dialect = read_history(envelope.request)
        reply, reply_dialect = read_reply(envelope.response)
        prefixes = _prefixes(items, xxh3_64_intdigest(envelope.group.encode()))
        asked = prefixes[-1][0] if prefixes else 0
        places = envelope.request.get("places")
        step = Step(
            exchange.origin, exchange.at, envelope, items, reply, [places[i] for i in indexes] if places else []
        )
        if self._is_copy(step, asked, _parent(envelope)):
            return
        if prefixes and not envelope.whole and (alone or not self._threads):
            self._links.add(f"api:{prefixes[0][0] if alone else prefixes[-1][0]}")

        last = _last_model_item(items)
        thread, start = (None, 0) if envelope.whole else self._find(step, prefixes, last)
        if thread is None:
            thread = Thread(envelope.id, envelope.format or reply_dialect or dialect, asked)
            self._threads.append(thread)
        step.keep_from(start)
        thread.steps.append(step)
        if not envelope.whole:
            self._register(thread, step, prefixes, items, last)

    def _is_copy(self, step: Step, asked: int, parent: str) -> bool:
        """The same exchange again: in a copy of the file, or as a background response that was polled."""
        reply = step.reply
        if reply is None or not reply.id or reply.error:
            ids = "".join(item.id for item in step.history)
            if reply is not None or (step.envelope.whole and not ids):
                return False
            key = f"{step.envelope.id}{ids}{len(step.history)}", asked
        else:
            self._links.add(reply.id)
            key = f"{reply.id}{parent}", asked
        known = self._seen.get(key) or (self._seen.get((key[0], -1)) if not step.history else None)
        if known is None or not _could_be_same(known.reply, reply, step.envelope.whole):
            self._seen[key] = self._seen[key[0], -1] = step
            return False
        if reply is not None and (reply.items or reply.stop):
            known.reply = reply
        return True

    def _find(self, step: Step, prefixes: list[tuple[int, int]], last: Item | None) -> tuple[Thread | None, int]:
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

        mark = (last.id or str(last.content)) if last else None
        for prefix, start in reversed(prefixes):
            if thread := self._at_tip(prefix, items[start:], last, mark):
                return thread, _after_model(items, start) if thread.steps[-1].reply else start + thread.trailing
        thread = self._known_history.get((prefixes[-1][0], mark)) if mark and prefixes else None
        if thread is not None and thread.retried(prefixes[-1][0]):
            return thread, len(items)
        # The client trimmed the history, or logs only what is new.
        answered = next((item.id for item in items[after_reply:] if item.kind == "result"), "")
        thread = self._by_open_call.get(answered)
        if thread is not None and thread.awaits(answered, last):
            return thread, after_reply
        return self._after_known_call(items)

    def _at_tip(self, prefix: int, rest: list[Item], last: Item | None, mark: str | None) -> Thread | None:
        """Conversations can be equal so far. Then ids decide, and failing those, who has waited longest."""
        fitting = [t for t in self._by_tip.get(prefix, ()) if t.may_continue(rest, last)]
        return next((t for t in fitting if mark in t.marks), next(iter(fitting), None))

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

    def _register(
        self, thread: Thread, step: Step, prefixes: list[tuple[int, int]], items: list[Item], last: Item | None
    ) -> None:
        reply, (asked, end) = step.reply, prefixes[-1] if prefixes else (0, 0)
        step.asked = _parent(step.envelope) or asked
        if last is not None:
            self._known_history[asked, last.id or str(last.content)] = thread
        replied = _prefixes(reply.items, asked) if reply and reply.stop != "error" else []
        self._by_tip.get(thread.tip, {}).pop(thread, None)
        thread.tip = replied[-1][0] if replied else asked
        self._by_tip.setdefault(thread.tip, {})[thread] = None
        thread.trailing = len(items) - end
        newest = reply.items if reply and reply.items else [last] if last else []
        thread.marks = {mark for item in newest for mark in (item.id, item.alias, str(item.content)) if mark}
        self._by_open_call.update((item.id, thread) for item in newest if item.kind == "call" and item.id)
        for item in step.history + newest:
            if item.kind == "call" and len(item.id) > 20:
                self._known_calls[item.id] = NOTHING if item.hosted else item.arguments, thread
                thread.last_call = item.id
        if reply and reply.id:
            self._by_reply[reply.id] = thread
        if conversation := _conversation(step.envelope):
            self._by_conversation[conversation] = thread
            self._links.add(conversation)


def _conversation(envelope: Envelope) -> str:
    named = envelope.request.get("conversation") or envelope.response.get("conversation")
    return string(dig(named, "id") or named)


def _could_be_same(known: Reply | None, again: Reply | None, is_whole: bool) -> bool:
    """Some servers give every response one id, so a finished response must also have the same content."""
    if known is None or again is None or (known.stop is None and not is_whole and len(known.items) <= len(again.items)):
        return True
    return known.time == again.time and known.items == again.items and known.usage == again.usage
