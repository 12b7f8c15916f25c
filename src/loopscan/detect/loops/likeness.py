"""How alike two steps are, and what the later one is worth as evidence when nothing excuses it.

A threshold of n calls makes each repeat worth 1/(n-1).
"""

from loopscan.detect.loops.attempts import asks_the_same, same_target
from loopscan.detect.loops.noise import similarity
from loopscan.detect.loops.outcomes import FAILURES
from loopscan.detect.loops.steps import Step
from loopscan.detect.loops.weights import Weights
from loopscan.model.settings import Thresholds

_FRESH_READINGS = 4
_MOST_GAIN = 2
"""However alike the calls are, it takes at least half the repeats that the threshold for varied calls asks for."""
_FULL_RESULT_WORDS = 30
"""A result with fewer different words may be all boilerplate, and so the same for any call."""


def same_outcome(earlier: Step, step: Step, is_exact: bool, weights: Weights) -> bool:
    if is_exact and earlier.is_duplicate and step.is_duplicate:
        return True  # each has a receipt of its own
    one, other = earlier.outcome, step.outcome
    if one.answer != other.answer or not (step.attempt.key or other.failed):
        return False
    if one.key == other.key:
        return True
    is_failure = other.answer in FAILURES or other.answer == "miss"
    if not (is_failure or (other.answer == "content" and step.attempt.effect == "read" and not is_exact)):
        return False
    echoed = earlier.attempt.words | step.attempt.words
    said, said_again = one.words - echoed, other.words - echoed
    if is_failure:
        return bool(said) and similarity(said, said_again) >= weights.same_error_words
    return said == said_again and one.words != other.words and len(said) >= _FULL_RESULT_WORDS


def worth_of_repeat(earlier: Step, step: Step, thresholds: Thresholds, weights: Weights) -> float:
    one, other, answer = earlier.attempt, step.attempt, step.answer
    is_exact, full = one.key == other.key and one.tool == other.tool, 1 / (thresholds.repeat - 1)
    if is_exact and earlier.is_duplicate and step.is_duplicate:
        return 1.0
    if answer == "waiting":
        return full if asks_the_same(one, other) else 0.0
    if answer == "final":
        return 1 / (thresholds.same_result - 1)
    if not is_exact:
        return _worth_of_variation(earlier, step, thresholds, weights)
    if answer == "unrecorded":
        return 1 / (thresholds.repeat_without_results - 1)
    return full / _FRESH_READINGS if answer == "reading" else full


def _worth_of_variation(earlier: Step, step: Step, thresholds: Thresholds, weights: Weights) -> float:
    one, other, outcome = earlier.attempt, step.attempt, step.outcome
    if outcome.answer == "receipt" and not outcome.forced:
        return 0.0
    alike = similarity(one.words, other.words) if one.tool == other.tool else 0.0
    likeness = min(1.0, max(0.0, (alike - weights.unlike) / (weights.alike - weights.unlike)))
    answer, most = outcome.answer, weights.reworded / (thresholds.repeat - 1)
    # Adding or dropping words rewords a question, while swapping them asks another.
    is_reworded = one.words <= other.words or other.words <= one.words
    if outcome.forced and answer in ("receipt", "brief") and outcome.words:
        return 1 / (thresholds.same_result - 1) if likeness else 0.0
    is_same_miss = answer == "miss" and outcome.failed and earlier.outcome.key == outcome.key
    if answer in FAILURES or (is_same_miss and outcome.words & one.words & other.words):  # what did not vary is missing
        least = 1 / (thresholds.same_error - 1)
    elif answer == "content" and one.tool == other.tool and len(outcome.words) >= _FULL_RESULT_WORDS:
        least = 1 / (thresholds.same_result - 1)
    elif answer in ("miss", "brief", "content") and is_reworded:
        least = 0.0
    else:
        return 0.0
    most = min(most, _MOST_GAIN * (least or 1 / (thresholds.same_result - 1)))
    worth = least + max(0.0, most - least) * likeness
    names_its_subject = not is_reworded and bool(outcome.words & (other.words - one.words))
    if answer != "malformed" and (not same_target(one, other) or (outcome.failed and names_its_subject)):
        worth *= weights.varied_target
    # A script that is rewritten and run in one call is a new, real attempt.
    return worth * weights.varied_change if other.is_command and other.effect == "change" else worth
