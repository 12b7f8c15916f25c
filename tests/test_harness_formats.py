"""What is particular to the logs of OpenClaw, Claude Code, Codex, OpenHands, ATIF and OGX."""

import orjson
import pytest
import writers
from conftest import alarms, cli, only, save, save_all
from stories import Call, Fail, Turn, User, loop, say, sh
from writers import jsonl
from writers.harnesses import openhands_v1_events

import loopscan
from loopscan.ingest.formats.codex.code_mode import calls_in

NOTES = [User(), sh("cat notes"), say()]


def analyzed(records):
    report = loopscan.analyze(save(jsonl(records)))
    assert report.problems == []
    return report


def codex_line(kind, **payload):
    return {"timestamp": "2026-03-02T10:05:00.000Z", "type": kind, "payload": payload}


@pytest.mark.parametrize(
    ("format", "record"),
    [
        ("openclaw", {"type": "reply", "body": {"role": "assistant", "text": "Hm."}}),
        ("claude-code", {"type": "step", "sessionId": "s1", "blocks": [{"type": "tool_use"}]}),
        ("codex", codex_line("model_item", type="invocation", call_id="c9")),
        ("codex-exec", {"type": "tool.ran", "arguments": {}}),
    ],
)
def test_an_unknown_record_that_holds_a_turn_or_a_call_is_reported(format, record):
    [data] = writers.FORMATS[format](NOTES).values()
    report = loopscan.analyze(save(data + jsonl([record])))
    assert [(problem.line, "unknown kind" in problem.message) for problem in report.problems] == [
        (data.count(b"\n") + 1, True)
    ]


@pytest.mark.parametrize("format", ["openclaw", "claude-code", "codex", "codex-exec"])
def test_unknown_bookkeeping_that_quotes_a_call_is_not(format):
    [data] = writers.FORMATS[format](NOTES).values()
    note = {"type": "note", "text": '{"role":"assistant","tool_calls":[]}'}
    assert loopscan.analyze(save(data + jsonl([note]))).complete


@pytest.mark.parametrize("format", ["openclaw", "claude-code", "codex"])
@pytest.mark.parametrize(("id", "is_echo"), [("call_0123456789abcdefghij", True), ("call_1", False)])
def test_an_unknown_record_may_repeat_a_call_that_was_read(format, id, is_echo):
    [data] = writers.FORMATS[format]([User(), sh("ls", id=id), say()]).values()
    progress = {"type": "tool_call_progress", "call_id": id}
    assert loopscan.analyze(save(data + jsonl([progress]))).complete == is_echo
    assert not loopscan.analyze(save(data + jsonl([progress | {"next": {"call_id": id + "x"}}]))).complete


# OpenClaw


@pytest.mark.parametrize(
    ("provenance", "kinds"),
    [({"kind": "internal_system", "sourceTool": "heartbeat"}, []), ({"kind": "external_user"}, ["silent-exit"])],
)
def test_only_a_wake_may_go_unanswered(provenance, kinds):
    records = list(writers.openclaw_records([User("Anything new?"), sh("ls"), say(""), User(gap=900), say()]))
    records[1]["message"]["provenance"] = provenance
    assert [kind for _, kind, _ in alarms(analyzed(records))] == kinds


def test_a_truncated_tool_list_is_no_evidence_of_an_unknown_tool():
    compiled = {"type": "context.compiled", "data": {"tools": [{"name": "browser"}, "[Truncated]"]}}
    files = {"s1.jsonl": writers.openclaw(NOTES), "s1.trajectory.jsonl": jsonl([compiled])}
    assert loopscan.analyze(save_all(files)).findings == []


def test_a_bare_audit_finds_profiles_and_a_moved_home(tmp_path, monkeypatch):
    for number, state in enumerate([".openclaw", ".openclaw-work"]):
        save(writers.openclaw(NOTES, session=f"s{number}"), tmp_path / "moved" / state / "agents/a/sessions/s.jsonl")
    monkeypatch.setenv("OPENCLAW_HOME", str(tmp_path / "moved"))
    assert sorted(session["id"] for session in cli("audit", "--format=json").json["sessions"]) == ["s0", "s1"]


# Claude Code


@pytest.mark.parametrize(
    "text",
    ["You've hit your weekly limit · resets Mon", "You're out of extra usage", "Your seat type doesn't include usage"],
)
def test_a_used_up_plan_is_no_rate_limit(text):
    *records, last = writers.claude_records([User(), Fail(text)])
    assert alarms(analyzed([*records, last | {"error": "rate_limit"}])) == [("budget", "quota", 1)]


def test_a_streams_total_covers_its_subagent_once():
    parent = list(writers.claude_records(NOTES, stream=True))
    child = list(writers.claude_records([User(), sh("ls"), say()], "child", stream=True))[1:]
    child = [record | {"session_id": "s1", "parent_tool_use_id": "t1"} for record in child]
    used = {writers.MODEL: {"inputTokens": 90_000, "outputTokens": 900}}
    result = {"type": "result", "subtype": "success", "session_id": "s1", "modelUsage": used, "total_cost_usd": 2.0}
    sessions = analyzed([*parent, *child, result]).sessions
    assert (len(sessions), sum(s.input_tokens for s in sessions)) == (2, 90_000)
    assert sum(session.cost_usd for session in sessions) == pytest.approx(2.0)


def test_a_fork_that_does_not_name_its_original_leaves_it_its_history():
    def copied(story, session):
        return [
            record | {"sessionId": session, "uuid": record["uuid"].ljust(36, "0")}
            for record in writers.claude_records(story)
        ]

    queued = {"type": "queue-operation", "sessionId": "fork", "timestamp": "2026-03-03T00:00:00.000Z"}
    fork = [queued, *copied([*NOTES, User(), sh("ls"), sh("pwd"), say()], "fork")]
    report = loopscan.analyze(save_all({"a.jsonl": jsonl(fork), "b.jsonl": jsonl(copied(NOTES, "original"))}))
    assert {session.id: session.calls for session in report.sessions} == {"original": 1, "fork": 2}


def test_a_compactions_tokens_count_for_its_session():
    came = {"type": "model_call", "source": "compact", "came": {"usage": {"input_tokens": 70_000}}}
    envelope = {"sessionId": "s1", "agentId": "model-calls", "isSidechain": True}
    requests = [envelope | {"type": "user", "message": {"content": "Sum up."}}, envelope | {"attachment": came}]
    files = {
        "s1.jsonl": jsonl(writers.claude_records(NOTES)),
        "s1/subagents/model-calls/calls.jsonl.record": jsonl(requests),
    }
    [session] = loopscan.analyze(save_all(files, "projects/app")).sessions
    assert session.input_tokens == 70_000 + writers.tokens(1) + writers.tokens(2)


# Codex


def script(number, printed, ending="completed", exit_codes=()):
    parts = [
        {"type": "input_text", "text": text}
        for text in (f"Script {ending}\nWall time 0.{number} seconds\nOutput:\n", *printed)
    ]
    call = {"call_id": f"c{number}", "name": "exec", "input": 'text((await tools.exec_command({cmd: "make"})).output)'}
    yield codex_line("response_item", type="custom_tool_call", **call)
    for code in exit_codes:
        yield codex_line("event_msg", type="item_completed", item={"type": "CommandExecution", "exit_code": code})
    yield codex_line("response_item", type="custom_tool_call_output", call_id=f"c{number}", output=parts)


def command(code, number=0):
    return writers.dumps({"chunk_id": f"a{number}", "wall_time_seconds": number, "exit_code": code, "output": "out"})


@pytest.mark.parametrize(
    ("lines", "outcome"),
    [
        (script(1, ["Script error:\nError: no"], "failed"), ("error", None)),
        (script(1, [], "running with cell ID 3"), ("running", None)),
        (script(1, [command(2)]), ("error", 2)),
        (script(1, [command(0), command(0, 1)]), ("ok", 0)),
        (script(1, ["no rule"], exit_codes=[2]), ("error", 2)),
        (script(1, ["no rule"], exit_codes=[0, 2]), ("answered", None)),
    ],
)
def test_how_a_script_went(lines, outcome):
    results = analyzed([*writers.codex_records([User()]), *lines]).events.filter(kind="tool_result")
    assert results.select("status", "exit_code").rows() == [outcome]


def test_scripts_that_print_the_same_results_repeat():
    lines = [line for n in range(6) for line in script(n, [command(1, n), command(1, n + 9)])]
    assert alarms(analyzed([*writers.codex_records([User()]), *lines])) == [("loop", "repeat", 6)]


@pytest.mark.parametrize(
    ("source", "calls"),
    [
        ('await tools.send({to: "ops", n: 2, "all": true})', [("send", {"to": "ops", "n": 2, "all": True})]),
        ("tools.a({q: f({q: 'inner'})}); tools.b({c: `x\\ny`})", [("a", {}), ("b", {"c": "x\ny"})]),
        ('// tools.a({})\ntext("tools.b({})") /* tools.c() */', []),
    ],
)
def test_the_calls_in_a_script(source, calls):
    assert calls_in(source) == calls


def test_context_in_the_shape_of_a_result_or_a_prompt_is_neither():
    records = list(writers.codex_records(loop()))
    harness = {"content_item_metadata": [{"provenance": {"type": "harness"}}]}
    added = [
        codex_line("response_item", type="function_call_output", name="goal_objective", output="Fix it"),
        codex_line(
            "response_item",
            type="message",
            role="user",
            content=[{"type": "input_text", "text": "<new_tag>"}],
            internal_chat_message_metadata_passthrough=harness,
        ),
    ]
    last_result = max(n for n, record in enumerate(records[:-8]) if record["payload"].get("output"))
    report = analyzed([*records[: last_result + 1], *added, *records[last_result + 1 :]])
    assert ([session.runs for session in report.sessions], alarms(report)) == ([1], [("loop", "repeat", 6)])


# OpenHands


def evaluation(history, **more):
    return {"instance_id": "app-1", "test_result": {}, "history": list(history), **more}


def test_an_evaluation_of_the_sdk_has_its_model_and_the_tokens_of_each_response():
    events = list(openhands_v1_events(loop()))
    ids = [event["llm_response_id"] for event in events if event["kind"] == "ActionEvent"]
    usages = [{"response_id": id, "prompt_tokens": 1000, "completion_tokens": 10} for id in ids]
    report = analyzed([evaluation(events, metadata={"llm": {"model": "m-1"}}, metrics={"token_usages": usages})])
    [session] = report.sessions
    assert (session.id, session.models, session.input_tokens) == ("app-1", ["m-1"], 7000)
    assert only(report).wasted.input_tokens == 5000


@pytest.mark.parametrize(
    ("run", "setting"),
    [
        (evaluation([], error="MaxIterationsReached: Agent reached maximum iterations limit"), "max_iteration_per_run"),
        (evaluation(writers.openhands_v0_events(NOTES), error="Agent reached maximum iteration"), "max_iterations"),
    ],
)
def test_each_version_of_openhands_is_told_its_own_setting(run, setting):
    assert only(analyzed([run])).remedies[0].startswith(f"Raise {setting} if")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda events: {"trajectory": events},
        lambda events: evaluation(events[n : n + 2] for n in range(1, len(events), 2)),
    ],
    ids=["export", "pairs"],
)
def test_other_lists_of_v0_events(wrap):
    assert alarms(analyzed([wrap(writers.openhands_v0_events(loop()))])) == [("loop", "repeat", 6)]


def test_two_conversations_in_one_file_stay_apart():
    first, second = writers.openhands_v0_events(loop(2)), writers.openhands_v0_events([User(gap=900), *loop(2)[1:]])
    report = analyzed([*first, *second])
    assert ([session.calls for session in report.sessions], alarms(report)) == ([3, 3], [])


def test_calls_that_the_sdk_relays_for_another_agent():
    prompt = next(openhands_v1_events([User()]))
    call = {"kind": "ACPToolCallEvent", "source": "agent", "tool_kind": "execute", "raw_input": {"command": "make"}}
    states = [
        call | {"id": f"{n}{status}", "tool_call_id": f"t{n}", "status": status, "raw_output": "no rule"}
        for n in range(5)
        for status in ("in_progress", "failed")
    ]
    assert alarms(analyzed([prompt, *states])) == [("loop", "repeat", 5)]


def test_a_missing_event_file_is_reported():
    files = writers.FORMATS["openhands-v0"](NOTES)
    del files["events/1.json"]
    assert ["call is missing" in problem.message for problem in loopscan.analyze(save_all(files)).problems] == [True]


# ATIF


@pytest.mark.parametrize(("has_metrics", "tokens"), [(False, 99_000), (True, writers.tokens(1) + writers.tokens(2))])
def test_final_metrics_give_only_what_the_steps_lack(has_metrics, tokens):
    trajectory = writers.atif(NOTES) | {"final_metrics": {"total_prompt_tokens": 99_000, "total_cost_usd": 1.5}}
    for step in trajectory["steps"] if not has_metrics else ():
        step.pop("metrics", None)
    [session] = analyzed([trajectory]).sessions
    assert (session.input_tokens, session.cost_usd) == (tokens, 1.5)


def test_subagents_that_each_read_one_file_are_no_loop():
    trajectory = writers.atif([User(), *[Turn([Call("Read", {"path": "a"}, "text")])] * 5, say()])
    for number, step in enumerate(trajectory["steps"][1:-1]):
        step["extra"] = {"is_sidechain": True, "agent_id": f"a{number}"}
    report = analyzed([trajectory])
    assert (len(report.sessions), alarms(report)) == (6, [])


@pytest.mark.parametrize(("error", "kinds"), [("AgentTimeoutError", ["time"]), ("VerifierTimeoutError", [])])
def test_only_the_agents_timeout_is_its_budget(error, kinds):
    result = orjson.dumps({"exception_info": {"exception_type": error}})
    files = {"agent/trajectory.json": orjson.dumps(writers.atif(NOTES[:2])), "result.json": result}
    assert [kind for _, kind, _ in alarms(loopscan.analyze(save_all(files)))] == kinds


@pytest.mark.parametrize("format", ["openclaw", "claude-code", "codex", "codex-exec"])
def test_spans_after_a_log_are_read_too(format):
    [log], [spans] = writers.FORMATS[format](NOTES).values(), writers.FORMATS["otel"](loop()).values()
    assert sorted(session.calls for session in loopscan.analyze(save(log + spans)).sessions) == [1, 7]


def test_the_state_that_a_remote_conversation_reports():
    update = {"kind": "ConversationStateUpdateEvent", "source": "environment"}
    ledger = {"model_name": "m-1", "accumulated_token_usage": {"prompt_tokens": 4000}}
    updates = [
        update | {"id": "u1", "key": "stats", "value": {"usage_to_metrics": {"agent": ledger}}},
        update | {"id": "u2", "key": "execution_status", "value": "stuck"},
    ]
    report = analyzed([*openhands_v1_events(loop()), *updates])
    assert (report.sessions[0].models, report.sessions[0].input_tokens, only(report).outcome) == (
        ["m-1"],
        4000,
        "blocked",
    )


def test_ogx_names_the_output_limit():
    event = {"event": "Skipping inference call since max_output_tokens reached: /", "logger": "ogx.providers.inline"}
    assert alarms(analyzed([event])) == [("budget", "output-tokens", 1)]
