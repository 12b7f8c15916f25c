import subprocess
import sys

import writers
from conftest import ROOT, save, save_all
from stories import CONTRACT, loop

LOGS = {
    "found": (loop(), "loop", "2-7", "a"),
    "elsewhere": (loop(), "loop", "30-40", "a"),
    "mislabelled": (loop(), "none", "-", "b"),
    "healthy": (CONTRACT["healthy"][0], "none", "-", "b"),
    "unscored": (loop(), "unclear", "-", "b"),
}


def test_figures_are_given_by_source_and_with_each_left_out():
    folder = save_all({name: writers.openclaw(story) for name, (story, *_) in LOGS.items()})
    rows = ["file\tlabel\tspans\tsource", *("\t".join((name, *rest)) for name, (_, *rest) in LOGS.items())]
    table = save("\n".join(rows), "labels.tsv")
    command = [sys.executable, "-m", "evaluation", folder.resolve(), table.resolve(), "--fit", "3"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    for figures in "a 1 1 0 0 1.00 0.50 nan", "b 0 0 1 1 0.00 nan nan", "all 1 1 1 1 0.50 0.50 nan":
        assert lines.count(figures) == 2
