"""When the guard warns, refuses and ends a run. The loop engine supplies the evidence; this only acts on it.

The hooks, `loopscan.Guard` and `replay` all go through this one policy.
"""

import re
from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from loopscan.detect.loops.attempts import Attempt, attempt_of
from loopscan.detect.loops.engine import LOOP, WINDOW, History, LoopEngine
from loopscan.detect.loops.steps import Step, step_of
from loopscan.model.events import Call
from loopscan.model.harness import Harness
from loopscan.model.payloads import epoch, obj, text_of
from loopscan.model.settings import Settings

Action = Literal["warn", "refuse", "end"]
Rule = Literal["repeat", "no-progress", "side-effect", "busy-wait", "unknown-tool"]

# Evidence, as a multiple of what a report needs to flag a loop.
WARN_AT = 1.0, 1.5
REFUSE_AT = 1.5
END_AT = 2.0
REFUSALS_TO_END = 3
MISSING_TO_WARN, MISSING_TO_END = 3, 10
_NO_EVIDENCE = 1e-6
_WAITS = re.compile("timeout|yield|wait|block", re.I)


class Ruling(NamedTuple):
    action: Action
    rule: Rule
    tries: int
    failed: bool


class Memory(Struct):
    """What the guard knows of the current run: hashes and numbers, and never more than the engine's window."""

    history: History = field(default_factory=History)
    warnings: dict[int, int] = {}
    """By step number, how many warnings the model has had about the series that the step belongs to."""
    missing: list[int] = []
    """The numbers of the steps that called a missing tool."""
    refusals: int = 0
    """Since the model last tried something new."""
    # Calls that begin before any of them is answered came in one message, which is one turn.
    turn: int = 0
    unanswered: int = 0
    is_answering: bool = True
    knows_turns: bool = False
    """The harness says where a turn ends, which also shows it for calls that are run one by one."""
    warned_in_turn: int = 0


class Policy:
    def __init__(
        self, harness: Harness, settings: Settings, memory: Memory | None = None, may_keep_calls: bool = False
    ) -> None:
        """A live guard keeps no call's text. If it may, as in a replay, it looks closely only at calls that recur."""
        self._harness, self._settings, self._may_keep_calls = harness, settings, may_keep_calls
        self.memory = memory or Memory()
        self._engine = LoopEngine(settings.thresholds, self.memory.history)

    def before(self, call: Call) -> Ruling | None:
        """Only a call whose outcome is foreseeable is refused: one that was made before, and warned of."""
        memory = self.memory
        has_read_warning = memory.is_answering or memory.warned_in_turn != memory.turn
        if has_read_warning and (last := self._futile_try(call)):
            memory.refusals += 1
            # To refuse a final answer would only send the agent back once more.
            is_over = memory.refusals >= REFUSALS_TO_END or last.answer == "final"
            return self._ruling("end" if is_over else "refuse", last, is_exact=True)
        self.begin(1)
        return None

    def begin(self, calls: int) -> None:
        """So many calls are under way, and `after` will follow for each."""
        memory = self.memory
        if memory.is_answering:
            memory.turn, memory.unanswered, memory.is_answering = memory.turn + 1, 0, False
        memory.unanswered += calls

    def after(self, call: Call) -> Ruling | None:
        step, memory = self._feed(call), self.memory
        ruling = self._on_missing_tool(call, step) or self._on_repeat(step)
        if ruling is None or memory.warned_in_turn == memory.turn:  # the model has yet to read the last warning
            return None
        memory.warned_in_turn = memory.turn
        memory.warnings[step.number] = memory.warnings.get(step.number, 0) + 1
        return ruling

    def end_turn(self) -> None:
        self.memory.is_answering = self.memory.knows_turns = True

    def note_sending_back(self) -> None:
        self._engine.note_sending_back()

    def _futile_try(self, call: Call) -> Step | None:
        if not self.memory.warnings:
            return None
        arguments = call.decoded_arguments()
        attempt = attempt_of(call.name, arguments, self._harness, self._settings)
        last, evidence = self._engine.evidence_against(attempt) or (None, 0.0)
        if last is None or evidence < REFUSE_AT * LOOP or last.number not in self.memory.warnings:
            return None
        if not last.is_duplicate and self._follows_a_pause(attempt, last.number):
            return None
        is_poll = last.answer == "waiting" and not last.is_duplicate
        return None if is_poll and self._may_be_patient(call, arguments, last) else last

    def _may_be_patient(self, poll: Call, arguments: Any, last: Step) -> bool:
        now = epoch(poll.time)
        is_soon = now and last.time and now - last.time < self._settings.thresholds.busy_wait_seconds
        return not is_soon or any(value and _WAITS.search(key) for key, value in obj(arguments).items())

    def _feed(self, call: Call) -> Step:
        step, memory = step_of(call, self._harness, self._settings), self.memory
        if not self._may_keep_calls:
            step = step.settled()
        if memory.unanswered:
            memory.unanswered -= 1
        else:
            memory.turn += 1
        step.turn, memory.is_answering = memory.turn, not memory.knows_turns
        self._engine.feed(step)
        if step.previous in memory.warnings and step.evidence >= LOOP:
            memory.warnings[step.number] = min(memory.warnings[step.previous], _warnings_due(step))
        memory.warnings.pop(step.number - WINDOW, None)
        if not step.previous:
            memory.refusals = 0
        return step

    def _on_missing_tool(self, call: Call, step: Step) -> Ruling | None:
        if step.known_outcome and not step.failed:  # spares a hook compiling the phrases
            return None
        # A replay's outcomes are worked out on demand, which costs more than this search.
        if not (self._harness.says("unknown-tool").opens(text_of(call.result)) and step.failed):
            return None
        memory = self.memory
        memory.missing = [*(number for number in memory.missing if number > step.number - WINDOW), step.number]
        if len(memory.missing) < MISSING_TO_WARN:
            return None
        is_over = len(memory.missing) >= MISSING_TO_END and not memory.warnings.keys().isdisjoint(memory.missing)
        return Ruling("end" if is_over else "warn", "unknown-tool", len(memory.missing), True)

    def _on_repeat(self, step: Step) -> Ruling | None:
        """Calls that vary cannot be refused beforehand, so they get a warning at each level, then the end."""
        if step.evidence < LOOP or step.strength < _NO_EVIDENCE:
            return None
        if not step.is_duplicate and self._follows_a_pause(step.attempt, step.previous):
            return None
        warnings = self.memory.warnings.get(step.number, 0)
        is_over = step.evidence >= END_AT * LOOP and warnings >= len(WARN_AT)
        if not is_over and warnings >= _warnings_due(step):
            return None
        earlier = (each for each in self.memory.history.steps if each.number == step.previous)
        is_exact = all(each.attempt.key == step.attempt.key for each in earlier)
        return self._ruling("end" if is_over else "warn", step, is_exact)

    def _follows_a_pause(self, attempt: Attempt, last_try: int) -> bool:
        since = (step for step in self.memory.history.steps if step.number > last_try)
        return attempt.pauses or any(step.attempt.pauses for step in since)

    def _ruling(self, action: Action, step: Step, is_exact: bool) -> Ruling:
        rule: Rule = "repeat" if is_exact else "no-progress"
        if step.is_duplicate or step.answer == "waiting":
            rule = "side-effect" if step.is_duplicate else "busy-wait"
        return Ruling(action, rule, step.count, step.failed)


def _warnings_due(step: Step) -> int:
    return sum(step.evidence >= level * LOOP for level in WARN_AT)
