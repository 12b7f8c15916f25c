"""OpenClaw's guard, release by release, and plain caps."""

from itertools import cycle, islice

import pytest
import writers
from conftest import FIXTURES, analyzed, cli, only, save, save_all
from stories import CONTRACT, Call, Compaction, Fail, Turn, User, edit, loop, poll, read, say, sh

EARLY, MIDDLE, LATE = ("2026.2.17", "2026.3.2", "2026.4.25"), ("4.26", "5.7"), ("5.12", "7.35", "2026.9.6")
NEVER = None
PATTERNS = {
    "exec": ([sh("ls")], (11, NEVER), (11, 31), (11, 21)),
    "read": ([read("/a")], (11, 31), (11, 31), (11, 21)),
    "poll": ([poll()], (11, 21), (11, 21), (11, 21)),
    "AB": ([read(name) for name in "ab"], (10, 20), (10, 20), (10, 20)),
    "ABC": ([read(name) for name in "abc"], (31, NEVER), (31, NEVER), (31, NEVER)),
    "ABCD": ([read(name) for name in "abcd"], (NEVER, NEVER), (NEVER, NEVER), (NEVER, NEVER)),
}
TIGHT = """{ // as people write it
  models: {apiKey: 'not for us'},
  tools: {loopDetection: {enabled: true, warningThreshold: 2, criticalThreshold: 3, globalCircuitBreakerThreshold: 5,}},
}"""


def replayed(*arguments):
    return [r for r in cli("replay", *arguments, "-f", "json").json["replays"] if r["guard"] == "openclaw"]


def points(story, *options):
    [replay] = replayed(save(writers.openclaw(story)), *options)
    return replay["warned_at"], replay["blocked_at"]


@pytest.mark.parametrize(("era", "release"), [(n, r) for n, era in enumerate((EARLY, MIDDLE, LATE), 1) for r in era])
def test_vectors(era, release):
    stories = {name: [User(), *islice(cycle(pattern[0]), 121)] for name, pattern in PATTERNS.items()}
    logs = save_all({name: writers.openclaw(story, session=name) for name, story in stories.items()})
    found = {r["session"]: (r["warned_at"], r["blocked_at"]) for r in replayed(logs, "--release", release)}
    assert found == {name: pattern[era] for name, pattern in PATTERNS.items()}


@pytest.mark.parametrize(
    ("release", "expected"),
    [("3.2", (3, NEVER)), ("4.26", (3, 6)), ("5.12", (3, 4)), ("9.6", (11, 21)), ("2.12", (NEVER, NEVER))],
)
def test_vectors_with_tight_thresholds(release, expected):
    story = [User(), *[sh("ls")] * 121]
    assert points(story, "--release", release, "--config", save(TIGHT, "openclaw.json")) == expected
    assert points(story, "--release", release, "--warning", 2, "--critical", 3, "--breaker", 5) == expected


def test_the_motivating_case_is_explained():
    ran = cli("replay", FIXTURES / "exec-loop.jsonl", "--release", "2026.3.2", "--config", save(TIGHT, "openclaw.json"))
    assert "durationMs is part of the result's hash" in ran.words and "can only warn" in ran.words
    assert "estimate" in ran.words and "off by default" not in ran.words
    assert "off by default" in cli("replay", FIXTURES / "exec-loop.jsonl").words


def test_a_config_that_leaves_the_guard_off_or_sets_it_for_one_agent():
    log = save(writers.openclaw(loop(30)), "agents/ops/sessions/a.jsonl")
    assert "enabled is not true" in replayed(log, "--config", save("{}", "c"))[0]["why_not"]
    config = "{agents: {list: [{id: 'ops', tools: {loopDetection: {enabled: true}}}]}}"
    assert replayed(log, "--config", save(config, "c"))[0]["blocked_at"] == 22


def test_the_release_comes_from_the_log():
    story = [User(), Call("session_status", {}, "OpenClaw 2026.3.2 (85377a2)"), *[sh("ls")] * 40]
    assert points(story) == (12, NEVER)


def test_rules_that_came_with_later_releases():
    runs = [step for _ in range(20) for step in (User(), read("/a"), say())]
    assert (points(runs, "--release", "4.25"), points(runs, "--release", "4.26")) == ((11, NEVER), (NEVER, NEVER))
    missing = [User(), *(Call("zork", {"n": n}, "Tool zork not found", error=True) for n in range(15))]
    assert (points(missing, "--release", "3.2")[1], points(missing, "--release", "4.14")[1]) == (NEVER, 11)
    failures = [User(), *(sh(f"try {n}", f"pid {n}: refused", 1) for n in range(30))]
    assert (points(failures, "--release", "7.35")[1], points(failures)[1]) == (NEVER, 21)
    churn = [User(), *(Call("edit", {"n": n % 3}, "bad", details={"status": "error"}) for n in range(15))]
    assert (points(churn, "--release", "7.35")[0], points(churn)[0]) == (NEVER, 11)
    batch = [User(), Turn([read("/a")] * 25)]
    assert (points(batch, "--release", "7.35")[1], points(batch)[1]) == (21, 21)
    compacted = [User(), Fail(), Compaction(), *[read("/a")] * 4]
    assert (points(compacted, "--release", "4.26")[1], points(compacted, "--release", "5.7")[1]) == (NEVER, 3)


def test_plain_caps_on_any_log():
    ran = cli("replay", FIXTURES / "forced-choice.jsonl", "--max-turns", 2, "--max-tool-calls", 4, "-f", "json")
    found = [(r["guard"], r["blocked_at"], r["saved"]["calls"]) for r in ran.json["replays"]]
    assert (ran.code, found) == (0, [("max-turns", 3, 4), ("max-tool-calls", 5, 2), ("loopscan", 5, 2)])


def test_tuning_recommends_only_what_the_release_honours_and_spares_healthy_runs():
    retests = [User(), *(step for n in range(5) for step in (edit(n), sh("pytest", "1 failed", 1))), say()]
    logs = save_all({"a": writers.openclaw(loop(40), session="a"), "b": writers.openclaw(retests, session="b")})
    tuned = cli("replay", logs, "--release", "5.12", "-f", "json").json
    guard = [
        (o["limit"], o["calls_saved"], o["healthy_runs_cut"]) for o in tuned["options"] if o["guard"] == "openclaw"
    ]
    assert guard == [(3, 37, 1), (5, 35, 0), (10, 30, 0), (20, 20, 0)]
    assert "criticalThreshold: 5" in tuned["recommendation"]["snippet"]
    newest = cli("replay", logs).words
    assert "enabled: true" in newest and "criticalThreshold" not in newest


ON = "{loopDetection: {enabled: true}}"


@pytest.mark.parametrize(
    "files",
    [
        {"c": f"{{agents: {{entries: {{Ops: {{tools: {ON}}}}}}}}}"},
        {"c": "{tools: {$include: './parts/tools.json5'}}", "parts/tools.json5": ON},
        {"c": "{$include: ['a', 'b']}", "a": "{tools: {loopDetection: {enabled: false}}}", "b": f"{{tools: {ON}}}"},
        {"c": f"{{$include: 'a', tools: {ON}}}", "a": "{tools: {loopDetection: {enabled: false}}}"},
        {"c": "{agents: {$include: 'in/a'}}", "in/a": "{entries: {ops: {tools: {$include: 'b'}}}}", "in/b": ON},
        {"c": "{agents: {list: {$include: 'a'}}}", "a": f"[{{id: 'ops', tools: {ON}}}]"},
        {"c": f"{{models: {{$include: 'keys-that-were-not-copied'}}, tools: {ON}}}"},
    ],
)
def test_the_guard_is_found_wherever_the_config_switches_it_on(files):
    log = save(writers.openclaw(loop(30)), "agents/ops/sessions/a.jsonl")
    assert replayed(log, "--config", save_all(files, "config") / "c")[0]["blocked_at"] == 22


@pytest.mark.parametrize(("name", "cause"), [("c", "circle"), ("gone", "gone: No such file")])
def test_an_include_that_cannot_be_followed_is_an_error(name, cause):
    ran = cli("replay", FIXTURES / "exec-loop.jsonl", "--config", save(f"{{$include: '{name}'}}", "c"))
    assert ran.code == 2 and cause in ran.words


def test_failures_with_nothing_but_the_exit_code_note_do_not_add_up():
    greps = [User(), *(sh(f"grep name{n} notes", "\n\n(Command exited with code 1)", 1) for n in range(25))]
    assert points(greps) == (NEVER, NEVER)


@pytest.mark.parametrize(("release", "ended_at"), [("7.35", NEVER), ("9.6", 23)])
def test_the_second_block_ends_the_run(release, ended_at):
    [replay] = replayed(save(writers.openclaw(loop(30))), "--release", release)
    assert (replay["blocked_at"], replay["ended_at"]) == (22, ended_at)


def test_a_loop_inside_one_message_is_blocked_at_the_call_that_trips_the_guard():
    told = cli("analyze", save(writers.openclaw([User(), Turn([read("/a")] * 25)]))).words
    assert "refused the whole message that holds step 21" in told


def own(story, write=writers.openclaw):
    [replay] = [r for r in cli("replay", save(write(story)), "-f", "json").json["replays"] if r["guard"] == "loopscan"]
    return replay


def test_our_own_guard_is_replayed_with_what_it_would_have_saved():
    replay = own(loop(30))
    assert [replay[key] for key in ("warned_at", "blocked_at", "ended_at", "loops_stopped")] == [4, 6, 8, 1]
    assert replay["saved"]["calls"] == 26 and replay["setup"] == "loopscan hook openclaw --install"


@pytest.mark.parametrize(
    "story",
    [
        CONTRACT["healthy"][0],
        [User(), *[poll(gap=30)] * 200],
        [step for _ in range(20) for step in (User("Try again."), sh("make", "no rule", 2), say())],
        [User(), Turn([read("/a")] * 25)],
    ],
    ids=["retests", "a patient wait", "retries that a person asks for", "one message"],
)
def test_our_own_guard_spares(story):
    assert own(story)["blocked_at"] is None


def test_our_own_guard_cannot_end_a_run_of_codex():
    replay = own(loop(30), lambda story: writers.jsonl(writers.codex_records(story)))
    assert (replay["blocked_at"], replay["ended_at"]) == (6, NEVER)


@pytest.mark.parametrize(("count", "offers"), [(4, (False, False)), (10, (False, True)), (30, (True, True))])
def test_a_report_offers_only_the_guards_that_would_have_helped(count, offers):
    remedies = " ".join(only(analyzed(loop(count))).remedies)
    assert ("loopDetection" in remedies, "loopscan hook openclaw --install" in remedies) == offers


def test_no_report_says_that_a_loop_is_blocked_at_its_first_call_without_saying_why():
    release = Call("session_status", {}, "OpenClaw 2026.5.12 (85377a2)")
    story = [User(), release, *[read("/a")] * 20, *(edit(n) for n in range(6)), *[read("/a")] * 4]
    last = analyzed(story).findings[-1]
    assert (last.guards[0].blocked_at, "as it repeats earlier calls" in last.guards[0].sentence) == (
        last.first_call,
        True,
    )
