"""For frameworks that leave it to their users to save messages, as a list, a line each, or under keys of their own.

A record may repeat the conversation so far or only add to it, so each message is kept once, in its last state.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from pathlib import PurePath
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.formats.api.items import FROM_MODEL, Item, ItemWriter
from loopscan.ingest.formats.api.text_calls import find_text_calls
from loopscan.ingest.formats.unknown import account_for
from loopscan.model.events import Session
from loopscan.model.payloads import Json, Stamp, obj, parsed, string, text_of

_DEEPEST = 6
_KEYS_TO_SNIFF = 30
_SHORTEST_UNIQUE_ID = 16
_NAME_KEYS = ("thread_id", "threadId", "session_id", "sessionId", "conversation_id", "conversationId", "chatId")


class Message(Struct, gc=False):
    items: list[Item]
    id: str = ""
    time: Stamp = None
    conversation: str = ""
    """Messages with the same one belong together, whatever records they are in."""
    branch: str = ""
    """Agents that work side by side write to one list. Each branch becomes a session."""
    provider: str = ""
    at: int = 0
    document: Document | None = None

    def has(self, *kinds: str) -> bool:
        return any(item.kind in kinds for item in self.items)


class _Stretch(Struct, gc=False):
    name: str
    messages: list[Message]


@dataclass(frozen=True, kw_only=True)
class Dialect:
    format: str
    is_message: Callable[[Json], bool]
    """Whether this can only be a message of this framework."""
    read_message: Callable[[Any], Message]
    """Is given every entry of a list that holds such a message."""
    keys: tuple[str, ...] = ("messages",)
    """Where a whole run lies. Other keys beside these hold copies."""

    def recognises(self, value: Any, depth: int = 0) -> bool:
        if isinstance(value, list):
            return depth < _DEEPEST and any(self.recognises(each, depth + 1) for each in value[:2])
        if not isinstance(value, dict):
            return False
        inner = (each for each in islice(value.values(), _KEYS_TO_SNIFF) if isinstance(each, dict | list))
        return self.is_message(value) or (depth < _DEEPEST and any(self.recognises(each, depth + 1) for each in inner))

    def read(self, documents: list[Document], context: Context) -> Iterator[Session]:
        conversations, numbers = _Conversations(), dict[str, Iterator[int]]()
        for document in documents:
            for stretch in self._stretches(document):
                conversations.add(stretch)
        context.links.update(conversations.links)
        for given, messages in conversations.all():
            for branch, members in _by_branch(messages).items():
                first = members[0].document or documents[0]
                name = "/".join(filter(None, (given or PurePath(first.origin.source).stem, branch)))
                number = next(numbers.setdefault(name, count(1)))
                yield _session(name if number == 1 else f"{name}#{number}", self.format, members, first)

    def _stretches(self, document: Document) -> list[_Stretch]:
        """The document's messages, cut wherever a list may begin another conversation."""
        stretches, last, empty = list[_Stretch](), dict[str, _Stretch](), []
        for at, value in document.values():
            given = string(document.hints.get("session_id"))
            found = list(self._lists(value, given, "", 0)) or [(given, "", value)] * ("role" in obj(value))
            empty += [] if found else [at]
            for name, key, entries in found:
                messages = [self.read_message(each) for each in (entries if isinstance(entries, list) else [entries])]
                for message in messages:
                    message.at, message.document = at, document
                if name not in last or (isinstance(entries, list) and _opens(messages, last[name], key == "steps")):
                    last[name] = _Stretch(name, [])
                    stretches.append(last[name])
                last[name].messages += messages
        if empty:
            account_for(document, empty)
        return stretches

    def _lists(self, value: Any, name: str, key: str, depth: int) -> Iterator[tuple[str, str, Any]]:
        """Each list of messages or single message, with its conversation's name and the key that it lies under."""
        if depth > _DEEPEST or not isinstance(value, dict | list):
            return
        if isinstance(value, list):
            if any(isinstance(each, dict) and self.is_message(each) for each in value):
                yield name, key, value
            else:
                for each in value:
                    yield from self._lists(each, name, key, depth + 1)
            return
        name = next((text for each in _NAME_KEYS if (text := string(value.get(each)))), name)
        for usual in self.keys:
            own = string(value.get("id")) if usual == "events" else ""
            if found := list(self._lists(parsed(value.get(usual)), own or name, usual, depth + 1)):
                yield from found
                return
        if self.is_message(value):
            yield name, key, value
            return
        for inner, each in value.items():
            if inner not in self.keys:
                yield from self._lists(each, name, inner, depth + 1)


def _opens(messages: list[Message], before: _Stretch, is_whole: bool) -> bool:
    """A list that holds one reply or only results is an update to the conversation before it."""
    if messages[0].has("user", "instructions") and not messages[0].has("result"):
        return True
    is_whole = is_whole or sum(message.has(*FROM_MODEL) for message in messages) > 1
    return is_whole and any(message.has(*FROM_MODEL) for message in before.messages)


class _Conversations:
    """A message with no id of its own is known by all that leads up to it, so runs that only open alike stay apart."""

    def __init__(self) -> None:
        self.links: set[str] = set()
        self._all: list[tuple[str, dict[str, Message]]] = []
        self._by_id: dict[str, dict[str, Message]] = {}
        self._by_end: dict[str, dict[str, Message]] = {}
        self._seen: set[str] = set()

    def add(self, stretch: _Stretch) -> None:
        messages, keys = stretch.messages, list(_keys(stretch))
        replies = [key for key, message in zip(keys, messages, strict=True) if message.has(*FROM_MODEL)]
        named = [message.conversation for message in messages if message.conversation][:1]
        ids = [*named, *(message.id for message in messages if _is_unique(message) and not message.has("instructions"))]
        self.links.update(named + replies[:1])
        kept = next((self._by_id[id] for id in ids if id in self._by_id), None)
        if kept is None:
            kept = next((self._by_end.pop(key) for key in reversed(keys) if key in self._by_end), None)
        if kept is None:
            if keys[-1] in self._seen:  # an earlier state of a conversation that has been read
                return
            kept = {}
            self._all.append((stretch.name or "".join(named), kept))
        known = max((place for place, key in enumerate(keys) if key in kept), default=0)
        for place, (key, message) in enumerate(zip(keys, messages, strict=True)):
            if old := kept.get(key):
                message.at, message.document, message.time = old.at, old.document, old.time or message.time
            if place >= known or _is_unique(message):
                kept[key] = message
        self._by_id.update(dict.fromkeys(ids, kept))
        self._by_end[keys[-1]] = kept
        self._seen.update(keys)

    def all(self) -> Iterator[tuple[str, list[Message]]]:
        return ((name, list(kept.values())) for name, kept in self._all if any(each.items for each in kept.values()))


def _is_unique(message: Message) -> bool:
    return len(message.id) >= _SHORTEST_UNIQUE_ID


def _keys(stretch: _Stretch) -> Iterator[str]:
    chain = xxh3_64(stretch.name.encode())
    for message in stretch.messages:
        if _is_unique(message):
            chain.update(message.id.encode())
            yield message.id
            continue
        chain.update(f"{message.id}{message.time}\0".encode())
        for item in message.items:
            chain.update(f"{item.id}{item.name}{text_of(item.content)}".encode())
            chain.update(item.arguments)
        yield chain.hexdigest()


def _by_branch(messages: list[Message]) -> dict[str, list[Message]]:
    """A branch gets the prompt that it worked on, and counts as the answer to it."""
    names = {message.branch for message in messages}
    parents = {name.rpartition(".")[0] for name in names}
    leaves = names - parents - {""}
    if len(leaves) < 2:
        return {"": messages}
    branches: dict[str, list[Message]] = {"": []}
    prompt, prompted = list[Message](), set[str]()
    for message in messages:
        if message.branch not in leaves:
            branches[""].append(message)
            if message.has("user"):
                prompt, prompted = [message], set()
            continue
        if message.branch not in prompted:
            branches.setdefault(message.branch, []).extend(prompt)
            branches[""].append(
                Message([Item("delivery")], time=message.time, at=message.at, document=message.document)
            )
            prompted.add(message.branch)
        branches[message.branch].append(message)
    return branches


def _session(id: str, format: str, messages: list[Message], first: Document) -> Session:
    session = Session(id, first.origin.source, format)
    session.provider = next((message.provider for message in messages if message.provider), "")
    builder = SessionBuilder(session, first.origin)
    writer = ItemWriter(builder)
    find_text_calls([item for message in messages for item in message.items])
    for message in messages:
        builder.origin = (message.document or first).origin
        for item in message.items:
            writer.write(item, message.at, message.time)
    return session
