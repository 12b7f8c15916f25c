"""The traps in what opencode, goose, Hermes Agent, Cline and Roo Code save."""

import re

import pytest
import writers
from conftest import alarms, save, save_all
from stories import Call, Fail, User, loop, read, say, sh
from test_agent_logs import FAILING, calls, results
from writers import OUTPUT, agent_stores, dumps, jsonl, tokens
from writers.agent_stores import (
    cline_task,
    goose_database,
    goose_messages,
    goose_session,
    hermes_database,
    hermes_export,
    opencode_database,
    opencode_export,
    opencode_folder,
)

import loopscan
from loopscan.scan.follow import Follower

HISTORY, PANEL = "1772/api_conversation_history.json", "1772/ui_messages.json"
LOOP = [("loop", "repeat", 6)]


def analyzed(files):
    report = loopscan.analyze(save_all(files))
    assert report.problems == []
    return report


def parts_of(export, kind):
    return [part for message in export["messages"] for part in message["parts"] if part["type"] == kind]


def test_opencode_counts_a_session_once_in_all_its_layouts():
    export = opencode_export(loop())
    report = analyzed({"opencode.db": opencode_database(export), "export.json": export} | opencode_folder(loop(4)))
    assert (calls(report), alarms(report)) == ([7], LOOP)


def test_opencode_calls_stay_apart_when_their_ids_were_scrubbed():
    export = opencode_export(loop())
    for part in parts_of(export, "tool"):
        part["callID"] = part["id"] = "REDACTED"
    assert alarms(analyzed({"export.json": export})) == LOOP


def test_each_step_of_an_older_opencode_message_is_charged():
    export = opencode_export(loop())
    prompt, *steps = export["messages"]
    export["messages"] = [prompt, steps[-1] | {"parts": [part for step in steps for part in step["parts"]]}]
    [session] = analyzed({"export.json": export}).sessions
    assert (session.turns, session.input_tokens) == (7, sum(map(tokens, range(1, 8))))


def test_an_opencode_fork_counts_only_what_it_added():
    fork = opencode_export([*loop(), User(), sh("pwd"), say()], "ses_0", "Notes (fork #1)")
    report = analyzed({"opencode.db": opencode_database(fork, opencode_export(loop()))})
    assert (calls(report), alarms(report)) == ([1, 7], LOOP)
    assert calls(loopscan.analyze(save(fork, "fork.json"))) == [8]


def test_an_opencode_compaction_is_no_prompt_and_no_answer():
    export = opencode_export([User(), sh("ls"), User(), say("The story so far."), sh("pwd"), say()])
    export["messages"][2]["parts"] = [{"type": "compaction"}]
    export["messages"][3]["info"]["summary"] = True
    [session] = analyzed({"export.json": export}).sessions
    assert (session.runs, session.turns, session.output_tokens) == (1, 3, 4 * OUTPUT)


def test_an_opencode_part_of_an_unknown_kind_is_a_problem_if_it_may_be_a_call():
    export = opencode_export(loop())
    parts_of(export, "text")[1]["type"] = "doodle"
    assert calls(analyzed({"export.json": export})) == [7]
    parts_of(export, "tool")[0]["type"] = "gadget"
    assert [problem.fatal for problem in loopscan.analyze(save(export, "later.json")).problems] == [True]


def test_goose_fails_a_call_in_either_way_and_answers_the_model_once():
    messages = list(
        goose_messages(
            [User(), sh("make", "no rule\n\nCommand exited with code 2", 2), Call("zork", {}, unknown=True), sh("ls")]
        )
    )
    both = [{"type": "text", "text": "a.txt", "annotations": {"audience": [who]}} for who in ("assistant", "user")]
    messages[-1]["content"][0]["toolResult"]["value"] = both
    report = analyzed({"s1.jsonl": jsonl([goose_session([]), *messages])})
    assert results(report) == [
        ("no rule", "error", 2),
        ("Tool 'zork' not found.", "error", None),
        ("a.txt", "ok", None),
    ]


def test_goose_at_its_turn_limit_is_a_budget_stop():
    limit = say(
        "I've reached the maximum number of actions I can do without user input. Would you like me to continue?"
    )
    assert alarms(analyzed({"sessions.db": goose_database([User(), sh("ls"), limit])})) == [("budget", "steps", 1)]


def test_a_goose_file_that_the_database_took_over_counts_once():
    header = {key: value for key, value in goose_session(loop()).items() if key != "id"}
    files = {"sessions.db": goose_database(loop()), "20260302_1.jsonl": jsonl([header, *goose_messages(loop())])}
    assert calls(analyzed(files)) == [7]


@pytest.mark.parametrize("format", ["opencode", "goose", "hermes"])
def test_a_session_that_grows_in_a_database_is_followed(format):
    write = agent_stores.FORMATS[format]
    follower = Follower([str(save_all(write(loop(2))))])
    assert [len(session.calls) for session in follower.poll()] == [3]
    save_all(write(loop(60)))
    assert [len(session.calls) for session in follower.poll()] == [61]


def compressed(messages):
    summary = {"role": "user", "content": "[CONTEXT COMPACTION — REFERENCE ONLY] Earlier turns were compacted."}
    return [*messages[:3], summary, *messages[-4:]]


@pytest.mark.parametrize("in_place", [True, False])
def test_what_a_hermes_compression_saves_again_counts_once(in_place):
    whole = hermes_export([User(), *(read(f"/{n}") for n in range(4)), *FAILING[1:]])
    before, after = whole["messages"][:-6], whole["messages"][-6:]
    sessions = [whole | {"messages": before + compressed(before) + after}]
    if not in_place:
        sequel = {"id": "s2", "parent_session_id": "s1", "started_at": whole["started_at"] + 9, "output_tokens": 0}
        sessions = [
            whole | {"messages": before, "end_reason": "compression"},
            whole | sequel | {"messages": compressed(before) + after},
        ]
    report = analyzed({"state.db": hermes_database(*sessions)})
    assert (calls(report), alarms(report), report.sessions[0].output_tokens) == ([10], LOOP, 10 * OUTPUT)


def test_a_hermes_branch_counts_only_what_it_added():
    parent = hermes_export(loop())
    branch = hermes_export([*loop(), User(), sh("pwd"), say()], started_at=parent["started_at"] + 9)
    branch |= {"id": "s2", "parent_session_id": "s1", "model_config": dumps({"_branched_from": "s1"})}
    assert calls(analyzed({"export.jsonl": jsonl([branch, parent])})) == [1, 7]


def test_a_hermes_trajectory_has_its_calls_as_text():
    call = '<tool_call>\n{"name": "terminal", "arguments": {"command": "make"}}\n</tool_call>'
    result = '<tool_response>\n{"name": "terminal", "content": {"output": "no rule", "exit_code": 2}}\n</tool_response>'
    turns = [
        ("system", f"Call tools like this: {call}"),
        ("human", "Build it."),
        *[("gpt", call), ("tool", result)] * 6,
    ]
    trajectory = {"conversations": [{"from": who, "value": text} for who, text in turns], "completed": False}
    assert alarms(analyzed({"trajectory_samples.jsonl": jsonl([trajectory])})) == LOOP


def test_hermes_warns_and_blocks_without_hiding_the_loop():
    export = hermes_export(FAILING)
    *warned, blocked = (message for message in export["messages"] if message["role"] == "tool")
    for n, message in enumerate(warned):
        message["content"] += f"\n\n[Tool loop warning: repeated_exact_failure_warning; count={n}; Think again.]"
    blocked["content"] = dumps({"error": "Blocked terminal.", "guardrail": {"action": "block"}})
    report = analyzed({"export.jsonl": jsonl([export])})
    assert ([status for _, status, _ in results(report)], alarms(report)) == ([*["error"] * 5, "blocked"], LOOP)


@pytest.mark.parametrize("name", [HISTORY, PANEL])
def test_either_of_clines_files_alone_gives_clean_results(name):
    report = analyzed({name: cline_task(FAILING)[name]})
    assert (set(results(report)), alarms(report)) == ({("cat: notes.txt: No such file", "error", 1)}, LOOP)


def test_a_failed_call_has_no_row_in_clines_panel_and_still_counts():
    edit = Call("replace_in_file", {"path": "it"}, "The SEARCH block does not match anything.", error=True)
    rows = [row for row in cline_task([User(), *[edit] * 6])[PANEL] if row["say"] != "tool"]
    assert alarms(analyzed({PANEL: rows})) == LOOP


def test_the_panel_has_the_response_that_cline_exited_without_saving():
    files = cline_task([User(), sh("ls"), say()])
    files[HISTORY].pop()
    [session] = analyzed(files).sessions
    assert (session.turns, session.calls, session.output_tokens) == (2, 1, 2 * OUTPUT)


def test_results_that_cline_sends_again_after_a_cancelled_request_are_no_new_call():
    rows = cline_task([User(), sh("ls"), say()])[PANEL]
    request = rows[-2]
    cancelled = request | {"text": request["text"].replace("{", '{"cancelReason":"user_cancelled",', 1)}
    rows[-2:-2] = [cancelled, {"ts": request["ts"], "type": "ask", "ask": "resume_task"}]
    assert calls(analyzed({PANEL: rows})) == [1]


def test_a_call_that_cline_ran_with_its_tag_left_open_counts():
    history = dumps(cline_task(FAILING)[HISTORY]).replace("</exec>", "")
    assert alarms(analyzed({HISTORY: history})) == LOOP


def test_finishing_is_one_call_in_clines_panel():
    rows = cline_task([User(), sh("ls"), say("")])[PANEL]
    rows += [{"ts": 1, "type": kind, kind: "completion_result", "text": "Done."} for kind in ("say", "ask")]
    report = analyzed({PANEL: rows})
    assert (calls(report), report.findings) == ([2], [])


def test_a_tag_that_names_no_tool_is_no_call_of_clines():
    story = [User(), sh("ls"), say("It has <my_list><item>a</item></my_list> in it.")]
    assert calls(analyzed(cline_task(story))) == [1]


def test_feedback_on_clines_result_is_a_new_prompt():
    finish = Call(
        "attempt_completion", {"result": "Done."}, "The user has provided feedback.\n<feedback>\nAgain\n</feedback>"
    )
    quoting = read("/a.xml", "<feedback>in a file</feedback>")
    assert analyzed(cline_task([User(), quoting, finish, sh("ls"), say()])).sessions[0].runs == 2


def test_roo_is_told_from_cline_and_its_rows_are_placed_by_time():
    files = cline_task([*FAILING, Fail()], native=True)
    requests = [row["ts"] for row in files[PANEL] if row["say"] == "api_req_started"]
    for index, message in enumerate(files[HISTORY]):
        message["ts"] = requests[index // 2] + 1 + index % 2
    for row in files[PANEL]:
        del row["conversationHistoryIndex"]
    details = "<environment_details>\n<slug>code</slug>\n<model>test-model</model>\n</environment_details>"
    files[HISTORY][0]["content"][-1]["text"] = details
    report = analyzed(files)
    assert [(each.format, *each.models) for each in report.sessions] == [("roo-code", "test-model")]
    assert report.events.filter(kind="assistant")["input_tokens"].to_list() == [*map(tokens, range(1, 7)), None]
    assert "context condensing" in dumps(report.to_dict())


def hermes_dump(story, session="s1"):
    """The request that failed, after these steps."""
    body = {"model": "m", "messages": list(agent_stores.hermes_messages(story))}
    dump = {"timestamp": "2026-03-02T11:00:00", "session_id": session, "reason": "non_retryable_client_error"}
    return dump | {"request": {"method": "POST", "body": body}, "error": {"message": Fail().error, "status_code": 400}}


@pytest.mark.parametrize("after", [[], [User("Try a smaller part."), sh("pwd"), say()]])
def test_a_hermes_dump_gives_its_session_the_error(after):
    story = [User("Hello."), say(), *loop()]
    store = agent_stores.hermes_database(agent_stores.hermes_export(story + after))
    report = analyzed({"state.db": store, "sessions/request_dump_s1_1.json": hermes_dump(story)})
    assert [session.format for session in report.sessions] == ["hermes"]
    assert sorted(finding.kind for finding in report.findings) == ["context", "repeat"]
    assert report.events.filter(status="error", kind="assistant")["run"].to_list() == [2]


def test_a_hermes_dump_is_a_session_only_without_its_own():
    store = agent_stores.hermes_database(agent_stores.hermes_export([User(), sh("ls"), say()]))
    dumps = {"retried.json": hermes_dump([User()]), "other.json": hermes_dump(loop(), "s2")}
    report = analyzed({"state.db": store} | dumps)
    assert calls(report) == [1, 7] and {finding.source.rpartition("/")[2] for finding in report.findings} == {
        "other.json"
    }


@pytest.mark.parametrize("format", ["cline", "gemini-cli-object", "goose-export", "hermes-export", "opencode-export"])
def test_a_finding_in_one_json_object_names_the_message(format):
    def item(start):
        report = loopscan.analyze(save_all(writers.FORMATS[format]([User(), *start, *loop()]), str(len(start))))
        return int(re.search(r"item (\d+)", report.to_markdown())[1])

    assert item([say(), User("And?"), say()]) == item([say()]) + 2


def test_a_cline_panel_whose_calls_lack_their_text_is_reported():
    rows = dumps(cline_task(loop())["1772/ui_messages.json"]).replace('"text":', '"words":')
    assert "arguments are missing" in loopscan.analyze(save(rows, "ui_messages.json")).problems[0].message
