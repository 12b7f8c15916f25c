"""A call as the engine sees it. Most calls repeat nothing, so a step is looked at closely only when that is needed."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec import Struct
from xxhash import xxh3_64_intdigest

from loopscan.detect.effects import effect_of
from loopscan.detect.loops.attempts import Attempt, attempt_of, is_among
from loopscan.detect.loops.noise import IN_NUMBERS, digest
from loopscan.detect.loops.outcomes import Answer, Outcome, outcome_of
from loopscan.detect.verdict import Verdict, verdict_on
from loopscan.model.events import Call
from loopscan.model.harness import Harness
from loopscan.model.payloads import epoch, stored
from loopscan.model.settings import Settings

_SIZE_LEEWAY, _LONGEST_RECEIPT = 200, 400
_TAIL, _SHAPE = slice(-400, None), slice(-150, None)


class Step(Struct, array_like=True):
    turn: int
    verdict: Verdict
    spelling: int
    """Equal for calls that are written alike up to their caption, and for all that declare the task done."""
    shape: int
    """Equal for one tool's results that end alike, whatever numbers stand in them."""
    size: int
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

    def look_alikes(self, steps: list[Step]) -> Iterator[Step]:
        """Those that are worth a closer look, latest first."""
        spelling, shape, failed = self.spelling, self.shape, self.verdict == "failed"
        for other in reversed(steps):
            if (
                other.spelling == spelling
                or (failed and other.verdict == "failed")
                or (other.shape == shape and abs(self.size - other.size) <= _SIZE_LEEWAY)
            ):
                yield other

    def learn_from(self, earlier: Step) -> None:
        """Most steps of a loop are copies to the letter, which need not be looked at again."""
        if self.source and earlier.source and _as_logged(self.source[0]) == _as_logged(earlier.source[0]):
            self.known_attempt, self.known_outcome = earlier.attempt, earlier.outcome

    def settled(self) -> Step:
        """Leaves only hashes and numbers, and no log text, so that the step can be kept and saved."""
        self.known_outcome, self.known_time, self.source = self.outcome, self.time, None
        self.attempt.wording, self.outcome.wording = self.attempt.words, self.outcome.words
        return self


def _as_logged(call: Call) -> tuple[object, ...]:
    return call.name, call.arguments, call.result, call.status, call.exit_code, call.turn.stop, call.turn.offer


def step_of(call: Call, harness: Harness, settings: Settings) -> Step:
    (tool, is_final, writes), turn = _tool(call.name, harness), call.turn
    uncaptioned = bytes(call.arguments).partition(b"description")[0]
    spelling = shape = tool if is_final else xxh3_64_intdigest(uncaptioned, tool)
    # Receipts look alike whatever was done.
    if not writes or len(call.result) > _LONGEST_RECEIPT or turn.stop == "length" or (turn.offer and turn.offer.forced):
        shape = xxh3_64_intdigest(stored(call.result, _TAIL).translate(None, IN_NUMBERS)[_SHAPE], tool)
    may_repeat = call.opaque or is_among(call.name, settings.repeatable_tools)
    source = call, harness, settings
    return Step(turn.step, verdict_on(call, harness), spelling, shape, len(call.result), may_repeat, source)


@lru_cache(maxsize=1024)
def _tool(name: str, harness: Harness) -> tuple[int, bool, bool]:
    """Its hash, whether it declares the task done, and whether it only writes."""
    return digest(name), harness.is_final(name), effect_of(name, None, harness) == "change"
