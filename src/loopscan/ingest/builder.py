"""Turns a reader's stream of prompts, turns, calls and results into a session."""

from heapq import heappop, heappush

from msgspec import Raw

from loopscan.model.events import Call, Marker, MarkerKind, Origin, Run, Session, Status, Turn
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import NOTHING, Payload, Stamp


class SessionBuilder:
    __slots__ = (
        "_behind",
        "_ids",
        "_ids_until",
        "_leading",
        "_run",
        "_step",
        "_waiting",
        "last_turn",
        "origin",
        "session",
    )

    def __init__(self, session: Session, origin: Origin) -> None:
        self.session = session
        self.origin = origin
        self.last_turn: Turn | None = None
        self._run: Run | None = None
        self._step = 0
        # Ids repeat, even inside one message. The next call to answer waits here and the others queue behind it.
        self._waiting: dict[str, Call] = {}
        self._behind: dict[str, list[tuple[int, int, Call]]] = {}
        # The ids of the session's first calls, gathered only when a result finds none waiting.
        self._ids: set[str] = set()
        self._ids_until = 0
        self._leading: list[tuple[Origin, int, str]] = []
        """Results with which the log opens."""

    def prompt(self, at: int, time: Stamp, text: Payload) -> Run:
        self._step = step = self._step + 1
        self._run = run = Run(step, self.origin, at, time, text, [], [], [])
        self.session.runs.append(run)
        self.last_turn = None
        return run

    def user(self, at: int, time: Stamp, text: Payload) -> None:
        """A user message where frameworks also speak as the user: only one that follows an answer starts a run."""
        turn = self.last_turn
        if self._run is None or (turn is not None and not turn.calls):
            self.prompt(at, time, text)
        else:
            self.marker(at, time, "nudge", text)

    def turn(self, turn: Turn) -> Turn:
        if self._leading:  # the log goes on in good order, so only its top was cut off, as by `tail`
            leading, self._leading = set(self._leading), []
            self.session.unread = [each for each in self.session.unread if each not in leading]
        run = self._run or self.prompt(turn.at, turn.time, NOTHING)
        self._step = turn.step = self._step + 1
        run.turns.append(turn)
        self.session.turns.append(turn)
        self.last_turn = turn
        return turn

    def call(self, turn: Turn, at: int, name: str, id: str, arguments: Raw) -> Call:
        self._step = step = self._step + 1
        call = Call(step, turn, at, name, id, arguments)
        turn.calls += 1
        run = self._run or self.prompt(at, turn.time, NOTHING)
        if not run.turns:  # a response that goes on after the next prompt
            self.turn(Turn(self.origin, at, turn.time, turn.model, stop="tools", calls=1))
        run.calls.append(call)
        self.session.calls.append(call)
        if turn.stop == "error" or turn.stop == "aborted":
            call.status = "skipped"
        elif (first := self._waiting.setdefault(id, call)) is not call:
            # The nearest message is answered first, and in order within a message.
            later = call if first.turn is turn else first
            self._waiting[id] = first if first.turn is turn else call
            heappush(self._behind.setdefault(id, []), (-later.turn.step, later.step, later))
        return call

    def result(
        self, at: int, time: Stamp, id: str, name: str, content: Payload, status: Status, exit_code: int | None = None
    ) -> Call | None:
        """Answer the call with this id. With no such call, a named result stands for one that the log dropped.

        Either way the scan is then incomplete, unless the result repeats an earlier one, opens the log, or is a named
        error: harnesses keep only the error of a call that they refused.
        """
        call = self._waiting.pop(id, None)
        if call is None:
            if not (name and status in ("error", "blocked")):
                self._note_missing_call(at, id)
            if not name:
                return None
            leading, self._leading = self._leading, []  # a turn that stands in for a lost one excuses nothing
            turn = self.last_turn or self.turn(Turn(self.origin, at, time, stop="tools"))
            self._leading = leading
            call = self.call(turn, at, name, id, NOTHING)
            self._waiting.pop(id, None)
        elif self._behind and (queue := self._behind.get(id)):
            self._waiting[id] = heappop(queue)[2]
        self._step = call.result_step = self._step + 1
        call.status = status
        call.result = content
        call.result_at = at
        call.result_time = time
        if exit_code is not None:
            call.exit_code = exit_code
        return call

    def unread(self, at: int, cause: str) -> None:
        """The same as `Document.unread`. The cause must not quote the log."""
        self.session.unread.append((self.origin, at, cause))

    def _note_missing_call(self, at: int, id: str) -> None:
        session = self.session
        self._ids.update(call.id for call in session.calls[self._ids_until :])
        self._ids_until = len(session.calls)
        if id and id in self._ids:
            return
        self.unread(at, "a tool result whose call is missing or was not understood")
        if self._leading or not session.runs:
            self._leading.append(session.unread[-1])

    def is_waiting(self, id: str) -> bool:
        return id in self._waiting

    def rejected(self, at: int, time: Stamp, name: str, error: str, model: str = "") -> Turn:
        """A call that the harness refused, and of which it kept only the error."""
        turn = self.turn(Turn(self.origin, at, time, model, stop="tools"))
        self.result(at, time, "\0", name, error, "error")
        return turn

    def marker(
        self, at: int, time: Stamp, kind: MarkerKind, text: Payload = "", budget: BudgetKind | None = None
    ) -> None:
        run = self._run or self.prompt(at, time, NOTHING)
        self._step += 1
        run.markers.append(Marker(self._step, self.origin, at, time, kind, text, budget))
        self.session.markers.append(run.markers[-1])
