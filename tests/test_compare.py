"""Did it get better?"""

import json
import random
from pathlib import Path

import pytest
from archives import DAY, HEALTHY, RATE_LIMITED, archive, mixed
from conftest import ROOT, cli, save
from stories import User, loop, say

import loopscan
from loopscan.analytics.statistics import Sample, p_of_ranks, p_of_sessions, p_value


@pytest.mark.parametrize(
    ("before", "after", "code", "verdict"),
    [
        (2, 14, 1, "Worse: runs with an incident rose from 5.0% to 35.0% (p = 0.001)."),
        (14, 2, 0, "Better: runs with an incident fell from 35.0% to 5.0% (p = 0.001)."),
        (4, 7, 0, "No clear change: runs with an incident were 4 of 40 before and 7 of 40 after, which chance can"),
        (0, 0, 0, "No change: no incident in 40 runs before or 40 after."),
    ],
)
def test_the_verdict(before, after, code, verdict):
    ran = cli("compare", mixed("old", before, 40), mixed("new", after, 40))
    assert ran.code == code and ran.words.startswith(verdict)


def test_saved_reports_compare_as_their_logs_do():
    old, new = mixed("old", 2, 30), mixed("new", 14, 30)
    saved = [save(cli("audit", folder, "-f", "json").out, f"{folder}.json") for folder in (old, new)]
    direct, from_saved = (cli("compare", *sides, "-f", "json").json for sides in ((old, new), saved))
    for key in "verdict", "rates", "length":
        assert from_saved[key] == direct[key]
    for key in "wasted_calls", "wasted_tokens", "wasted_usd", "spent_usd", "runs":
        assert from_saved["after"]["totals"][key] == direct["after"]["totals"][key]
    assert cli("compare", *saved, "--ignore", "loop").code == 0


def test_new_and_gone_incidents():
    old, new = archive("old", loop(), loop(4, "make")), archive("new", loop(), loop(), loop(9, "pytest"))
    groups = loopscan.compare(old, new).groups
    sizes = {key: [[side and side["wasted_calls"] for side in pair.values()] for pair in groups[key]] for key in groups}
    assert sizes == {"new": [[None, 8]], "gone": [[3, None]], "both": [[5, 10]]}
    for format in "text", "markdown":
        words = cli("compare", old, new, "-f", format).words
        assert words.index("New incidents") < words.index("9 times") < words.index("are gone") < words.index("4 times")


def test_an_incident_of_an_old_report_is_known_again():
    groups = loopscan.compare(ROOT / "tests/stored/report-1.json", archive("new", loop())).groups
    assert {key: len(rows) for key, rows in groups.items()} == {"new": 0, "gone": 0, "both": 1}


def test_loops_that_grew_are_worse_at_the_same_rate():
    comparison = loopscan.compare(mixed("old", 8, 20, length=5), mixed("new", 8, 20, length=60))
    assert comparison.verdict.startswith("Worse: incidents grew from 4 to 59 wasted calls")


def test_an_outage_is_named_and_decides_nothing():
    comparison = loopscan.compare(mixed("old", 0, 20), archive("new", *[RATE_LIMITED] * 15, *[HEALTHY] * 5))
    assert (
        comparison.change == "same" and "The provider failed 0.0% of runs before and 75.0% after" in comparison.verdict
    )


def test_one_stuck_session_is_not_taken_for_many_bad_runs():
    stuck = [
        step for n in range(15) for step in (*loop(6, f"job{'x' * n}.sh", "no" * n + "thing"), say(f"Gave up {n}"))
    ]
    comparison = loopscan.compare(mixed("old", 0, 30), archive("new", stuck, *[HEALTHY] * 15))
    assert comparison.rates["incidents"].after.hits > 10 and comparison.change == "same"


def test_one_archive_split_at_a_day():
    later = [User(gap=DAY), *loop()[1:]]
    ran = cli("compare", archive("logs", *[[*HEALTHY, *later]] * 10), "--split", "2026-03-03")
    assert ran.code == 1 and "from 0.0% to 100.0%" in ran.words and "--since 2026-03-03" in ran.words


def test_what_could_not_be_read_is_no_pass():
    old, new = mixed("old", 0, 2), mixed("new", 0, 2)
    assert cli("compare", old, "nowhere").code == cli("compare", old).code == 2
    save('{"type":"session","id":"b","cwd":"/"}\n{broken\n{}', "new/broken.jsonl")
    ran = cli("compare", old, new)
    assert ran.code == 2 and "could not be read" in ran.words and cli("compare", old, new, "--lenient").code == 0


def test_the_tests_give_the_textbook_values():
    assert p_value(Sample(3, 4), Sample(1, 4)) == pytest.approx(34 / 70)  # the lady tasting tea
    assert p_value(Sample(1, 10), Sample(11, 14)) == pytest.approx(0.002759, abs=1e-6)
    assert p_of_ranks([19, 22, 16, 29, 24], [20, 11, 17, 12]) == (pytest.approx(0.1113, abs=1e-4), False)


def test_equal_agents_seldom_differ_though_their_sessions_are_uneven():
    dice = random.Random(1)

    def sample():
        sessions = [(dice.choice([1, 1, 3, 30]), dice.choice([0.02] * 4 + [0.7])) for _ in range(60)]
        return [(sum(dice.random() < luck for _ in range(runs)), runs) for runs, luck in sessions]

    assert sum(p_of_sessions(sample(), sample()) < 0.05 for _ in range(300)) <= 15


@pytest.mark.parametrize("command", ["analyze", "compare"])
def test_a_failed_command_leaves_no_all_clear_behind(command):
    logs = [archive("logs", HEALTHY)] * (2 if command == "compare" else 1)
    assert cli(command, *logs, "--html", "page.html").code == 0
    page = Path("page.html").read_text()
    assert cli(command, *logs[1:], "page.html", "--html", "page.html").code == 2
    assert Path("page.html").read_text() == page
    assert cli(command, *logs[1:], "missing", "--html", "page.html").code == 2
    assert "withdrawn" in Path("page.html").read_text()


def test_a_saved_report_has_the_rates_of_its_scan_where_the_model_never_spoke():
    quota = "You exceeded your current quota, please check your plan and billing"
    failed = {"type": "turn.failed", "error": {"message": quota}}
    lines = {"type": "thread.started", "thread_id": "t"}, {"type": "turn.started"}, failed
    save("\n".join(map(json.dumps, lines)), (folder := archive("logs", HEALTHY)) / "stopped.jsonl")
    report = loopscan.analyze(folder)
    rate = loopscan.compare(save(report.to_dict(), "saved.json"), report).rates["incidents"]
    assert report.findings and rate.before == rate.after


def test_an_outage_is_no_improvement_and_its_end_no_decline():
    usual, outage = mixed("usual", 15, 30), archive("outage", loop(), HEALTHY, *[RATE_LIMITED] * 28)
    assert (loopscan.compare(usual, outage).change, loopscan.compare(outage, usual).change) == ("same", "same")
