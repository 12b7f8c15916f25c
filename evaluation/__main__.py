"""python -m evaluation FOLDER TABLE [FOLDER TABLE ...]: precision and recall of loop findings, by source."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from evaluation.fit import fitted, left_out, trials
from evaluation.labels import read_logs
from evaluation.score import Judged, figures, judge
from loopscan.detect.loops.weights import FITTED

_RESULTS = "found", "missed", "false alarm", "silent"


def main(
    sets: Annotated[list[Path], typer.Argument(exists=True, help="Each folder of logs, then its table of labels.")],
    fit: Annotated[int, typer.Option(help="Fit on this many draws, leaving out one source at a time.")] = 0,
    mistakes: Annotated[bool, typer.Option(help="List each miss and false alarm.")] = False,
) -> None:
    if len(sets) % 2:
        raise typer.BadParameter("Give a table of labels after each folder.")
    logs = [log for folder, table in zip(sets[::2], sets[1::2], strict=True) for log in read_logs(folder, table)]
    _report("With the shipped weights", judge(logs, FITTED), mistakes)
    if fit:
        tried = list(trials(logs, fit))
        _report("With each source left out of the fit", list(left_out(logs, tried)), mistakes)
        print(f"Fitted on all sources: {fitted(tried)}")


def _report(title: str, judged: list[Judged], mistakes: bool) -> None:
    print(f"{title}\n{'source':50}", *_RESULTS, "precision", "recall", "long", sep="\t")
    sources = sorted({each.source for each in judged})
    for name, own in (*((s, [each for each in judged if each.source == s]) for s in sources), ("all", judged)):
        tally = Counter(each.result for each in own)
        print(f"{name:50}", *(tally[result] for result in _RESULTS), *(f"{x:.2f}" for x in figures(own)), sep="\t")
    for each in judged:
        if mistakes and each.result in ("missed", "false alarm"):
            print(f"{each.result}: {each.place}")
    print()


if __name__ == "__main__":
    typer.run(main)
