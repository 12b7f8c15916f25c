"""Gathers the evidence for a loop, one step at a time and in bounded memory.

A step that repeats an earlier one takes over its evidence and adds to it. How much depends on how alike the two are
(likeness.py), and on what happened in between (excuses.py).
A scan, `watch` and the guard all drive this one engine.
"""

from itertools import takewhile

from msgspec import Struct

from loopscan.detect.loops.attempts import Attempt
from loopscan.detect.loops.excuses import left_after, worth_after_pauses
from loopscan.detect.loops.likeness import same_outcome, worth_of_repeat
from loopscan.detect.loops.steps import Step
from loopscan.detect.loops.weights import FITTED, Weights
from loopscan.model.settings import Thresholds

WINDOW = 60
MOST_EVIDENCE = 5.0
LOOP = 0.999
"""The evidence at which a loop opens: 1, but for rounding."""
_SAMPLES, _UNLIKE_ANSWERS = 10, 3
_VARIATIONS = 3
"""A step is weighed against its last exact try, and so many of the other calls since then that had its outcome."""


class History(Struct):
    """All that the engine remembers. If its steps are settled, it can be saved between two calls."""

    steps: list[Step] = []
    signs: dict[int, int] = {}
    """For each spelling and shape among the steps, the number of the last that has it."""
    count: int = 0
    messages: int = 0


class LoopEngine:
    def __init__(self, thresholds: Thresholds, history: History | None = None, weights: Weights = FITTED) -> None:
        self.history = history or History()
        self._thresholds, self._weights = thresholds, weights

    def note_message(self) -> None:
        """A person spoke, who may have asked for a retry."""
        self.history.messages += 1

    def note_sending_back(self) -> None:
        """The agent was told to go on."""
        if self.history.steps:
            self.history.steps[-1].was_sent_back = True

    def start_task(self) -> None:
        """What follows has nothing to do with what came before, as when a schedule wakes the agent."""
        self.history.steps.clear()
        self.history.signs.clear()

    def feed(self, step: Step) -> Step:
        """Fills in the step's `evidence` and `count`."""
        history, signs = self.history, self.history.signs
        step.number = history.count = history.count + 1
        step.messages = history.messages
        if step.may_repeat or (step.verdict == "not-run" and step.answer == "not-run"):
            step.is_new = False
        elif step.verdict != "ok" or step.shape in signs or step.spelling in signs:
            self._link(step)
        history.steps.append(step)
        signs[step.spelling] = signs[step.shape] = step.number
        if len(history.steps) > WINDOW:
            oldest = history.steps.pop(0)
            for sign in oldest.spelling, oldest.shape:
                if signs.get(sign) == oldest.number:
                    del signs[sign]
        return step

    def evidence_against(self, attempt: Attempt) -> tuple[Step, float] | None:
        """For a call that has not run yet: its last try, and the evidence that is left after what happened since."""
        if (last := self._last_try(attempt)) is None:
            return None
        left = left_after(last, self._between(last, self.history.count + 1), self.history.messages, self._weights)
        return last, self._carried(last, left)

    def _last_try(self, attempt: Attempt) -> Step | None:
        tries = (step for step in reversed(self.history.steps) if step.attempt.key == attempt.key)
        return next((step for step in tries if step.answer != "not-run"), None) if attempt.key else None

    def _link(self, step: Step) -> None:
        if step.verdict not in ("ok", "failed") and (last := self._last_try(step.attempt)):  # no answer is no news
            step.known_outcome, step.is_assumed, step.spelling = last.outcome, True, last.spelling
        variations = 0
        for earlier in step.look_alikes(self.history.steps):
            if earlier.spelling == step.spelling and not step.is_assumed:
                step.learn_from(earlier)
            is_exact = earlier.attempt.key == step.attempt.key
            if not is_exact and (variations >= _VARIATIONS or earlier.turn == step.turn):
                continue
            if not same_outcome(earlier, step, is_exact, self._weights):
                continue
            variations += 1
            if is_exact:
                earlier.is_new = step.is_new = False
            if (worth := self._worth(earlier, step)) or is_exact:
                step.is_new &= step.answer == "receipt"
                self._reassess(earlier)
                self._weigh(earlier, step, worth)
            if is_exact:  # it has taken over the evidence of all that came before it
                return

    def _worth(self, earlier: Step, step: Step) -> float:
        if step.answer == "brief" and self._is_sampling(step):
            return 0.0
        if earlier.turn != step.turn or step.is_duplicate:
            return worth_of_repeat(earlier, step, self._thresholds, self._weights)
        # The model saw no result in between, so a few copies are a fan-out.
        copies = sum(each.turn == step.turn and each.count > 1 for each in self.history.steps) + 1
        return float(copies >= self._thresholds.parallel_duplicates)

    def _is_sampling(self, step: Step) -> bool:
        """Whether the same call, with no other in between, keeps giving unlike answers, as a die or a sensor does."""
        tries = takewhile(lambda each: each.spelling == step.spelling, reversed(self.history.steps[-_SAMPLES:]))
        return len({step.outcome.key, *(each.outcome.key for each in tries)}) >= _UNLIKE_ANSWERS

    def _reassess(self, step: Step) -> None:
        """On a cycle's first lap each call is new, and seems to excuse the others. A lap later that is known."""
        place = step.previous - self.history.steps[0].number
        if step.weight < 1 and step.previous and place >= 0:
            earlier = self.history.steps[place]
            self._weigh(earlier, step, self._worth(earlier, step))

    def _weigh(self, earlier: Step, step: Step, worth: float) -> None:
        """Links the step to the earlier one, unless it has a link with more evidence."""
        between = self._between(earlier, step.number)
        is_batch = earlier.turn == step.turn and not step.is_duplicate
        left = 1.0 if is_batch else left_after(earlier, between, step.messages, self._weights)
        strength = left * worth
        if strength and not (is_batch or step.is_duplicate):
            strength = left * worth_after_pauses(earlier, step, between, worth, self._thresholds, self._weights)
            if between and between[-1].count >= self._thresholds.repeat:
                strength += self._weights.company * min(strength, between[-1].strength)
        evidence = min(MOST_EVIDENCE, self._carried(earlier, left) + strength)
        if evidence > step.evidence or not step.previous:
            step.previous, step.count = earlier.number, earlier.count + 1 if left else 1
            step.strength, step.weight, step.evidence = strength, left, evidence

    def _carried(self, earlier: Step, left: float) -> float:
        """However long a loop has run, a real change gives the next try a fair chance."""
        faded: float = earlier.evidence * left**self._weights.fading
        return min(faded, MOST_EVIDENCE * left)

    def _between(self, earlier: Step, number: int) -> list[Step]:
        first = self.history.steps[0].number
        return self.history.steps[earlier.number - first + 1 : number - first]
