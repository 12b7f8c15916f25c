"""For each of the finer rules, a story that it alone decides: switched off, the rule changes the answer."""

import pytest
import writers
from conftest import alarms, analyzed, only, save
from stories import Call, Fail, Turn, User, edit, poll, read, say, sh
from test_automatic_turns import RETRY
from test_loops import BLOCKED, PAGE, WORDS, laps, rejected

import loopscan

PROSE = " ".join(WORDS * 2)
DASH = sh("dash.sh", "metrics")


def between(repeated, other, count):
    return laps(count, lambda n: [repeated, other(n)])


def script(n):
    return sh(f"./{WORDS[n % 30]}{n}.sh", WORDS[n % 30])


def replies(texts):
    return [step for text in texts for step in (User("Go on."), say(text))]


FOUND = {
    "a POST by a tool": (
        [Call("http", {"method": "POST", "url": "https://x.example/orders"}, f"id {n}") for n in range(2)],
        ("repeat", 2),
    ),
    "a script that sends": ([sh("./notify.sh ops", f"id {n}") for n in range(2)], ("repeat", 2)),
    "a changing comment": ([sh(f"# {word}\nmake") for word in WORDS[:3]], ("repeat", 3)),
    "a comment is no command": (between(DASH, lambda n: sh(f"# look\ncat {n}", WORDS[n]), 4), ("repeat", 4)),
    "a subcommand that looks": (between(DASH, lambda n: sh(f"git log -{n}", WORDS[n]), 4), ("repeat", 4)),
    "sleeping is no work": (between(sh("cat log", "x"), lambda n: sh(f"sleep 0.{n}", ""), 40), ("repeat", 40)),
    "commands excuse a failure less": (between(sh("make", "no rule", 2), script, 4), ("repeat", 4)),
    "commands excuse no dense polling": (between(poll(), script, 40), ("busy-wait", 40)),
    "a failure that ends is no outage": ([*[sh("make", "no rule", 2)] * 3, sh("make", "built")], ("repeat", 3)),
    "clocks all through a long result": (
        [sh("./up", "\n".join(f"10:0{n}:{k:02} {word} is up" for k, word in enumerate(WORDS * 2))) for n in range(3)],
        ("repeat", 3),
    ),
    "a key that always shows one page": ([sh("tmux send-keys Up", PAGE)] * 3, ("repeat", 3)),
    "reads that only echo their argument": (
        [Call("read", {"path": "/a", "part": f"p{n}"}, f"p{n} {PROSE}") for n in range(6)],
        ("no-progress", 6),
    ),
    "a command that printed a harness's word": ([sh("./up", "Aborted", 134)] * 3, ("repeat", 3)),
}
SILENT = {
    "a short wait on a terminal": [Call("tty", {"session_id": 1, "chars": ""}, "nothing yet")] * 12,
    "a short wait by empty commands": [Call("bash", {"command": ""}, "nothing yet")] * 12,
    "making one folder twice": [Call("create_directory", {"path": "/a"})] * 2,
    "a subcommand that changes": between(sh("pytest", "1 failed", 1), lambda n: sh(f"git checkout v{n}", ""), 5),
    "commands excuse a success more": between(sh("make", "up to date"), script, 4),
    "work whose receipts echo their item": [Call("handle", {"item": f"p{n}"}, f"p{n} {PROSE}") for n in range(6)],
    "two slips on each heartbeat": laps(
        6, lambda n: [User("Read HEARTBEAT.md if it exists.", 1800), *[rejected("write")] * 2, say("HEARTBEAT_OK")]
    ),
    "a report amid idle replies": [
        step for text in (*["Waiting."] * 3, PROSE, "Waiting.") for step in (RETRY, say(text))
    ],
    "long replies that end on a plan": replies(f"{PROSE} {n}. I will write the file now." for n in range(3)),
    "a person who repeats a message": replies(["Go on."] * 12),
    "a program that lacks a tool": [Call("zork", {}, "Tool zork not found", details={"exitCode": 1}), edit(0)],
}


@pytest.mark.parametrize("name", FOUND)
def test_loop_is_found(name):
    steps, expected = FOUND[name]
    assert alarms(analyzed([User(), *steps])) == [("loop", *expected)]


@pytest.mark.parametrize("name", SILENT)
def test_look_alike_is_silent(name):
    assert alarms(analyzed([User(), *SILENT[name], say("All done.")])) == []


@pytest.mark.parametrize(
    "block",
    [
        Call("exec", {"command": "ls"}, BLOCKED, error=True),
        Call("exec", {"command": "ls"}, "Not now.", details={"status": "blocked"}),
    ],
    ids=["by its words", "by its status"],
)
def test_a_guards_block_is_known(block):
    assert only(analyzed([User(), *[sh("ls")] * 3, block])).outcome == "blocked"


def test_blocked_calls_to_an_unknown_tool_count_with_the_others():
    block = Call("zork", {}, BLOCKED, details={"status": "blocked"})
    finding = only(analyzed([User(), *[Call("zork", {}, unknown=True)] * 3, block, block]))
    assert (finding.category, finding.count) == ("unknown-tool", 5)


@pytest.mark.parametrize(
    ("story", "ending"),
    [
        ([Fail(), Fail()], "overflowed twice"),
        ([Fail("529 Overloaded")] * 2, "on 2 requests, which ended a run"),
        ([Fail("529 Overloaded"), say()], "reached, and a retry got past it"),
    ],
)
def test_a_summary_counts_failed_requests(story, ending):
    assert only(analyzed([User(), *story])).summary.endswith(ending)


def test_a_final_tool_is_an_answer():
    story = [User(), *[read("/a")] * 3, Call("final_answer", {"answer": "42"})]
    assert only(analyzed(story)).outcome == "recovered"


def test_an_aborted_last_turn_interrupts_a_loop():
    assert only(analyzed([User(), *[sh("ls")] * 3, Turn([], stop="aborted")])).outcome == "interrupted"


def test_a_frameworks_notice_in_mid_run_is_a_step_limit():
    call = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "tide", "arguments": "{}"}}]}
    notice = {"role": "user", "content": "CRITICAL - MAXIMUM STEPS REACHED"}
    log = [
        {"role": "user", "content": "Tide?"},
        call,
        {"role": "tool", "tool_call_id": "c", "content": "14:10"},
        notice,
    ]
    assert alarms(loopscan.analyze(log)) == [("budget", "steps", 1)]


def test_a_call_in_text_that_the_next_prompt_answers_is_no_leak():
    written = say('<tool_call>{"name": "read", "arguments": {}}</tool_call>')
    assert alarms(analyzed([User(), written, User("<tool_response>text</tool_response>"), say()])) == []


def test_a_forced_call_is_no_wait_whatever_it_answers():
    pairs = list(writers.chat_pairs([User(), *[sh("job", "status: running")] * 4]))
    assert alarms(loopscan.analyze(save(writers.jsonl(pairs)))) == []
    for pair in pairs:
        pair["request"]["tool_choice"] = {"type": "function", "function": {"name": "exec"}}
    assert alarms(loopscan.analyze(save(writers.jsonl(pairs)))) == [("loop", "repeat", 4)]
