"""Reads the history that each request resends, without reading again what an earlier request held.

Resent items are not byte-equal and ids repeat, so histories are compared by their anchors: user texts and client-side
calls.
"""

from bisect import bisect_left, bisect_right
from itertools import compress, count
from operator import itemgetter, ne
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from loopscan.ingest.formats.api.bodies import dialect_of, messages_of, read_message
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.scratchpads import split_scratchpad
from loopscan.model.payloads import Json, canonical, obj

CONVERSATIONS_REMEMBERED = 64

Prefix = tuple[int, int]
"""After an anchor: a hash of all anchors so far, and the index of the next item."""


class History(Struct, gc=False):
    messages: list[Any]
    items: list[Item]
    """Shared between the histories of one conversation, so never changed."""
    indexes: list[int]
    """For each item, the message that it came from."""
    prefixes: list[Prefix]
    dialects: list[str]
    """As far as it shows before each message, and after the last."""

    def opening(self, messages: int) -> History:
        items = bisect_left(self.indexes, messages)
        prefixes = self.prefixes[: bisect_right(self.prefixes, items, key=itemgetter(1))]
        return History([], self.items[:items], self.indexes[:items], prefixes, self.dialects[: messages + 1])


class Histories:
    def __init__(self) -> None:
        self._latest: dict[tuple[str, str, int], History] = {}

    def read(self, request: Json, group: str) -> History:
        messages, dialect = messages_of(request), dialect_of(request)
        key = group, dialect, _hash_of_first_reply(messages)
        if known := self._latest.pop(key, None):
            shared = next(
                compress(count(), map(ne, known.messages, messages, strict=False)),
                min(len(known.messages), len(messages)),
            )
            history = known.opening(max(shared - 1, 0))  # how a message is read depends on the one after it
        else:
            history = History([], [], [], [], [dialect])
        history.messages = messages
        _read_rest(history, xxh3_64_intdigest(group.encode()))
        self._latest[key] = history
        if len(self._latest) > CONVERSATIONS_REMEMBERED:
            del self._latest[next(iter(self._latest))]
        return history


def _hash_of_first_reply(messages: list[Any]) -> int:
    for message in messages[:12]:
        if obj(message).get("role") not in ("system", "developer", "user"):
            return xxh3_64_intdigest(canonical(message))
    return 0


def _read_rest(history: History, seed: int) -> None:
    messages, items, known = history.messages, history.items, len(history.items)
    dialect = history.dialects[-1]
    for index in range(len(history.dialects) - 1, len(messages)):
        read, dialect = read_message(messages[index], dialect)
        if len(read) == 1:
            read = split_scratchpad(read[0], messages[index + 1 : index + 2])
        if dialect == "gemini" and index and read and read[0].opens_turn:
            # Its clients keep each piece of a stream as a message.
            read = read[obj(messages[index - 1]).get("role") == "model" :]
        items += read
        history.indexes += [index] * len(read)
        history.dialects.append(dialect)
    history.prefixes += prefixes_of(items, history.prefixes[-1][0] if history.prefixes else seed, known)


def is_anchor(item: Item) -> bool:
    return item.kind == "user" or (item.kind == "call" and not item.served)


def prefixes_of(items: list[Item], seed: int, start: int = 0) -> list[Prefix]:
    prefixes = []
    for index, item in enumerate(items[start:], start + 1):
        if is_anchor(item):
            text = item.content.encode() if isinstance(item.content, str) else bytes(item.content)
            seed = xxh3_64_intdigest(text + item.name.encode() + item.arguments, seed)
            prefixes.append((seed, index))
    return prefixes
