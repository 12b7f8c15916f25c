"""One session's steps in the terminal."""

import shlex

import pytest
import writers
from archives import HEALTHY, archive
from conftest import FIXTURES, cli, save
from stories import Fail, User, edit, loop, say, sh

import loopscan

KEY = "sk-ant-api03-" + "Zq8xT4mN7vB2cK9wL5hR3jF6" * 3


def test_repeats_are_folded_with_their_cost():
    ran = cli("show", FIXTURES / "exec-loop.jsonl")
    [row] = [line for line in ran.out.splitlines() if "dash.sh sources" in line and "exec" in line]
    assert ran.code == 0 and row.split()[:2] == ["2\N{EN DASH}122│", "\N{MULTIPLICATION SIGN}121"]
    assert row.endswith("$0.60") and len(ran.out.splitlines()) < 20 and max(map(len, ran.out.splitlines())) <= 80


def test_errors_keep_their_ending_and_secrets_and_markup_stay_harmless():
    trace = "Traceback\n" + "  File x.py\n" * 200 + "KeyError: 'port'"
    story = [User("[bold]hi[/bold]\x1b[31m"), sh(f"deploy --token {KEY}", trace, 1), Fail("503 Service Unavailable")]
    for options in [], ["--all"]:
        ran = cli("show", save(writers.openclaw(story)), *options)
        assert all(part in ran.words for part in ("failed: Traceback", "KeyError: 'port'", "[bold]hi", "503 Service"))
        assert KEY[:20] not in ran.out and "\x1b" not in ran.out and "(1 failed)" in ran.words


def test_a_near_miss_is_shown_and_fails_nothing():
    log = save(writers.openclaw([User(), sh("ls"), Fail("503 Service Unavailable"), sh("pwd"), say()]))
    [finding] = loopscan.analyze(log).findings
    assert finding.severity == "info" and "near miss" in cli("show", log).words
    ran = cli("analyze", log)
    assert ran.code == 0 and ran.out.startswith("No incidents") and f"Near misses {finding.summary}" in ran.words
    assert (
        "Near miss" in cli("analyze", log, "-f", "markdown").out
        and "<system-out>" in cli("analyze", log, "-f", "junit").out
    )


def test_the_all_clear_s_command_runs():
    log = save(writers.openclaw(HEALTHY), "my logs/it's.jsonl")
    command = cli("analyze", log).words.rpartition("Steps ")[2]
    assert "1 exec ls" in cli(*shlex.split(command)[1:]).words


def test_of_several_sessions_the_worst_is_shown_and_the_others_are_listed():
    folder = archive("logs", HEALTHY, loop(20), loop(4, "make"))
    words = cli("show", folder).words
    assert words.startswith("Session logs-1") and "2 other sessions" in words
    assert cli("show", folder, "--session", "logs-0").out.startswith("Session logs-0")
    assert cli("show", folder, "--finding", loopscan.analyze(folder).findings[1].id).out.startswith("Session logs-2")


@pytest.mark.parametrize(("steps", "shown"), [("3", [3]), ("2-4", [2, 3, 4]), ("5-", [5, 6])])
def test_a_span_of_steps(steps, shown):
    ran = cli("show", save(writers.openclaw([User(), *map(edit, range(6)), say()])), "--steps", steps)
    assert [int(line.split()[0]) for line in ran.out.splitlines() if " edit " in line] == shown


@pytest.mark.parametrize(("steps", "message"), [("0", "takes a number"), ("4-2", "takes a number"), ("9", "no step 9")])
def test_steps_that_do_not_exist(steps, message):
    ran = cli("show", FIXTURES / "healthy.jsonl", "--steps", steps)
    assert ran.code == 2 and message in ran.words
