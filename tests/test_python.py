"""The Python API: what it takes, the frames that it gives, the notebook and the assertion."""

import os
import pickle
from datetime import date, datetime
from types import SimpleNamespace

import orjson
import polars as pl
import pytest
import writers
from archives import HEALTHY, archive
from conftest import FIXTURES, alarms, cli, save
from stories import Call, User, loop, sh

import loopscan

LOOP = FIXTURES / "exec-loop.jsonl"
REPEAT = [("loop", "repeat", 6)]
KEYS = [f"sk-ant-api03-{letter}" + "Zq8xT4mN7vB2cK9wL5hR3jF6" * 3 for letter in "ab"]


def messages():
    history = [{"role": "user", "content": "When is high tide?"}]
    for n in range(6):
        call = {"id": f"c{n}", "type": "function", "function": {"name": "tide", "arguments": '{"port":"Hull"}'}}
        history += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": f"c{n}", "content": "noon"},
        ]
    return history


def items():
    history = [{"role": "user", "content": "When is high tide?"}]
    for n in range(6):
        history.append({"type": "function_call", "call_id": f"c{n}", "name": "tide", "arguments": '{"port":"Hull"}'})
        history.append({"type": "function_call_output", "call_id": f"c{n}", "output": "noon"})
    return history


def sdk_messages():
    from openai.types.chat import ChatCompletionMessage

    return [ChatCompletionMessage(**each) if each["role"] == "assistant" else each for each in messages()]


def sdk_items():
    from openai.types.responses import ResponseFunctionToolCall

    return [ResponseFunctionToolCall(**each) if each.get("type") == "function_call" else each for each in items()]


def own_frame():
    call = {"kind": "tool_call", "tool": "tide", "arguments": '{"port":"Hull"}', "text": None}
    return pl.DataFrame([call, call | {"kind": "tool_result", "arguments": None, "text": "noon"}] * 6)


IN_MEMORY = {
    "messages": messages,
    "a generator": lambda: iter(messages()),
    "a request": lambda: {"model": "m", "messages": messages()},
    "items": items,
    "SDK messages": sdk_messages,
    "SDK items": sdk_items,
    "a run's result": lambda: SimpleNamespace(to_input_list=items),
    "a run's items": lambda: [SimpleNamespace(to_input_item=item.copy) for item in items()],
    "a log's records": lambda: list(writers.openclaw_records(loop())),
    "a log's bytes": lambda: writers.openclaw(loop()),
    "half an emoji": lambda: [{"role": "user", "content": "\ud83d"}, *messages()[1:]],
    "a frame": own_frame,
    "a lazy frame": lambda: own_frame().lazy(),
}


@pytest.mark.parametrize("name", IN_MEMORY)
def test_a_conversation_in_memory(name):
    report = loopscan.analyze(IN_MEMORY[name]())
    assert (alarms(report), report.problems, os.listdir()) == (REPEAT, [], [])
    assert len(report.frames.calls) >= 6 and "<html" in report.to_html()


def test_several_conversations_are_several_sessions():
    assert [session.calls for session in loopscan.analyze([messages(), messages(), items()[:3]]).sessions] == [6, 6, 1]


def test_a_bad_row_of_a_frame_makes_the_scan_incomplete():
    frame = own_frame().with_columns(exit_code=pl.Series(["hunter2", *[None] * 11]))
    report = loopscan.analyze(pl.concat([frame.tail(10), frame.head(2)]))
    assert not report.complete and "exit_code" in report.problems[0].message and "hunter2" not in str(report.problems)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("mistyped", "No such file"),
        ([LOOP, "mistyped"], "No such file"),
        (".", "No session"),
        ([], "No session"),
        ([{"weather": "fine"}], "No session"),
        (pl.DataFrame({"a": [1]}), "No session"),
        (None, "No session"),
        (orjson.dumps(messages()).decode(), "taken as a path"),
    ],
)
def test_nothing_to_analyze_raises(given, message):
    for function in loopscan.analyze, loopscan.audit, loopscan.assert_clean:
        with pytest.raises(loopscan.LoopscanError, match=message):
            function(given)


def test_frames_and_comparisons_can_be_pickled():
    report = loopscan.analyze(LOOP)
    frames, comparison = pickle.loads(pickle.dumps((report.frames, loopscan.compare(report, report))))
    assert frames.calls.equals(report.frames.calls) and comparison.change == "same"


def test_the_frames_number_secrets_across_sessions():
    models = [f"/home/{user}/llama.gguf" for user in ("ada", "bob", "ada")]
    logs = [save(writers.openclaw(loop(1), session=str(n), model=name), f"{n}.jsonl") for n, name in enumerate(models)]
    calls = loopscan.analyze(logs).frames.calls.unique("session", maintain_order=True)
    assert calls["model"].to_list() == [f"/home/[user-{n}]/llama.gguf" for n in (1, 2, 1)]


def test_the_frames_hold_fingerprints_and_positions_and_no_text():
    report = loopscan.analyze(LOOP)
    frames, [finding] = report.frames, report.findings
    looped = frames.calls.filter(finding=finding.id)
    assert (looped["call"].to_list(), looped["line"][0]) == (list(range(2, 123)), 5)
    assert looped.select("attempt", "outcome").n_unique() == 1 and frames.calls["attempt"].n_unique() == 2
    assert frames.findings.join(frames.sessions, "session_index")["harness"].to_list() == ["OpenClaw"]
    assert not any(
        "dash" in each.write_json() for each in (frames.sessions, frames.turns, frames.calls, frames.findings)
    )


def test_the_frames_survive_a_change_of_folder_and_refuse_a_changed_log():
    log = save(writers.openclaw(loop()))
    moved, changed, vanished = (loopscan.analyze(log) for _ in range(3))
    log = log.absolute()
    os.chdir("..")
    assert len(moved.events) == 22
    log.write_bytes(writers.openclaw(HEALTHY))
    with pytest.raises(loopscan.LoopscanError, match=r"log\.jsonl"):
        changed.events  # noqa: B018
    log.unlink()
    with pytest.raises(loopscan.LoopscanError, match=r"log\.jsonl"):
        vanished.frames.turns  # noqa: B018


def test_one_secret_keeps_one_placeholder_and_structure_is_judged_whole():
    def deploy(key):
        return [
            User(),
            *[sh(f"deploy {key}", "denied", 1)] * 4,
            Call("run", {"command": ["tool", "--token", "hunter2x"]}),
        ]

    report = loopscan.analyze(archive("logs", deploy(KEYS[0]), deploy(KEYS[1]), deploy(KEYS[0])))
    arguments = report.events.filter(kind="tool_call", step=3)["arguments"].to_list()
    for quotes in arguments, [finding.evidence.call.text for finding in report.findings]:
        assert quotes[0] == quotes[2] != quotes[1] and "[key-" in quotes[0]
    assert "hunter2x" not in report.events.write_json()


@pytest.mark.parametrize("ending", ["parquet", "ndjson", "csv"])
def test_an_export_among_the_logs_is_not_counted_twice_and_may_be_replaced(ending):
    folder = archive("logs", loop())
    for _ in range(2):
        assert cli("export", folder, "-o", f"logs/events.{ending}").code == 0
    assert alarms(loopscan.analyze(folder)) == alarms(loopscan.analyze(f"logs/events.{ending}")) == REPEAT


def test_a_notebook_shows_the_story_as_text():
    report = loopscan.analyze(writers.openclaw(loop(result="<script>alert(1)</script>")))
    assert repr(report) == "<Report: 1 incident in 1 session (1 run, 7 tool calls).>"
    html = report._repr_html_()
    assert "6 times" in html and "&lt;script&gt;alert" in html and "<script" not in html
    assert "Runs with a loop" in loopscan.compare(report, report)._repr_html_()


def test_the_assertion_fails_with_the_story():
    assert loopscan.assert_clean(messages()[:3]).complete
    with pytest.raises(AssertionError) as failure:
        loopscan.assert_clean(messages())
    assert all(part in str(failure.value) for part in ("tide was called 6 times", '{"port":"Hull"}', "What to do"))
    loopscan.assert_clean(messages(), fail_on="critical")


def test_the_assertion_fails_on_what_it_could_not_read():
    with pytest.raises(AssertionError, match="incomplete"):
        loopscan.assert_clean(writers.openclaw(HEALTHY) + b"{broken\n{}\n")


@pytest.mark.parametrize("mode", ["r", "rb"])
def test_an_open_file(mode):
    with LOOP.open(mode) as file:
        assert alarms(loopscan.analyze(file)) == [("loop", "repeat", 121)]


def test_filters_take_dates():
    assert loopscan.analyze(LOOP, since=date(2026, 3, 2), until=datetime(2026, 3, 2, 10, 1)).sessions[0].calls < 122


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: loopscan.assert_clean(LOOP, fail_on="warn"),
        lambda: loopscan.analyze([FIXTURES / "healthy.jsonl", messages()]),
        lambda: loopscan.analyze(LOOP, loopscan.Settings(redact="stict")),
        lambda: loopscan.analyze(LOOP, loopscan.Settings(repeatable_tools="get_*")),
        lambda: loopscan.analyze(LOOP, model=["kimi*"]),
        lambda: loopscan.analyze(LOOP).tables.by("provider"),
    ],
)
def test_a_mistaken_argument_raises(mistake):
    with pytest.raises(loopscan.LoopscanError):
        mistake()


def test_a_report_comes_back_from_a_worker():
    report = loopscan.analyze(LOOP)
    copy = pickle.loads(pickle.dumps(report))
    assert copy.events.equals(report.events) and copy.excerpt(report.findings[0].id) == report.excerpt()
