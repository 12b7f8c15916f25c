"""The traps in the logs of Gemini CLI, Qwen Code, Copilot CLI, Kimi and Cursor."""

import re

import pytest
import writers
from conftest import alarms, cli, save, save_all
from stories import Call, Fail, Turn, User, loop, say, sh
from writers import OUTPUT, agents, jsonl, tokens

import loopscan
from loopscan.scan.follow import Follower

FAILING = [User(), *[sh("cat notes.txt", "cat: notes.txt: No such file", 1)] * 6]


def read(data, name="log.jsonl"):
    report = loopscan.analyze(save(data if isinstance(data, bytes | dict) else jsonl(data), name))
    assert report.problems == []
    return report


def calls(report):
    return sorted(session.calls for session in report.sessions)


def results(report):
    return report.events.filter(kind="tool_result").select("text", "status", "exit_code").rows()


@pytest.mark.parametrize("format", ["gemini-cli", "qwen-code", "copilot-cli", "kimi-code", "kimi-cli", "hermes"])
def test_a_commands_result_is_its_output_and_exit_code(format):
    report = loopscan.analyze(save_all(writers.FORMATS[format](FAILING)))
    assert set(results(report)) == {("cat: notes.txt: No such file", "error", 1)}


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (
            "Command: make\nall\nDirectory: (root)\nOutput: no rule\nError: (none)\nExit Code: 2\nSignal: (none)\n"
            "Background PIDs: (none)\nProcess Group PGID: 77",
            ("no rule", "error", 2),
        ),
        (
            "Command: ls\nDirectory: (root)\nStdout: a\nStderr: (empty)\nError: (none)\nExit Code: 0\nSignal: (none)",
            ("a", "ok", 0),
        ),
        ("<untrusted_context>\nOutput: (empty)\nProcess Group PGID: 7\n</untrusted_context>", ("", "ok", 0)),
        ("Output: cut\nSignal: 9\nProcess Group PGID: 7", ("cut", "error", None)),
        (
            "Output: a\nExit Code: 3\nis what it printed\nProcess Group PGID: 7",
            ("a\nExit Code: 3\nis what it printed", "ok", 0),
        ),
        ("Output: 12 V", ("Output: 12 V", "ok", None)),
    ],
)
def test_the_shell_reports_of_each_gemini_release(report, expected):
    [(text, *rest)] = results(read(agents.gemini_records([User(), Call("run_shell_command", {}, report)])))
    assert (text or "", *rest) == expected


def test_gemini_responses_that_were_saved_as_one_message_are_no_batch():
    chat = agents.gemini_object(FAILING)
    prompt, first, *others = chat["messages"]
    first["toolCalls"] += [call for message in others for call in message["toolCalls"]]
    report = read(chat | {"messages": [prompt, first]}, "session.json")
    assert (report.sessions[0].turns, alarms(report)) == (6, [("loop", "repeat", 6)])


def test_gemini_history_that_is_set_patched_or_rewound_counts_as_it_ran():
    records, again = list(agents.gemini_records(loop())), agents.gemini_object(loop())["messages"]
    records += [
        {"$set": {"messages": again}},
        {"$patch": {"removeIds": [again[2]["id"]]}},
        {"$rewindTo": again[1]["id"]},
    ]
    report = read(records)
    assert (calls(report), report.sessions[0].output_tokens) == ([7], 7 * OUTPUT)


def test_a_gemini_chat_that_was_resumed_into_lines_counts_once():
    save(agents.gemini_object(loop(4)), "chats/session-1.json")
    save(jsonl(agents.gemini_records(loop())), "chats/session-1.jsonl")
    assert calls(loopscan.analyze("chats")) == [7]


def test_geminis_stream_shows_nothing_of_a_file_and_reading_many_is_no_loop():
    story = [User(), *(Call("read_file", {"file_path": f"src/part{n}.py"}, "") for n in range(30)), say()]
    assert read(agents.gemini_stream(story)).findings == []


def test_the_first_layout_of_qwen_code_is_geminis():
    data = jsonl([agents.gemini_object(loop())]).replace(b'"type":"gemini"', b'"type":"qwen"')
    assert [(each.format, each.calls) for each in read(data).sessions] == [("qwen-code", 7)]


def test_two_runs_under_one_id_stay_apart():
    for name, command in ("a", "make"), ("b", "pytest"):
        save(jsonl(agents.gemini_records(loop(command=command))), f"chats/{name}.jsonl")
    assert calls(loopscan.analyze("chats")) == [7, 7]


def test_geminis_own_detector_ends_a_loop():
    notice = {"id": "n", "type": "info", "content": "A potential loop was detected. The request has been halted."}
    [finding] = read([*agents.gemini_records(loop()), notice]).findings
    assert finding.outcome == "blocked"


def test_qwen_keeps_its_errors_in_a_file_beside_the_chat():
    records = list(agents.qwen_records([User(), sh("ls"), Fail("401 Incorrect API key provided")]))
    chat = [record for record in records if record["type"] != "system"]
    side = [record | {"parentUuid": chat[-1]["uuid"]} for record in records if record["type"] == "system"]
    save_all({"chats/s1.jsonl": jsonl(chat), "chats/s1.telemetry.json": jsonl(side)})
    for path in "logs", "logs/chats/s1.jsonl":
        report = loopscan.analyze(path)
        assert (report.problems, calls(report), alarms(report)) == ([], [1], [("provider-error", "auth", 1)])


def test_a_failed_side_request_of_qwen_is_no_failure_of_the_chat():
    data = jsonl(agents.qwen_records([User(), sh("ls"), Fail()])).replace(b"s1########0", b"side-query:title")
    assert read(data).findings == []


def test_a_qwen_subagent_is_a_session_and_its_description_is_no_log():
    files = {
        "subagents/s1/agent-a1.jsonl": jsonl(agents.qwen_records(loop(), agentId="a1", isSidechain=True)),
        "subagents/s1/agent-a1.meta.json": {"agentId": "a1", "toolUseId": "call_1"},
    }
    report = loopscan.analyze(save_all(files))
    assert (report.problems, [(each.id, each.agent) for each in report.sessions]) == ([], [("s1/a1", "subagent")])


def test_a_qwen_fork_counts_only_what_it_added():
    story = [*loop(), User(), sh("pwd"), say()]
    fork = [each | {"sessionId": "s2", "forkedFrom": {"sessionId": "s1"}} for each in agents.qwen_records(story)]
    report = loopscan.analyze(save_all({"a.jsonl": jsonl(fork), "b.jsonl": jsonl(agents.qwen_records(loop()))}))
    assert (calls(report), alarms(report)) == ([1, 7], [("loop", "repeat", 6)])


@pytest.mark.parametrize("metered", [True, False])
def test_a_copilot_subagent_is_a_session_and_is_charged_once(metered):
    events = list(agents.copilot_records([*loop(), say()], metered=metered))
    for event in events[2 : -3 if metered else -2]:
        event["agentId"] = "helper"
    report = read(events)
    assert [(each.id, each.agent, each.calls) for each in report.sessions if each.calls] == [
        ("s1/helper", "subagent", 7)
    ]
    assert sum(each.input_tokens or 0 for each in report.sessions) == sum(map(tokens, range(1, 9)))


def test_copilot_totals_that_begin_again_after_a_resume_are_added():
    first = list(agents.copilot_records([User(), sh("ls"), say()], metered=False))
    _, *second = agents.copilot_records([User(), sh("pwd"), say()], "later", metered=False)
    assert read([*first, {"type": "session.resume", "data": {}}, *second]).sessions[0].output_tokens == 4 * OUTPUT
    second[-1]["data"]["modelMetrics"][writers.MODEL] = {
        "requests": {"count": 4},
        "usage": {"outputTokens": 4 * OUTPUT},
    }
    assert read([*first, *second]).sessions[0].output_tokens == 4 * OUTPUT


def test_a_copilot_result_that_was_not_kept_is_not_an_empty_one():
    events = list(agents.copilot_records(loop(4)))
    for event in events:
        event["data"].pop("result", None)
    report = read(events)
    assert (calls(report), results(report)) == ([5], [])


def test_copilots_premium_requests_are_not_dollars():
    assert read(agents.copilot_records(loop())).sessions[0].cost_usd is None


def test_a_command_that_the_person_ran_in_copilot_is_no_call():
    own = {"toolCallId": "mine", "toolName": "local_shell", "arguments": {"command": "ls"}}
    events = [
        {"type": f"tool.{kind}", "data": own} for kind in ("user_requested", "execution_start", "execution_complete")
    ]
    assert calls(read([*agents.copilot_records(loop()), *events])) == [7]


def test_kimis_reminders_do_not_hide_a_loop():
    reminded = (
        f"No such file\n\n<system-reminder>\nrepeated_times: {n}\n{'Stop. ' * 200}</system-reminder>" for n in range(6)
    )
    report = read(agents.kimi_code_records([User(), *(sh("cat notes.txt", text) for text in reminded)]))
    assert ({text for text, *_ in results(report)}, alarms(report)) == ({"No such file"}, [("loop", "repeat", 6)])


def test_a_kimi_subagent_counts_once_though_it_is_saved_twice():
    header, *events = agents.kimi_wire_records(loop())
    nested = [
        event | {"message": {"type": "SubagentEvent", "payload": {"agent_id": "a1", "event": event["message"]}}}
        for event in events
    ]
    parent = [*agents.kimi_wire_records([User(), Call("Agent", {"prompt": "Look"})], "parent"), *nested]
    report = loopscan.analyze(
        save_all({"s1/wire.jsonl": jsonl(parent), "s1/subagents/a1/wire.jsonl": jsonl([header, *events])})
    )
    assert sorted((each.id, each.calls) for each in report.sessions) == [("s1", 1), ("s1/a1", 7)]


def test_the_calls_of_one_kimi_step_are_one_turn_though_results_come_between():
    story = [User(), Turn([sh("ls"), sh("pwd")]), say()]
    for records in agents.kimi_code_records(story), agents.kimi_wire_records(story):
        assert [(each.turns, each.calls) for each in read(records).sessions] == [(2, 2)]


LINE_LOGS = {
    "gemini-cli": agents.gemini_records,
    "qwen-code": agents.qwen_records,
    "copilot-cli": agents.copilot_records,
    "kimi-code": agents.kimi_code_records,
    "kimi-cli": agents.kimi_wire_records,
    "cursor": agents.cursor_records,
}


@pytest.mark.parametrize("format", LINE_LOGS)
def test_a_growing_log_is_followed_without_being_read_again(format):
    records = list(LINE_LOGS[format](loop()))
    path = save(jsonl(records[:4]))
    follower = Follower([str(path)])
    [session] = follower.poll()
    for record in records[4:]:
        with path.open("ab") as log:
            log.write(jsonl([record]))
        assert all(grown is session for grown in follower.poll())
    assert (follower.problems, session.format, len(session.calls)) == ([], format, 7)


@pytest.mark.parametrize("format", LINE_LOGS)
def test_a_record_of_a_later_release_is_a_problem_only_if_it_may_be_a_call(format):
    records = list(LINE_LOGS[format](loop()))
    assert calls(read([*records, {"type": "weather.changed", "data": {"sky": "clear"}}])) == [7]
    later = {"type": "beam.sent", "data": {"toolCallId": "c9", "arguments": {"to": "moon"}}}
    [problem] = loopscan.analyze(save(jsonl([*records, later]))).problems
    assert (problem.fatal, problem.line) == (True, len(records) + 1)


PLACES = {
    ".gemini/tmp/app/chats": "gemini-cli",
    ".qwen/projects/app/chats": "qwen-code",
    ".local/share/opencode": "opencode",
    ".local/share/goose/sessions": "goose",
    ".kimi-code/sessions/app": "kimi-code",
    ".kimi/sessions/app": "kimi-cli",
    ".hermes": "hermes",
    ".cline/data/sessions/s1": "cline",
    ".config/Code/User/globalStorage/rooveterinaryinc.roo-cline/tasks": "cline-xml",
    ".cursor/projects/app/agent-transcripts/s1": "cursor",
}


def test_a_bare_audit_finds_each_agent(tmp_path, monkeypatch):
    for name in "XDG_DATA_HOME", "XDG_CONFIG_HOME":
        monkeypatch.delenv(name, raising=False)
    every = writers.FORMATS | agents.WITHOUT_RESULTS
    for place, format in PLACES.items():
        save_all(every[format](loop(12)), tmp_path / "home" / place)
    save(jsonl(agents.copilot_records(loop(12))), tmp_path / "home/.copilot/session-state/s1/events.jsonl")
    report = cli("audit", "--format=json").json
    formats = {"roo-code" if format == "cline-xml" else format for format in PLACES.values()} | {"copilot-cli"}
    assert (report["problems"], sorted(each["format"] for each in report["sessions"])) == ([], sorted(formats))
    assert len(report["findings"]) == len(formats)


def forked(format, story, name):
    """The ids of the calls and the times stay, and only the session's own id changes."""
    files, id = writers.FORMATS[format](story), f'"{name}"'.encode()
    return {path.replace("s1", name): re.sub(b'"(s1|20260302_1)"', id, data) for path, data in files.items()}


@pytest.mark.parametrize("format", ["gemini-cli", "copilot-cli", "kimi-code", "kimi-cli", "cline", "goose-lines"])
def test_a_fork_counts_only_the_runs_that_it_added(format):
    shared = [*loop(), say()]
    save_all(forked(format, [*shared, User("Then this.", gap=900), sh("a"), sh("b"), say()], "fork"), "logs/a")
    save_all(forked(format, [*shared, User("Then that."), sh("c"), say()], "s1"), "logs/b")
    report = loopscan.analyze("logs")
    assert (report.problems, alarms(report)) == ([], [("loop", "repeat", 6)])
    assert {session.id: session.calls for session in report.sessions} == {"s1": 8, "fork": 2}
    assert calls(loopscan.analyze("logs/a")) == [9]


def test_two_tries_at_a_task_in_the_same_second_are_no_forks():
    logs = {f"{id}.jsonl": jsonl(agents.gemini_records([User(), say(), *loop()], id)) for id in ("s1", "s2")}
    assert calls(loopscan.analyze(save_all(logs))) == [7, 7]


@pytest.mark.parametrize("format", ["gemini-cli", "qwen-code"])
def test_process_ids_hide_no_loop_in_a_report_of_another_form(format):
    [data] = writers.FORMATS[format](loop()).values()
    assert alarms(read(data.replace(b'{"output":"', b'{"printed":"'))) == [("loop", "repeat", 6)]


def test_gemini_results_under_another_key_are_reported():
    [data] = writers.FORMATS["gemini-cli"](loop()).values()
    assert loopscan.analyze(save(data.replace(b"functionResponse", b"toolReply"))).results.exit_code() == 2
