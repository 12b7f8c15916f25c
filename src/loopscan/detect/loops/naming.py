"""Names an episode, and says only what is true of all its calls."""

from collections import Counter
from itertools import pairwise
from statistics import median

from loopscan.detect.incident import Incident, times
from loopscan.detect.loops.attempts import asks_the_same
from loopscan.detect.loops.engine import LOOP
from loopscan.detect.loops.episodes import Episode, EpisodeTracker
from loopscan.detect.loops.steps import Step
from loopscan.model.events import Call, Session

_CRITICAL_DUPLICATES = 3
_LOOK_AHEAD = 20
_NAMED_TOOLS = 3


def incident_of(episode: Episode, tracker: EpisodeTracker, session: Session) -> Incident:
    numbers = sorted(episode.numbers)
    steps, calls = [tracker.steps[n - 1] for n in numbers], [tracker.calls[n - 1] for n in numbers]
    typical = _typical(steps)
    main, evidence = calls[typical], max(step.evidence for step in steps)
    duplicates = _duplicates(steps)
    ended = _ended_by_itself(steps[-1], tracker.steps)
    kind, summary = _kind_and_summary(steps, calls, typical, duplicates, ended)
    # A wait that came to its end, or an outage that was ridden out, takes twice the evidence.
    evidence /= 2 if ended else 1
    is_loop = episode.is_loop and evidence >= LOOP
    return Incident(
        detector="side-effect" if duplicates else kind,
        category="loop",
        kind=kind,
        run=session.run_of(calls[0]),
        last_run=session.run_of(calls[-1]),
        events=calls,
        count=len(calls),
        summary=summary,
        tool=main.name,
        typical=main,
        wasted=[call for call, step in zip(calls, steps, strict=True) if step.previous in episode.numbers],
        duplicates=duplicates,
        severity="info" if not is_loop else "critical" if duplicates >= _CRITICAL_DUPLICATES else None,
        confidence=round(evidence**2 / (1 + evidence**2), 2),
        reasons=_reasons(steps),
    )


def _typical(steps: list[Step]) -> int:
    """The first step with the commonest error, or with no errors, the commonest outcome."""
    tally = Counter((step.failed, step.outcome.key) for step in steps)
    best = max(tally, key=lambda key: (key[0] and tally[key] > 1, tally[key]))
    return next(place for place, step in enumerate(steps) if (step.failed, step.outcome.key) == best)


def _duplicates(steps: list[Step]) -> int:
    went_out = [step.attempt.key for step in steps if step.is_duplicate and not step.is_assumed]
    return len(went_out) - len(set(went_out))


def _ended_by_itself(last: Step, all_steps: list[Step]) -> bool:
    if last.answer not in ("waiting", "outage", "rate-limit") or last.outcome.launched:
        return False
    later = all_steps[last.number : last.number + _LOOK_AHEAD]
    asked = (s for s in later if asks_the_same(s.attempt, last.attempt))
    return any(step.answer not in (last.answer, "unrecorded") and not step.failed for step in asked)


def _kind_and_summary(
    steps: list[Step], calls: list[Call], typical: int, duplicates: int, ended: bool
) -> tuple[str, str]:
    main, tool, count = steps[typical], calls[typical].name, len(steps)
    attempts = Counter((step.attempt.tool, step.attempt.key) for step in steps)
    names = list(dict.fromkeys(call.name for call in calls))
    tools = _listed(names)
    one_message = ", within one message" if calls[0].turn is calls[-1].turn else ""
    if duplicates and len(attempts) == 1:
        sent = times(duplicates + 1)
        if main.outcome.launched:
            return "repeat", f"{tool} launched the same job {sent} without checking on it"
        return "repeat", f"the same {tool} call went through {sent}, so its side effect happened {sent}"
    if all(step.answer == "waiting" for step in steps):
        gaps = [later.time - earlier.time for earlier, later in pairwise(steps) if earlier.time and later.time]
        pace = f", about every {median(gaps):.0f} s," if gaps else ""
        return "busy-wait", f"{tool} polled {count:,} times{pace} with nothing new{' until the job ended' * ended}"
    if all(step.answer == "final" for step in steps):
        return "no-progress", f"the agent declared the task done {times(count)} with {tool}, and was sent back to it"
    ending = _ending(steps, main) + one_message
    if len(attempts) == 1:
        if not main.attempt.key:
            return "repeat", f"a call to {tool} was rejected {times(count)}"
        if main.attempt.is_command:
            return "repeat", f"{tool} ran the same command {times(count)} with {ending}"
        return "repeat", f"{tool} was called {times(count)} with the same arguments and {ending}"
    changes_of_call = sum(one.attempt.key != other.attempt.key for one, other in pairwise(steps))
    if changes_of_call >= 2 * len(attempts):
        return (
            "cycle",
            f"{len(attempts)} calls ({tools}) were repeated in rotation, {count:,} calls in all{one_message}",
        )
    was = "was" if len(names) == 1 else "were"
    return "no-progress", f"{tools} {was} called {times(count)} in {len(attempts)} variations with {ending}"


def _listed(names: list[str]) -> str:
    *first, last = names if len(names) <= _NAMED_TOOLS else (*names[: _NAMED_TOOLS - 1], "other tools")
    return f"{', '.join(first)} and {last}" if first else last


def _ending(steps: list[Step], main: Step) -> str:
    if main.answer == "unrecorded":
        return "no recorded result"
    if all(step.answer == "malformed" and not step.outcome.words for step in steps):
        return "its arguments cut off at the output limit"
    failures = sum(step.failed for step in steps)
    noun = "error" if failures == len(steps) else "result"
    outcomes = len({step.outcome.key for step in steps})
    if outcomes == 1:
        return f"the same {noun}"
    members = {step.number for step in steps}
    series = sum(step.previous not in members for step in steps)
    return f"nearly the same {noun}" if series == 1 else f"{min(series, outcomes)} recurring {noun}s"


def _reasons(steps: list[Step]) -> list[str]:
    by_number = {step.number: step for step in steps}
    repeats = [(by_number[step.previous], step) for step in steps if step.previous in by_number]
    tallies = {
        "repeated an earlier call exactly": sum(a.attempt.key == b.attempt.key for a, b in repeats),
        "varied an earlier call and got its outcome": sum(a.attempt.key != b.attempt.key for a, b in repeats),
        "failed": sum(step.failed for step in steps),
        "came after other work or a message, and count for less": sum(b.weight < 1 for _, b in repeats),
    }
    reasons = [f"{count:,} of {len(steps):,} calls {what}" for what, count in tallies.items() if count]
    is_unexcused = all(step.weight == 1 for _, step in repeats)
    return [*reasons, "nothing in between gave reason to expect another outcome"] if is_unexcused else reasons
