"""Gathers the evidence for a loop, one step at a time and in bounded memory.

A step that repeats an earlier one takes over its evidence and adds to it. How much depends on how alike the two are,
and on what happened in between. A scan, `watch` and the guard all drive this one engine.
"""

from msgspec import Struct

from loopscan.detect.loops.noise import similarity
from loopscan.detect.loops.steps import FAILURES, Attempt, Step
from loopscan.detect.loops.weights import FITTED, Weights
from loopscan.model.settings import Thresholds

WINDOW = 60
MOST_EVIDENCE = 5.0
LOOP = 0.999
"""The evidence at which a loop opens: 1, but for rounding."""
_SLACK = 1.25
"""A little excuse costs nothing, so that three tries with a look between them still count as three."""
_LONG_PAUSE_SECONDS = 600
_FRESH_READINGS = 4
_CANDIDATES = 3
_FULL_RESULT_WORDS = 20


class History(Struct, gc=False):
    """All that the engine remembers. It can be saved between two calls."""

    steps: list[Step] = []
    count: int = 0
    messages: int = 0
    duplicates_in_turn: int = 0


class LoopEngine:
    def __init__(self, thresholds: Thresholds, history: History | None = None, weights: Weights = FITTED) -> None:
        self.history = history or History()
        self._thresholds, self._weights = thresholds, weights

    def note_message(self) -> None:
        """A person spoke, who may have asked for a retry."""
        self.history.messages += 1

    def start_task(self) -> None:
        """What follows has nothing to do with what came before, as when a schedule wakes the agent."""
        self.history.steps.clear()

    def feed(self, step: Step) -> Step:
        """Fills in the step's `evidence` and `count`."""
        history = self.history
        step.number = history.count = history.count + 1
        step.messages = history.messages
        if not history.steps or history.steps[-1].turn != step.turn:
            history.duplicates_in_turn = 0
        if step.answer == "not-run":
            step.is_new = False
        else:
            self._link(step)
        history.steps.append(step)
        del history.steps[:-WINDOW]
        return step

    def evidence_against(self, attempt: Attempt) -> tuple[Step, float] | None:
        """For a call that has not run yet: its last try, and the evidence that is left after what happened since."""
        history = self.history
        last = self._last_try(attempt)
        if last is None or attempt.may_repeat:
            return None
        return last, self._carried(last, *self._between(last, history.count + 1, history.messages, None))

    def _last_try(self, attempt: Attempt) -> Step | None:
        tries = (step for step in reversed(self.history.steps) if step.attempt.key == attempt.key)
        return next((step for step in tries if step.answer != "not-run"), None) if attempt.key else None

    def _link(self, step: Step) -> None:
        last = self._last_try(step.attempt)
        if last is not None and step.answer in ("withheld", "unrecorded"):  # no answer is no news
            step.answer, step.outcome, step.words, step.failed = last.answer, last.outcome, last.words, last.failed
            step.is_assumed = True
        if step.attempt.may_repeat:
            step.is_new = False
            return
        candidates, has_exact = 0, False
        for earlier in reversed(self.history.steps):
            is_exact = earlier.attempt.key == step.attempt.key
            if has_exact if is_exact else candidates >= _CANDIDATES:
                continue
            if not self._same_outcome(earlier, step, is_exact):
                continue
            has_exact, candidates = has_exact or is_exact, candidates + (not is_exact)
            if is_exact:
                earlier.is_new = step.is_new = False
                self.history.duplicates_in_turn += earlier.turn == step.turn
            if is_exact or self._worth(earlier, step):
                self._reassess(earlier)
                self._weigh(earlier, step)

    def _same_outcome(self, earlier: Step, step: Step, is_exact: bool) -> bool:
        if is_exact and is_duplicate(earlier) and is_duplicate(step):
            return True  # each has a receipt of its own
        if earlier.answer != step.answer or not (step.attempt.key or step.failed):
            return False
        if earlier.outcome == step.outcome:
            return True
        is_failure = step.answer in FAILURES or step.answer == "miss"
        if not (is_failure or (step.answer == "content" and step.attempt.effect == "read" and not is_exact)):
            return False
        echoed = earlier.attempt.words | step.attempt.words
        one, other = earlier.words - echoed, step.words - echoed
        if is_failure:
            return bool(one) and similarity(one, other) >= self._weights.same_error_words
        return one == other and earlier.words != step.words and len(one) >= _FULL_RESULT_WORDS

    def _reassess(self, step: Step) -> None:
        """On a cycle's first lap each call is new, and seems to excuse the others. A lap later that is known."""
        place = step.previous - step.number + self._place(step)
        if step.weight < 1 and step.previous and place >= 0:
            self._weigh(self.history.steps[place], step)

    def _place(self, step: Step) -> int:
        return step.number - self.history.steps[0].number

    def _weigh(self, earlier: Step, step: Step) -> None:
        """Links the step to the earlier one, unless it has a link with more evidence."""
        left, news = self._between(earlier, step.number, step.messages, step.time)
        strength = left * self._worth(earlier, step)
        evidence = min(MOST_EVIDENCE, self._carried(earlier, left, news) + strength)
        if evidence > step.evidence or not step.previous:
            step.previous, step.count = earlier.number, earlier.count + 1 if left else 1
            step.strength, step.weight, step.evidence = strength, left, evidence

    def _carried(self, earlier: Step, left: float, news: int) -> float:
        """Evidence fades with new work, and drops when there is more of an excuse than there was before."""
        if not earlier.evidence:
            return 0.0
        return earlier.evidence * (self._weights.memory**news * min(1.0, left / earlier.weight) if left < 1 else 1)

    def _worth(self, earlier: Step, step: Step) -> float:
        """What this repeat adds when nothing excuses it. A threshold of n calls makes each repeat worth 1/(n-1)."""
        thresholds, one, other = self._thresholds, earlier.attempt, step.attempt
        is_exact, answer = one.key == other.key and one.tool == other.tool, step.answer
        full = 1 / (thresholds.repeat - 1)
        if is_exact and is_duplicate(earlier) and is_duplicate(step):
            return 1.0
        if earlier.turn == step.turn:  # the model saw no result in between, so a few copies are a fan-out
            return full if is_exact and self.history.duplicates_in_turn >= thresholds.parallel_duplicates else 0.0
        if answer == "waiting":
            return self._worth_of_poll(earlier, step) if asks_the_same(one, other) else 0.0
        if is_exact:
            if answer == "unrecorded":
                return 1 / (thresholds.repeat_without_results - 1)
            return full / _FRESH_READINGS if answer == "reading" else full
        return self._worth_of_variation(earlier, step)

    def _worth_of_variation(self, earlier: Step, step: Step) -> float:
        thresholds, weights, one, other = self._thresholds, self._weights, earlier.attempt, step.attempt
        alike = similarity(one.words, other.words) if one.tool == other.tool else 0.0
        likeness = min(1.0, max(0.0, (alike - weights.unlike) / (weights.alike - weights.unlike)))
        answer, most = step.answer, weights.reworded / (thresholds.repeat - 1)
        if step.forced and answer in ("receipt", "brief") and step.words:
            return 1 / (thresholds.same_result - 1) if likeness else 0.0
        if (
            answer == "miss"
            and earlier.outcome == step.outcome
            and step.failed
            and step.words & one.words & other.words
        ):
            answer = "error"  # what is missing is the part that did not vary
        if answer in FAILURES:
            least = 1 / (thresholds.same_error - 1)
        elif answer == "content" and one.tool == other.tool:
            least = 1 / (thresholds.same_result - 1)
        elif answer in ("miss", "brief"):
            least, most = 0.0, most * weights.varied_miss
        else:
            return 0.0
        worth = least + max(0.0, most - least) * likeness
        if answer != "malformed" and not same_target(one, other):
            worth *= weights.varied_target
        # A script that is rewritten and run in one call is a new, real attempt.
        return worth * weights.varied_change if other.is_command and other.effect == "change" else worth

    def _worth_of_poll(self, earlier: Step, step: Step) -> float:
        if earlier.time and step.time:
            is_patient = step.time - earlier.time >= self._thresholds.busy_wait_seconds
        else:
            is_patient = step.attempt.pauses or self.history.steps[self._place(step) - 1].attempt.pauses
        return 1e-9 if is_patient else 1 / (self._thresholds.busy_wait - 1)

    def _between(self, earlier: Step, number: int, messages: int, time: float | None) -> tuple[float, int]:
        """How much of a repeat's worth is left by what happened since the earlier step, and how many steps were new."""
        weights, answer, place = self._weights, earlier.answer, self._place(earlier)
        between = self.history.steps[place + 1 : place + number - earlier.number]
        new = [step for step in between if step.is_new and step.attempt.effect != "wait"]
        new = [s for s in new if (s.answer, s.outcome) != (answer, earlier.outcome) or s.answer == "receipt"]
        changes = sum(step.attempt.effect in ("change", "send") and _took_effect(step) for step in new)
        runs = sum(step.attempt.effect == "run" and _took_effect(step) for step in new)
        spoke = messages > earlier.messages
        if is_duplicate(earlier):
            is_fair = between if earlier.launched else (changes or runs) and earlier.attempt.is_command
            return float(not (spoke or is_fair)), 0
        if answer == "malformed":
            left = weights.message_after_failure**spoke
        elif answer in FAILURES or earlier.failed:
            left = weights.news_after_failure ** (len(new) - runs - changes) * weights.run_after_failure**runs
            left *= weights.change_after_failure**changes * weights.message_after_failure**spoke
        elif answer == "waiting":
            return (not changes) * weights.message_after_failure**spoke, 0
        elif changes or (new and answer in ("receipt", "reading", "unrecorded")):
            return 0.0, len(new)  # checking on a change is no repeat, and a receipt says nothing of the effect
        else:
            left = weights.news_after_success ** (len(new) - runs) * weights.run_after_success**runs
            left *= weights.message_after_success**spoke
        paused = earlier.attempt.pauses or any(step.attempt.pauses for step in between)
        if paused or answer == "rate-limit" or (time and earlier.time and time - earlier.time > _LONG_PAUSE_SECONDS):
            left *= weights.pause
        return min(1.0, left * _SLACK), len(new)


def is_duplicate(step: Step) -> bool:
    """Whether doing it again would double its effect."""
    return step.launched or (step.attempt.effect == "send" and step.answer == "receipt")


def same_target(one: Attempt, other: Attempt) -> bool:
    """One file may be named with more or fewer of its folders."""
    return one.target <= other.target or other.target <= one.target


def asks_the_same(one: Attempt, other: Attempt) -> bool:
    """Polls of one job are one wait, whatever their offsets and limits."""
    return one.key == other.key or (one.tool == other.tool and bool(one.target) and one.target == other.target)


def _took_effect(step: Step) -> bool:
    """A command that writes a file and then fails has still written it."""
    did_fail = step.failed or step.answer in FAILURES
    return not did_fail or (step.attempt.is_command and step.attempt.effect == "change")
