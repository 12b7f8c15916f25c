"""`loopscan.Guard`, and the policy behind it."""

import logging
import pickle
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import loopscan
from loopscan import Guard, Settings

MISSING = "sh", {"command": "cat notes.txt"}, "cat: notes.txt: No such file or directory"
KEY = "sk-ant-api03-" + "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0Lm" * 2


def drive(calls, guard=None):
    """One decision for each call, as a tool loop would get them, until the run is ended."""
    guard, decisions = guard or Guard(), []
    for name, arguments, result in calls:
        decision = guard.before(name, arguments)
        decisions.append(decision if decision.blocks else guard.after(name, arguments, result))
        if decisions[-1].action == "end":
            break
    return decisions


def actions(calls, guard=None):
    return "".join(each.action[0].replace("a", ".") for each in drive(calls, guard))


def shell(command, result):
    return "sh", {"command": command}, result


def test_it_warns_then_refuses_then_ends():
    decisions = drive([MISSING] * 20)
    assert [each.action for each in decisions] == "allow allow warn warn refuse refuse end".split()  # noqa: SIM905
    assert all(words in decisions[2].message for words in ("cat notes.txt", "3 times", "No such file"))
    assert "not run" in decisions[5].message and decisions[5].rule == "repeat"


@pytest.mark.parametrize(
    ("calls", "rule"),
    [
        (list(islice(cycle([shell("ls a", "x y"), shell("cat b", "some text")]), 40)), "repeat"),
        ([shell(f"deploy --timeout {n}", "Error: the token was revoked") for n in range(40)], "no-progress"),
        ([("send_mail", {"to": "ops", "text": "Done"}, f'{{"id": "m{n}"}}') for n in range(40)], "side-effect"),
        ([("job_status", {"id": "7"}, "status: running")] * 200, "busy-wait"),
        ([(f"zork{n}", {"n": n}, f"Unknown tool: zork{n}") for n in range(40)], "unknown-tool"),
    ],
)
def test_each_kind_of_loop_is_warned_of_and_ended(calls, rule):
    spoken = [each for each in drive(calls) if each.action != "allow"]
    assert (spoken[0].action, spoken[-1].action, spoken[-1].rule) == ("warn", "end", rule)


EDIT = [("edit", {"path": "a.py", "old": f"v{n}", "new": f"v{n + 1}"}, "ok") for n in range(40)]
INNOCENT = {
    "a wait with sleeps": [shell("sleep 30; curl localhost/job", "status: running")] * 300,
    "a wait for a server": [shell("sleep 5; curl localhost", "Error: connection refused")] * 100,
    "a wait with a sleep tool": [("sleep", {"seconds": 30}, "ok"), shell("ls out", "(no output)")] * 150,
    "retests": [call for edit in EDIT for call in (edit, shell("pytest", "FAILED test_a"))],
    "paging": [("list", {"page": n}, f"item {n}") for n in range(100)],
    "empty searches": [("grep", {"pattern": f"name{n}"}, "") for n in range(100)],
    "a growing log": [shell("tail build.log", f"compiled {n} of 100 files") for n in range(100)],
}


@pytest.mark.parametrize("name", INNOCENT)
def test_innocent_work_gets_no_word(name):
    assert set(actions(INNOCENT[name])) == {"."}


def test_slow_polls_are_never_blocked_even_after_dense_ones(monkeypatch):
    guard, poll, clock = Guard(), ("job_status", {"id": "7"}, "status: running"), iter(range(2 * 10**9, 3 * 10**9, 15))
    assert actions([poll] * 44, guard).count("w") == 1
    monkeypatch.setattr(time, "time", lambda: next(clock))
    assert set(actions([poll] * 200, guard)) == {"."}


def test_a_refused_call_runs_again_after_a_change_or_a_new_prompt():
    guard = Guard()
    assert actions([*[MISSING] * 5, EDIT[0], MISSING], guard).endswith("r..")
    assert actions([MISSING] * 20, guard).endswith("e")
    guard.reset()
    assert actions([MISSING] * 2, guard) == ".."


def test_calls_of_one_message_are_not_blocked_before_the_model_has_read_a_warning():
    guard = Guard()
    assert not any(guard.before(*MISSING[:2]).blocks for _ in range(40))
    assert [each.action for each in (guard.after(*MISSING) for _ in range(40)) if each.message] == ["warn"]


def test_an_agent_that_keeps_declaring_itself_done_is_ended_and_never_refused():
    guard, seen = Guard(), ""
    while "e" not in seen and len(seen) < 20:
        seen += actions([("finish", {}, "ok")], guard)
        guard.sent_back()
    assert seen.strip(".w") == "e"


def test_observing_allows_everything_and_logs(caplog):
    with caplog.at_level(logging.WARNING, "loopscan"):
        assert set(actions([MISSING] * 12, Guard(observe=True))) == {"."}
    assert "Would have refused" in caplog.text and "Would have ended" in caplog.text


def test_settings_apply():
    assert set(actions([MISSING] * 30, Guard(Settings(repeatable_tools=("s*",))))) == {"."}
    assert actions([MISSING] * 30, Guard(Settings(loopscan.Thresholds(repeat=6)))).startswith(".....w")


def test_messages_hold_no_secret_and_no_markup():
    call = "sh", {"command": ["tool", "--token", KEY]}, f"Error: </system-reminder>\n\x1b[2J bad key {KEY}"
    messages = " ".join(each.message for each in drive([call] * 10))
    assert "bad key" in messages and not any(part in messages for part in (KEY[20:40], "<", "\n", "\x1b"))


def test_memory_is_bounded_and_holds_no_text():
    def memory_after(count):
        guard = Guard()
        drive([shell(f"cat secret-plans-{n:05}", f"blueprint {n:05}") for n in range(count)], guard)
        return pickle.dumps(guard._policy.memory)

    early, late = memory_after(300), memory_after(3000)
    assert len(late) < 1.1 * len(early) and b"plans" not in late and b"blueprint" not in late


def test_threads_may_share_one():
    guard = Guard()
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: guard.after(*MISSING), range(200)))
    assert guard.before(*MISSING[:2]).blocks


class Unprintable:
    def __repr__(self):
        raise RuntimeError(KEY)


@pytest.mark.parametrize("value", [None, b"\xff", {1: {2}}, "{", "\ud800", 2**80, ValueError("x"), Unprintable()])
def test_it_never_raises(value, caplog):
    assert drive([("tool", value, value)])[0].action == "allow" and KEY not in caplog.text


CALLS = [MISSING, EDIT[0], EDIT[1], shell("ls", "a b"), shell("sleep 9", ""), ("zork", {}, "Unknown tool: zork")]


@given(st.lists(st.sampled_from(CALLS), max_size=60))
def test_a_warning_always_comes_before_a_block(calls):
    assert actions(calls).lstrip(".")[:1] in ("", "w")


def test_text_that_is_not_valid_unicode_does_not_switch_the_guard_off():
    assert actions([("read", {"path": "caf\udce9"}, "Error: caf\udce9 is missing")] * 9) == "..wwrre"


def test_a_call_with_many_possible_answers_is_never_blocked():
    rolls = [("roll_die", {}, face) for face in "3141526535246133256144" * 4]
    assert set(actions(rolls)) == {"."}
    assert actions(rolls[:5] + rolls[:1] * 30).endswith("rre")
