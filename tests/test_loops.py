"""Loops that must be found, and look-alikes that must not."""

import pytest
from conftest import alarms, analyzed, only
from stories import Call, Compaction, Fail, Turn, User, edit, loop, poll, read, say, send, sh

import loopscan
from loopscan import Price, Settings, Thresholds

PAGE = "\n".join(f"{n},{n * n}" for n in range(90))
WORDS = [f"{first}{vowel}lt" for first in ("amb", "ced", "ful", "gor", "pik", "vex") for vowel in "aeiou"]
BLOCKED = "CRITICAL: Called exec with identical arguments and identical outcomes 20 times."


def browser(result, **arguments):
    return Call("browser", arguments, result)


def click(ref, result='{"ok":true}', **more):
    return Call("browser", {"action": "act", "request": {"kind": "click", "ref": ref}}, result, **more)


def laps(count, steps):
    return [step for n in range(count) for step in steps(n)]


def launch(n):
    text = f"Command still running (session name-{'xyz'[n]}, pid {700 + n})."
    return Call("exec", {"command": "python train.py"}, text, details={"status": "running"})


def routed(tool, result, **arguments):
    return Call("execute-tool", {"server": "office", "tool_name": tool, "params": arguments}, result)


def rejected(name, **arguments):
    return Call(name, arguments, f'Validation failed for tool "{name}": missing required field', error=True)


LOOPS = {
    "three in a row": ([sh("make")] * 3, "repeat", 3),
    "key order": (laps(2, lambda n: [Call("tide", {"a": 1, "b": 2}), Call("tide", {"b": 2, "a": 1})]), "repeat", 4),
    "synonyms": ([Call("read", {key: "/a"}, "text") for key in ("path", "file_path", "path")], "repeat", 3),
    "a changing caption": ([Call("Bash", {"command": "ls", "description": "x" * n}) for n in range(3)], "repeat", 3),
    "last call unanswered": ([sh("ls"), sh("ls"), sh("ls", None)], "repeat", 3),
    "no results recorded": ([Call("tide", {}, None)] * 5, "repeat", 5),
    "clocks and pids": ([sh("./up", f"[10:0{n}:11] pid {99 + n}: port in use", 1) for n in range(4)], "repeat", 4),
    "request ids": ([sh("./up", f'{{"requestId":"q{n}x","tookMs":{9**n}}}') for n in range(4)], "repeat", 4),
    **{
        f"noise: {text}": ([sh("./up", text.format(n=n), 1) for n in range(4)], "repeat", 4)
        for text in (
            "1 failed. Time: 1.{n}2 s",
            "see logs/2026-03-02T10_0{n}_11_12{n}Z-debug.log",
            "(node:41{n}) Error: boom",
            "line 1: 41{n} Segmentation fault",
            "nginx[41{n}]: bind failed",
            "cannot open /tmp/tmp.{n}aB3dE{n}gH1/x",
            "error in /tmp/pip-install-{n}bc_ef{n}h/setup.py",
            "no file /tmp/pytest-of-me/pytest-{n}/a",
            "read tcp 10.0.0.1:5012{n}->10.0.0.2:443: i/o error",
        )
    },
    **{
        f"noise in a success: {text}": ([sh("./up", text.format(n=n)) for n in range(4)], "repeat", 4)
        for text in (
            "ready\nTurns remaining: 4{n}",
            "ready\n<environment_details>\n{n}1,231 tokens\n</environment_details>",
            "ready\nTool [exec] has been called {n} times",
            "Out[{n}]: ready",
            "saved to /out/aK{n}fXq72LmPz{n}0sTr4.json",
            "100%|###| 9/9 [00:0{n}<00:00, {n}3.2it/s]",
        )
    },
    "thoughts between failures": (
        laps(3, lambda n: [sh("make", "no rule", 2), Call("sequentialthinking", {"thought": n})]),
        "repeat",
        3,
    ),
    "asking the time without end": ([Call("clock", {}, f"2026-03-02T10:0{n}:00Z") for n in range(9)], "repeat", 9),
    "measuring without end": ([sh("time ./up", f"real 0.{n}s") for n in range(9)], "repeat", 9),
    "pressing a key without end": ([browser("ok", action="press", key="Tab")] * 9, "repeat", 9),
    "an outage that never ends": ([Call("fetch", {}, "503 Service Unavailable", error=True)] * 4, "repeat", 4),
    "one file by many names": ([read(path, PAGE) for path in ("a", "./a", "/x/a", "../x/a")], "no-progress", 4),
    "a guard's note": ([sh("ls", f"a\n[Tool loop warning: x; count={n}]") for n in range(4)], "repeat", 4),
    "reads between failures": (laps(3, lambda n: [sh("make", "no rule", 2), read(f"/{n}")]), "repeat", 3),
    "snapshots between failed clicks": (
        laps(3, lambda n: [click("e1", "timed out", error=True), browser(f"page {n}", action="snapshot")]),
        "repeat",
        3,
    ),
    "a notice in place of the file": ([read("/a"), *[read("/a", "File unchanged since last read")] * 2], "repeat", 3),
    "polling what does not exist": ([poll("No session found for x", "failed")] * 4, "repeat", 4),
    "dozens in one message": ([Turn([read("/a")] * 30)], "repeat", 30),
    "a message of copies that was cut short": (
        [Turn([Call("read", {"path": "/a"}, None)] * 9, stop="aborted")],
        "repeat",
        9,
    ),
    "the same edit again": (laps(3, lambda n: [edit(0), sh("pytest", "1 failed", 1)]), "cycle", 6),
    "a long cycle": (laps(4, lambda n: [sh(f"tool-{k}", f"out {k}") for k in range(9)]), "cycle", 36),
    "a cycle with a stray": (
        laps(6, lambda n: [read("/a"), read("/b"), *([read("/c")] if n == 3 else [])]),
        "cycle",
        12,
    ),
    "one error": ([sh(f"head -{n} in.csv", "head: in.csv is locked", 1) for n in range(6)], "no-progress", 6),
    "paging that is ignored": ([Call("read", {"path": "/a", "from": n}, PAGE) for n in range(5)], "no-progress", 5),
    "empty arguments everywhere": ([rejected(name) for name in "abcdef"], "no-progress", 6),
    "reworded and stuck again": (
        [sh("dir /b", "bad flag b", 1)] * 3 + [sh("dir /s", "bad flag s", 1)] * 3,
        "no-progress",
        6,
    ),
    "an error that echoes the argument": (
        [Call("deploy", {"tag": tag}, f"cannot deploy {tag}: the cluster is read-only", error=True) for tag in WORDS],
        "no-progress",
        30,
    ),
    "a counter of tries": ([sh("./up", f"(try {n}) lock is held", 1) for n in range(30)], "repeat", 30),
    "an id of letters": ([sh("./up", f"denied [req_{word}XqT]", 1) for word in WORDS], "repeat", 30),
    "a growing timeout": (
        [Call("exec", {"command": "cat job.log", "timeout": 10 * n}, "step 3 of 9") for n in range(30)],
        "repeat",
        30,
    ),
    "a growing timeout in the command": (
        [sh(f"timeout {n} ./up", "killed", 124) for n in range(30)],
        "no-progress",
        30,
    ),
    "a new command between failures": (
        laps(30, lambda n: [sh("make", "no rule", 2), sh(f"./{WORDS[n]}.sh", WORDS[n])]),
        "repeat",
        30,
    ),
    "a shell tool by another name": ([Call("run_in_terminal", {"command": "make"}, "no rule")] * 30, "repeat", 30),
    "seventy failing variations": (
        [sh(f"curl -H 'k: {WORDS[n % 30]}' -m {n} x.example", "curl: (35) handshake failed", 35) for n in range(70)],
        "no-progress",
        70,
    ),
    "a malformed call amid real work": (laps(4, lambda n: [rejected("write"), edit(n), read(f"/{n}")]), "repeat", 4),
    "launch, check, kill": (
        laps(4, lambda n: [sh("./serve &", ""), sh("curl localhost", "empty reply", 52), sh("pkill serve", "")]),
        "cycle",
        12,
    ),
    "one empty search in other words": (
        [sh(f"grep -r '{'|'.join(WORDS[n:6] + WORDS[:n])}' src | head -{n + 1}", "") for n in range(5)],
        "no-progress",
        5,
    ),
    "an error inside an MCP result": (
        [routed("add_slide", '{"content":[{"text":"{\\"error\\": \\"no deck\\"}"}]}', at=n) for n in range(6)],
        "no-progress",
        6,
    ),
    "polls that say only that nothing is new": ([poll("(no new output)", "unknown")] * 40, "busy-wait", 40),
    "dense polling with looks between": (laps(40, lambda n: [poll(), read(f"/{n}")]), "busy-wait", 40),
    "one empty result under a narrower filter": (
        [Call("find", {"q": " ".join(WORDS[: 9 + n])}, f'{{"hits": [], "of": "{PAGE[:200]}"}}') for n in range(5)],
        "no-progress",
        5,
    ),
    "a file cut off at the output limit each time": (
        [Turn([Call("write", {"path": "/a", "content": word}, "Wrote it")], stop="length") for word in WORDS[:6]],
        "no-progress",
        6,
    ),
    "a batch of edits that fails again and again": (
        laps(3, lambda n: [Turn([rejected("edit", path="/a", old=f"{PAGE} {word} {WORDS[n]}") for word in "xyz"])]),
        "no-progress",
        7,
    ),
    "a look long before the loop": (
        [read("/a"), *(sh(f"./{word}", word) for word in WORDS[:3]), *[read("/a")] * 4],
        "repeat",
        4,
    ),
    "dense polling": ([poll()] * 40, "busy-wait", 40),
    "dense polling with growing limits": ([poll(limit=n) for n in range(40)], "busy-wait", 40),
    "one message sent twice": ([send(n=1), read("/a"), send(n=2)], "repeat", 2),
    "one POST twice": ([sh("curl -X POST https://x.example/orders -d a=1", f"id {n}") for n in range(2)], "repeat", 2),
    "one job launched thrice": ([launch(n) for n in range(3)], "repeat", 3),
    "one command with new reads between": (laps(4, lambda n: [sh("dash.sh", "metrics"), read(f"/{n}")]), "repeat", 4),
    "one reply whatever is asked": (
        laps(4, lambda n: [User(f"And {n}?"), say("I will now open the file and fix the failing test.")]),
        "text",
        4,
    ),
    "chanting": ([say("I will now check the file. " * 40)], "text", 40),
    "chanting in another script": ([say("好的。" + "我现在检查一下这个文件。" * 40)], "text", 40),
    "one reply over and over": ([say("I will run the tests now.")] * 4, "text", 4),
}

INNOCENT = {
    "twice": [sh("ls")] * 2,
    "four with no results": [Call("tide", {}, None)] * 4,
    "a changing exit code": [sh("check", "", n) for n in range(5)],
    "a counter that is content": [sh("wc -l out", f"{n} out") for n in range(5)],
    "a number after a word that ends like a counter's": [sh("./next", f"entry {n}") for n in range(5)],
    "changing commits": [sh("git rev-parse origin/main", f"{n}" * 40) for n in range(2, 7)],
    "a changing status": [sh("job", f"10:00:0{n} {state}") for n, state in enumerate(("queued", "running", "failed"))],
    "fresh ids": [sh("openssl rand -hex 16", f"{n}a" * 16) for n in range(5)],
    "taking a measurement again": [sh("python bench.py", f"mean 1.{n} ms") for n in range(5)],
    "tabbing through a form": [browser("ok", action="press", key="Tab")] * 5,
    "an outage ridden out": [*[Call("fetch", {}, "503 Service Unavailable", error=True)] * 4, Call("fetch", {}, "hi")],
    "a pod starting": [sh("kubectl get pods", f"web 0/1 ContainerCreating 0 {n}s") for n in range(5)],
    "equal files in many folders": [read(f"/p{n}/LICENSE", PAGE) for n in range(5)],
    "equal elements in JSON": [say("[" + ", ".join(['{"a": 0, "b": null}'] * 60) + "]")],
    "edit then test": laps(6, lambda n: [edit(n), sh("pytest", "1 failed", 1)]),
    "shell edit then test": laps(6, lambda n: [sh(f"sed -i s/{n}/x/ a.py", ""), sh("pytest", "1 failed", 1)]),
    "edit then varied tests": laps(6, lambda n: [edit(n), sh(f"pytest -k t{n}", "ImportError: no module x", 1)]),
    "clearing up between builds": laps(4, lambda n: [sh(f"rm -rf cache/{n}", ""), sh("make", "stale object", 2)]),
    "a script's own complaint about an argument": laps(
        4, lambda n: [edit(n), Call("exec", {"command": "./t"}, "Traceback (most recent call last):\nx is required")]
    ),
    "a question whose name sounds like a send": laps(3, lambda n: [Call("can_send_mms", {}, "No."), edit(n)]),
    "a sweep over dates": [Call("flights", {"from": "A", "to": "B", "on": f"05-{n}"}, "[]") for n in range(6, 30)],
    "edits through a dispatcher": [routed("write_file", f"{PAGE} saved", text=word) for word in WORDS],
    "results with an empty error field": [Call("get", {"id": n}, '{"error":null,"errors":[]}') for n in range(9)],
    "greps that fail in a harness's words": [sh(f"grep -rn {word} src/", "Error: exit status 1", 1) for word in WORDS],
    "a batch with a long acknowledgement": [
        Call("enqueue", {"item": word}, "It was accepted. " * 20) for word in WORDS
    ],
    "trying one package after another": [
        sh(f"python -c 'import {word}'", f"ImportError: cannot load '{word}'", 1) for word in WORDS[:7]
    ],
    "a script whose name sounds like a send": [sh("python reproduce_create.py", "3 rows")] * 2,
    "patches as commands": laps(6, lambda n: [sh(f"apply_patch <<E\n+{n}\nE", "Done"), sh("./t", "got 3, not 4")]),
    "a failure now and then in a long run": laps(
        4, lambda n: [rejected("write"), *(read(f"/{n}/{k}") for k in range(70))]
    ),
    "one short answer to many questions": [sh(f"./check --file {word}", "valid") for word in WORDS],
    "empty results for many questions": [
        Call("find", {"q": word}, f'{{"hits": [], "of": "{PAGE[:200]}"}}') for word in WORDS
    ],
    "a quiet command between looks": laps(6, lambda n: [sh("./advance", ""), read(f"/{n}")]),
    "paging": [Call("read", {"path": "/a", "offset": n}, f"{n}{PAGE}") for n in range(9)],
    "next page": laps(6, lambda n: [click("next"), browser(f"page {n}", action="snapshot")]),
    "snapshots between actions": laps(6, lambda n: [click(f"e{n}"), browser(PAGE, action="snapshot")]),
    "draining a stream": [poll(f"line {n}") for n in range(50)],
    "a patient wait": [*[poll(gap=60)] * 40, poll("Process exited with code 0.", "completed")],
    "a short dense wait": [poll()] * 12,
    "sleeping between checks": laps(5, lambda n: [sh("sleep 30", ""), sh("curl localhost", "refused", 7)]),
    "rate-limit retries": [Call("web_search", {"q": "x"}, "429 Too Many Requests", error=True)] * 5,
    "a batch of misses": [Call("memory_search", {"query": f"word {n}"}, "[]") for n in range(9)],
    "a batch of 404s": [Call("web_fetch", {"url": f"/p{n}"}, "Fetch failed (404)", error=True) for n in range(8)],
    "greps that match nothing": [sh(f"grep w{n} a", "(Command exited with code 1)", 1) for n in range(9)],
    "a parallel batch failing alike": [
        Turn([Call("find", {"q": n}, "the key is missing", error=True) for n in range(9)])
    ],
    "a few parallel calls": [Turn([Call("roll", {}, "4")] * 3)],
    "one die after another": [Call("roll", {}, digit) for digit in "31415265352461442555316"],
    "many dice": [Turn([Call("roll", {}, str(n)) for n in range(12)])],
    "different messages": [send(f"Report {n}", n) for n in range(6)],
    "a send that failed and was retried": [Call("message", send().arguments, "timeout", error=True), send()],
    "an idempotent write or build twice": [*[Call("write", {"path": "/a", "content": "x"})] * 2, *[sh("make")] * 2],
    "a POST tested after an edit": laps(3, lambda n: [edit(n), sh("curl -d a=1 localhost/orders", f"id {n}")]),
    "a search by POST twice": [sh("curl -d q=1 https://x.example/search", "hits")] * 2,
    "calls that the user skipped": [Call("exec", {"command": "ls"}, "Skipped due to queued user message.", True)] * 4,
    "a POST that the server refused": [sh("curl -d a=1 https://x.example/orders", '{"error":"no stock"}')] * 2,
    "a key pressed twice": [*[Call("process", {"action": "send-keys"})] * 2, *[sh("tmux send-keys Enter")] * 2],
    "a search whose name sounds like a send": [Call("book_search", {"q": "tides"}, "3 hits")] * 2,
    "one standing report": laps(
        6, lambda n: [User("[cron:1 disk]", 3600), say("All disks are below the limit of 80 percent.")]
    ),
    "a table": [say("| n | state |\n|---|---|\n" + "| - | not yet started |\n" * 40)],
    "code": [say("```\n" + "print('step')\n" * 60 + "```\nThat is all.")],
    "a rule": [say("Summary\n" + "=" * 600)],
    "heartbeats": laps(20, lambda n: [User("Read HEARTBEAT.md if it exists.", 1800), sh("df"), say("HEARTBEAT_OK")]),
    "a quick typist": laps(20, lambda n: [User(f"And {n}?", 4), say(f"It is {n}.")]),
    "asking again": laps(4, lambda n: [User("Check again.", 3), sh("df"), say()]),
    "asking again now and then": laps(20, lambda n: [User("And now?", 90), sh("df"), say()]),
    "retries that a person asked for": laps(5, lambda n: [User("Retry.", 90), sh("./up", "denied", 1), say()]),
}


@pytest.mark.parametrize("name", LOOPS)
def test_loop_is_one_finding(name):
    steps, kind, count = LOOPS[name]
    assert [each for each in alarms(analyzed([User(), *steps])) if each[0] != "budget"] == [("loop", kind, count)]


@pytest.mark.parametrize("name", INNOCENT)
def test_look_alike_is_silent(name):
    assert alarms(analyzed([User(), *INNOCENT[name], say("All done.")])) == []


def test_two_loops_with_work_between_are_two_findings():
    story = [User(), *[sh("ls")] * 3, *(read(f"/{n}") for n in range(9)), *[sh("df")] * 3]
    assert alarms(analyzed(story)) == [("loop", "repeat", 3)] * 2


def test_a_message_in_mid_run_excuses_a_retry_unless_a_framework_sends_it_each_time():
    def log(messages):
        call = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "tide", "arguments": "{}"}}]}
        result = {"role": "tool", "tool_call_id": "c", "content": "14:10"}
        return [each for text in messages for each in ({"role": "user", "content": text}, call, result)]

    assert alarms(loopscan.analyze(log(["Tide?", "Once more.", "And again?", "Still so?"]))) == []
    assert alarms(loopscan.analyze(log(["Tide?", *["Go on."] * 3]))) == [("loop", "repeat", 4)]


def test_the_motivating_loop_is_explained():
    steps = [sh("dash.sh sources", id="functions.exec:0") for _ in range(121)]
    finding = only(analyzed([User(), read("/skill.md"), *steps]))
    assert (finding.severity, finding.first_line, finding.last_line, finding.outcome) == (
        "critical",
        5,
        246,
        "unfinished",
    )
    assert (finding.wasted.calls, finding.wasted.cost_usd, finding.wasted.seconds) == (120, 0.6, 240)
    assert finding.causes == ["reused-call-id"]
    assert "/skill.md" in finding.evidence.last_useful.text


def test_blocks_and_compactions_are_phases_of_one_incident():
    blocked = Call("exec", {"command": "ls"}, BLOCKED, details={"status": "blocked"})
    finding = only(analyzed([User(), *[sh("ls")] * 4, Compaction(), *[sh("ls")] * 3, *[blocked] * 5]))
    assert [(phase.name, phase.calls) for phase in finding.phases] == [
        ("repeating", 4),
        ("after-compaction", 3),
        ("blocked", 5),
    ]
    assert (finding.count, finding.outcome) == (12, "blocked")


def test_duplicate_sends_say_how_many_went_out():
    finding = only(analyzed([User(), *(send(n=n) for n in range(4)), say()]))
    assert (finding.side_effect, finding.duplicates, finding.severity) == (True, 3, "critical")


def test_what_varied_is_shown():
    finding = only(analyzed([User(), *LOOPS["paging that is ignored"][0]]))
    assert [quote.text for quote in finding.evidence.varied] == ['{"from":0}', '{"from":1}', '{"from":2}']


def test_a_storm_counts_runs():
    beats = laps(15, lambda n: [User("Read HEARTBEAT.md if it exists.", 3), say("HEARTBEAT_OK")])
    assert alarms(analyzed(beats)) == [("loop", "storm", 15)]


def test_a_long_patient_wait_is_only_information():
    assert only(analyzed([User(), *[poll(gap=60)] * 20, say()])).severity == "info"


@pytest.mark.parametrize(
    ("ending", "outcome"),
    [([say()], "recovered"), ([User("Stop!")], "interrupted"), ([say("")], "silent"), ([], "unfinished")],
)
def test_outcome(ending, outcome):
    assert only(analyzed([*loop(), *ending])).outcome == outcome


def test_a_loop_and_the_limit_it_met_are_related():
    repeat, stop = analyzed([*loop(), Fail()]).findings
    assert (repeat.outcome, repeat.related, stop.related) == ("budget", [stop.id], [repeat.id])


@pytest.mark.parametrize("chant", ["我现在检查一下这个文件。" * 30, "I will now check the file. " * 14])
def test_a_chant_is_found_late_in_a_message_of_wide_characters(chant):
    prose = "".join(map(chr, range(0x4E00, 0x50BC)))
    assert only(analyzed([User(), say(prose + chant + prose[:13])])).kind == "text"


def test_an_id_survives_the_loop_growing():
    assert only(analyzed(loop(5))).id == only(analyzed(loop(50))).id


def test_cost_is_estimated_only_where_there_is_a_price():
    assert only(analyzed(loop(), cost=0)).wasted.cost_usd is None
    known = only(analyzed(loop(), cost=0, model="gpt-4o")).wasted
    assert known.cost_estimated and 0.01 < known.cost_usd < 0.2
    own = only(analyzed(loop(), Settings(prices={"test-model": Price(0, 1e6)}), cost=0)).wasted
    assert own.cost_usd == own.output_tokens == 200


@pytest.mark.parametrize(
    ("name", "threshold"),
    [
        ("three in a row", {"repeat": 4}),
        ("no results recorded", {"repeat_without_results": 6}),
        ("one error", {"same_error": 15}),
        ("paging that is ignored", {"same_result": 15}),
        ("dozens in one message", {"parallel_duplicates": 31}),
        ("dense polling", {"busy_wait": 41}),
        ("dense polling", {"busy_wait_seconds": 2}),
    ],
)
def test_each_threshold_can_silence_its_loop(name, threshold):
    assert alarms(analyzed([User(), *LOOPS[name][0]], Settings(thresholds=Thresholds(**threshold)))) == []


def test_settings_change_what_is_found():
    assert alarms(analyzed(loop(), Settings(thresholds=Thresholds(repeat=7)))) == []
    assert alarms(analyzed(loop(), Settings(repeatable_tools=("ex*",)))) == []
    assert alarms(analyzed(loop(), Settings(ignore=("loop",)))) == []
    assert only(analyzed([User(), *[Call("ring", {})] * 2], Settings(side_effect_tools=("ring",)))).side_effect
