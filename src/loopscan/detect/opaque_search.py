"""Built-in searches whose arguments are receipts. No two look alike, so only their number shows a loop."""

from collections.abc import Iterator

from loopscan.detect.ending import has_answer
from loopscan.detect.incident import Case, Incident

# The bounds that clients put on such a search.
_ROUNDS, _CALLS = 4, 8


def detect(case: Case) -> Iterator[Incident]:
    for index, run in enumerate(case.session.runs):
        made = run.calls
        if len(made) < 2 or not made[-1].opaque or has_answer(run, case.session.harness):
            continue
        calls = [call for call in made if call.opaque]
        rounds, tool = len({call.turn.step for call in calls}), calls[0].name
        if len(calls) > _CALLS:
            yield Incident(
                detector="no-progress",
                category="loop",
                kind="no-progress",
                run=index,
                events=calls,
                count=len(calls),
                summary=f"{tool} searched {len(calls):,} times over {rounds} rounds (the log does not show for what)",
                tool=tool,
            )
        elif rounds >= _ROUNDS:
            yield Incident(
                detector="budget",
                category="budget",
                kind="steps",
                run=index,
                events=calls[-1:],
                count=1,
                summary=f"suspected budget stop: the log ends after {rounds} rounds of {tool}, a common cap",
                tool=tool,
                outcome="budget",
                causes=["search-round-cap"],
            )
