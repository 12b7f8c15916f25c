"""The engine's fitted numbers. `python -m evaluation --fit` finds them, and docs/accuracy.md says on what."""

from msgspec import Struct


class Weights(Struct, frozen=True):
    # What is left of a repeat's worth for each of these that came since the last time.
    news_after_failure: float = 0.88
    news_after_success: float = 0.86
    run_after_failure: float = 0.56
    run_after_success: float = 0.31
    change_after_failure: float = 0.15
    message_after_failure: float = 0.51
    message_after_success: float = 0.36
    pause: float = 0.22
    fading: float = 0.25
    """Earlier evidence is multiplied by what is left, to this power."""
    company: float = 0.84
    """How much of its worth a repeat gains when the call before it is part of a series too."""
    # Arguments are another attempt up to the first similarity, and the same attempt from the second.
    unlike: float = 0.41
    alike: float = 0.87
    # What a varied attempt counts for: at most, at another target, and if it writes something.
    reworded: float = 0.77
    varied_target: float = 0.45
    varied_change: float = 0.63
    same_error_words: float = 0.81


FITTED = Weights()
