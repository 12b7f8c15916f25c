"""What the readers of most agents' own logs share: sessions that grow record by record, and copies read once."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.formats.api.calls import looks_like_call
from loopscan.ingest.formats.api.items import ItemWriter
from loopscan.ingest.formats.api.usage import added
from loopscan.ingest.formats.copies import counted_once
from loopscan.ingest.formats.outcome import Outcome
from loopscan.ingest.formats.unknown import account_for_value
from loopscan.model.events import Origin, Session, Trigger, Turn, Usage
from loopscan.model.payloads import Json, Stamp, amount, count, obj, objects

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database


class Transcript(ItemWriter):
    """One session as it is written."""

    def __init__(self, session: Session, origin: Origin) -> None:
        self.session, self.builder = session, SessionBuilder(session, origin)
        super().__init__(self.builder)

    def prompt(self, at: int, time: Stamp, text: str, trigger: Trigger = "person") -> None:
        self.end_turn()
        is_delegated = self.session.agent == "subagent" and not self.session.runs
        self.builder.prompt(at, time, text).trigger = "agent" if is_delegated else trigger

    def response(self, at: int, time: Stamp, usage: Usage | None) -> Turn:
        """For logs that spread a response over several messages, of which one has the usage."""
        if usage and self.builder.last_turn and self.builder.last_turn.usage:
            self.end_turn()
        turn = self.turn(at, time)
        turn.usage = usage or turn.usage
        return turn

    def answer(self, at: int, time: Stamp, id: str, outcome: Outcome) -> None:
        self.result(at, time, id, "", *outcome)

    def charge_aside(self, usage: Usage | None) -> None:
        """A request outside the conversation, such as for a summary, is charged to the response before it."""
        if usage and self.session.turns:
            turn = self.session.turns[-1]
            turn.usage = added([turn.usage or Usage(), usage])


class TranscriptReader:
    """A format says in `read` what one record means."""

    format: str
    document: Document

    def __init__(self, context: Context) -> None:
        self.context = context
        self._transcripts: list[Transcript] = []
        self._current: dict[str, Transcript] = {}
        self._origin: Origin | None = None

    def read(self, at: int, record: Json) -> None:
        raise NotImplementedError

    def begin(self) -> None:
        """Called before the first record of each log. No session spans two."""
        self._current = {}

    def feed(self, document: Document) -> None:
        self.document = document
        if document.origin != self._origin or "session_id" in document.hints:
            self._origin = document.origin
            self.begin()
        for at, value in document.values():
            for record in objects(value) if type(value) is list else [obj(value)]:
                self.read(at, record)

    def transcript(self, id: str, is_subagent: bool = False) -> Transcript:
        if (transcript := self._current.get(id)) is None:
            origin = self.document.origin
            session = Session(id, origin.source, self.format, agent="subagent" if is_subagent else "")
            transcript = self._current[id] = Transcript(session, origin)
            self._transcripts.append(transcript)
            self.context.links.add(f"{self.format} {id}")
        return transcript

    def numbered(self, at: int, messages: object) -> list[tuple[int, Json]]:
        """The messages in one record. If that is the whole log, its line says nothing, so they are items from 1."""
        document, every = self.document, objects(messages)
        if not every or len(list(islice(document.records(), 2))) > 1:
            return [(at, message) for message in every]
        document.origin = Origin(document.origin.source, "item")
        return list(enumerate(every, 1))

    def unknown(self, at: int, record: Json) -> None:
        """A record of no known kind makes the scan incomplete if it looks like a turn or a call."""
        account_for_value(self.document, at, record)

    def unknown_block(self, at: int, block: Json) -> None:
        """The same for a part of a message."""
        if looks_like_call(block):
            self.document.unread(at, "a message holds a block of an unknown kind that looks like a call")
        else:
            self.unknown(at, block)

    def sessions(self) -> Iterator[Session]:
        sessions = [each.session for each in self._transcripts if each.session.runs]
        return counted_once(sessions, self.context.links)


def inclusive_usage(used: Json) -> Usage | None:
    """Counts named `inputTokens`, `cacheReadTokens` and so on, where the input includes what was cached."""
    tokens = [count(used.get(f"{name}Tokens")) for name in ("input", "output", "cacheRead", "cacheWrite")]
    return Usage(tokens[0], tokens[1], tokens[2], tokens[3], amount(used.get("cost"))) if any(tokens) else None


def last_message_row(database: Database, session: str) -> object:
    """A store's mark, where messages are only added, to a table of that name."""
    return list(database.select("messages", "id", "WHERE session_id = ? ORDER BY id DESC LIMIT 1", session))
