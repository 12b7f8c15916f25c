"""The model ended its run, and nobody got an answer."""

from collections.abc import Iterator

from loopscan.detect.ending import delivered_otherwise, ended_in_silence
from loopscan.detect.incident import Case, Incident
from loopscan.detect.triggers import is_automatic
from loopscan.model.events import Run
from loopscan.model.harness import Harness
from loopscan.model.payloads import is_blank


def detect(case: Case) -> Iterator[Incident]:
    streaks: list[list[int]] = []
    wordless = [turn for turn in case.replies if turn.stop == "end" and is_blank(turn.said)]
    for index in case.by_run(wordless) if wordless else ():
        run = case.session.runs[index]
        if ended_in_silence(run) and _owed_an_answer(run, case.session.harness) and not _explained(run, case):
            if streaks and streaks[-1][-1] == index - 1:
                streaks[-1].append(index)
            else:
                streaks.append([index])
    for streak in streaks:
        turns = [case.session.runs[index].turns[-1] for index in streak]
        how = "after thinking, with no reply" if turns[0].thinking else "with an empty reply"
        yield Incident(
            detector="silent-exit",
            category="silent-exit",
            kind="silent-exit",
            run=streak[0],
            last_run=streak[-1],
            events=turns,
            count=len(turns),
            summary=f"{'the run' if len(turns) == 1 else f'{len(turns)} runs in a row'} ended {how}",
            outcome="silent",
        )


def _owed_an_answer(run: Run, harness: Harness) -> bool:
    if is_automatic(run, harness):
        return False
    has_spoken = any(not turn.calls and turn.stop == "end" and not is_blank(turn.said) for turn in run.turns)
    return not has_spoken and not delivered_otherwise(run, harness) and not any(m.kind == "error" for m in run.markers)


def _explained(run: Run, case: Case) -> bool:
    """Silence straight after another incident is that incident's outcome."""
    return bool(run.calls) and run.calls[-1].step in case.claimed
