"""A call as the engine sees it. Most calls repeat nothing, so a step is looked at closely only when that is needed."""

from string import ascii_letters, digits
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from loopscan.detect.loops.attempts import Attempt, attempt_of, is_among
from loopscan.detect.loops.noise import digest
from loopscan.detect.loops.outcomes import Answer, Outcome, outcome_of
from loopscan.detect.verdict import Verdict, verdict_on
from loopscan.model.events import Call
from loopscan.model.harness import Harness
from loopscan.model.payloads import epoch, stored
from loopscan.model.settings import Settings

_TAIL, _SHAPE = slice(-400, None), slice(-40, None)
_ALPHANUMERIC = (ascii_letters + digits).encode()


class Step(Struct, array_like=True):
    turn: int
    verdict: Verdict
    spelling: int
    """Equal for calls that are written alike to the letter, and for all that declare the task done."""
    shape: int
    """Equal for one tool's results that end in the same punctuation, whatever ids and numbers stand in it."""
    may_repeat: bool
    source: Any
    """The call, its harness and the settings, until the step is settled."""
    known_attempt: Attempt | None = None
    known_outcome: Outcome | None = None
    known_time: float | None = None
    # The engine fills in the rest.
    number: int = 0
    messages: int = 0
    """How many a person had sent by then."""
    is_new: bool = True
    was_sent_back: bool = False
    """The harness or a person spoke before the next call."""
    is_assumed: bool = False
    """It got no answer, and is taken to have come out as the last try did."""
    previous: int = 0
    """The number of the step that this one repeats."""
    strength: float = 0.0
    """What that repeat adds to the evidence."""
    weight: float = 1.0
    """1 if there was no reason to expect another outcome this time, and down to 0 with every such reason."""
    evidence: float = 0.0
    """From 1, the agent is in a loop."""
    count: int = 1
    """The steps in this series of repeats."""

    @property
    def attempt(self) -> Attempt:
        if self.known_attempt is None:
            call, harness, settings = self.source
            self.known_attempt = attempt_of(call.name, call.decoded_arguments(), harness, settings)
        return self.known_attempt

    @property
    def outcome(self) -> Outcome:
        if self.known_outcome is None:
            call, harness, _ = self.source
            self.known_outcome = outcome_of(call, self.attempt, self.verdict, harness)
        return self.known_outcome

    @property
    def time(self) -> float | None:
        if self.known_time is None and self.source:
            self.known_time = epoch(self.source[0].result_time) or epoch(self.source[0].time)
        return self.known_time

    @property
    def answer(self) -> Answer:
        return self.outcome.answer

    @property
    def failed(self) -> bool:
        return self.outcome.failed

    @property
    def is_duplicate(self) -> bool:
        """Whether doing it again would double its effect."""
        outcome = self.outcome
        return outcome.launched or (outcome.answer == "receipt" and self.attempt.effect == "send")

    def settled(self) -> "Step":
        """Leaves only hashes and numbers, and no log text, so that the step can be kept and saved."""
        self.known_outcome, self.known_time, self.source = self.outcome, self.time, None
        return self


def step_of(call: Call, harness: Harness, settings: Settings) -> Step:
    tool = digest(call.name)
    return Step(
        call.turn.step,
        verdict_on(call, harness),
        tool if harness.is_final(call.name) else xxh3_64_intdigest(call.arguments, tool),
        xxh3_64_intdigest(stored(call.result, _TAIL).translate(None, _ALPHANUMERIC)[_SHAPE], tool),
        call.opaque or is_among(call.name, settings.repeatable_tools),
        (call, harness, settings),
    )
