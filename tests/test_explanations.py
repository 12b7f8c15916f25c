"""What a finding quotes, claims and advises must follow from the log."""

import pytest
from conftest import FIXTURES, analyzed, only
from stories import Call, Fail, User, edit, loop, read, say, sh
from test_loops import LOOPS

import loopscan


def advice(report):
    return " ".join(remedy for finding in report.findings for remedy in finding.remedies)


def test_both_ends_of_the_error_that_drove_the_loop_are_quoted():
    error = "Traceback (most recent call last):\n" + "  File x, in y\n" * 90 + "KeyError: 'harbour'"
    lap = [read("/a", "boilerplate"), sh("./run", error, 1)]
    quote = only(analyzed([User(), *lap * 4])).evidence.result.text
    assert quote.startswith("Traceback") and quote.endswith("KeyError: 'harbour'")


def test_two_results_are_not_called_the_same():
    summary = only(analyzed([User(), *[sh("ls", "a")] * 3, *[sh("ls", "b")] * 3])).summary
    assert "6 times" in summary and "2 recurring results" in summary


@pytest.mark.parametrize(
    ("name", "summary"),
    [
        ("three in a row", "exec ran the same command 3 times with the same result"),
        ("key order", "tide was called 4 times with the same arguments and the same result"),
        ("no results recorded", "tide was called 5 times with the same arguments and no recorded result"),
        ("one error", "exec was called 6 times in 6 variations with the same error"),
        ("an error that echoes the argument", "deploy was called 30 times in 30 variations with nearly the same error"),
        (
            "empty arguments everywhere",
            "a, b and other tools were called 6 times in 6 variations with nearly the same error",
        ),
        ("the same edit again", "2 calls (edit and exec) were repeated in rotation, 6 calls in all"),
        ("one job launched thrice", "exec launched the same job 3 times without checking on it"),
        ("one message sent twice", "the same message call went through twice, so its side effect happened twice"),
        ("dense polling", "process polled 40 times, about every 3 s, with nothing new"),
        (
            "a file cut off at the output limit each time",
            "write was called 6 times in 6 variations with its arguments cut off at the output limit",
        ),
    ],
)
def test_a_summary_says_what_the_calls_share(name, summary):
    assert [f.summary for f in analyzed([User(), *LOOPS[name][0]]).findings if f.category == "loop"] == [summary]


def test_a_finding_says_where_and_why():
    finding = only(analyzed(loop(6)))
    assert (finding.first_call, finding.last_call) == (2, 7)
    assert "5 of 6 calls repeated an earlier call exactly" in finding.reasons
    assert 0.5 <= only(analyzed(loop(3))).confidence < finding.confidence < 1


def test_a_near_miss_is_information():
    tries = [sh(f"tar {flag} a.tgz", "tar: archive is damaged", 2) for flag in ("xf", "xzf", "xvf", "tf")]
    finding = only(analyzed([User(), *tries, say()]))
    assert (finding.severity, finding.wasted.calls) == ("info", 0) and finding.confidence < 0.5


def test_giving_up_is_no_recovery():
    assert only(loopscan.analyze(FIXTURES / "edit-cycle.jsonl")).outcome == "answered"
    failing = [User(), *[sh("make", "no rule", 2)] * 4]
    assert only(analyzed([*failing, say("I could not build it.")])).outcome == "answered"
    assert only(analyzed([*failing, edit(0), sh("make"), say("Built.")])).outcome == "recovered"


@pytest.mark.parametrize(
    ("error", "asks_for_the_name"),
    [("Validation failed: must have required property 'path'", False), ("Validation failed.", True)],
)
def test_an_error_that_names_the_field_is_not_asked_to(error, asks_for_the_name):
    report = analyzed([User(), *[Call("write", {}, error, error=True)] * 4])
    assert ("say which argument is wrong" in advice(report)) == asks_for_the_name


def test_a_run_that_a_cap_stopped_is_not_told_to_set_one():
    assert "cap" in advice(analyzed(loop(12))).lower()
    stopped = advice(analyzed([*loop(12), Fail("Max turns (12) exceeded")]))
    assert "Fix the loop" in stopped and "cap" not in stopped.lower()


def test_room_reserved_for_the_reply_is_not_blamed_on_the_history():
    error = "400 maximum context length is 262144 tokens. You requested (22000 of text input, 262144 in the output)."
    report = analyzed([User(), read("/a"), Fail(error)])
    assert only(report).causes == ["output-reservation"]
    assert "Lower" in advice(report) and "history" not in advice(report)


def test_a_guard_is_advised_only_where_it_would_have_stopped_the_loop():
    assert "loopDetection" in advice(analyzed(loop(40)))
    assert "loopDetection" not in advice(analyzed(loop(6)))
