"""Loops that span the turns which a harness starts by itself, and runs that end with no answer."""

import pytest
import writers
from conftest import alarms, analyzed, only, save
from stories import Call, Compaction, User, edit, say, send, sh

import loopscan

RETRY = User("[Retry after the previous model attempt failed or timed out]\nPlease look into it.", 2)
WAITING = ["Still waiting for the build.", "I am waiting for the build.", "The build: still waiting.", "Waiting."]
PROMISES = ["I will write the file now.", "Let me write the file.", "I'll write that file.", "Writing the file now."]


def passed_on(text):
    return [User(f"[Inter-session message] {text}", 90), say(text)]


def finish(n):
    return Call("finish", {"message": f"All done, version {n}"}, f"All done, version {n}")


LOOPS = {
    "one call after each retry": ([*[sh("ls"), RETRY] * 4], "repeat", 4),
    "one send after each retry": ([step for n in range(4) for step in (send(n=n), RETRY)], "repeat", 4),
    "one call after each compaction": ([*[sh("ls"), Compaction()] * 4], "repeat", 4),
    "only talk when sent back": ([step for text in WAITING * 2 for step in (RETRY, say(text))], "text", 8),
    "promises": ([step for text in PROMISES for step in (User("Go on."), say(text))], "text", 4),
    "done, and sent back": ([step for n in range(5) for step in (edit(n), finish(n), RETRY)], "no-progress", 5),
    "a message that circles": (passed_on("Thanks, noted: the ferry plan is agreed.") * 12, "storm", 12),
}
INNOCENT = {
    "new work after each retry": [step for n in range(6) for step in (edit(n), sh("pytest"), RETRY)],
    "a promise that is kept": [step for n, text in enumerate(PROMISES) for step in (User(), say(text), edit(n))],
    "an offer": [step for n in range(5) for step in (User(), say("I will fix it if you want."))],
    "done with each request": [step for n in range(6) for step in (User(f"Do {n}."), edit(n), finish(n))],
    "a tool that only sounds final": [finish(n) for n in range(6)],
    "agents with something to say": [
        step for word in "abcdefghijkl" for step in passed_on(f"{word}one {word}two {word}three")
    ],
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop_is_one_finding(name):
    steps, kind, count = LOOPS[name]
    assert alarms(analyzed([User(), *steps])) == [("loop", kind, count)]


@pytest.mark.parametrize("name", INNOCENT)
def test_look_alike_is_silent(name):
    assert alarms(analyzed([User(), *INNOCENT[name], say("All done.")])) == []


def test_an_agent_that_keeps_finishing_is_described_so():
    summary = only(analyzed([User(), *LOOPS["done, and sent back"][0], say()])).summary
    assert summary == "the agent declared the task done 5 times with finish, and was sent back to it"


def test_a_leak_that_goes_on_through_retries_is_one_finding():
    leak = say('<tool_call>{"name": "exec", "arguments": {}}</tool_call>')
    assert alarms(analyzed([User(), leak, RETRY, leak, RETRY, leak])) == [("leaked-call", "leaked-call", 3)]


def test_a_run_that_ends_on_a_result():
    finding = only(analyzed([User(), sh("ls"), User("Hello?", 3600), say()]))
    assert (finding.category, finding.causes) == ("silent-exit", ["ends-on-result"])
    assert alarms(analyzed([User(), sh("ls"), User("Wait, one more thing.", 2), say()])) == []


def test_one_note_in_other_words_under_a_forced_choice():
    notes = [Call("tide", {"note": f"the ferry sails at eight, {word}"}, "Saved.") for word in "abcdefgh"]

    def found(**request):
        pairs = [pair | {"request": pair["request"] | request} for pair in writers.chat_pairs([User(), *notes, say()])]
        return alarms(loopscan.analyze(save(writers.jsonl(pairs))))

    assert found(tool_choice={"type": "function", "function": {"name": "tide"}}) == [("loop", "no-progress", 8)]
    assert found() == []
