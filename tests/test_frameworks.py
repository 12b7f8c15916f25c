"""The ways in which people save the frameworks' runs, and the traps of each."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pytest
from conftest import alarms, save, save_all
from msgspec import msgpack
from stories import Call, Turn, User, loop, say, sh
from writers import frameworks as fw
from writers import jsonl, tokens

import loopscan

LOOP = [("loop", "repeat", 6)]
TOKENS = sum(map(tokens, range(1, 8)))


def seen(path):
    report = loopscan.analyze(path)
    assert report.problems == []
    return [session.calls for session in report.sessions], alarms(report)


def problems(value):
    return [problem.message for problem in loopscan.analyze(save(value)).problems if problem.fatal]


def other(n):
    return [User(), sh(f"ls {n}", f"file{n}"), say(f"There is one file, and it is called file{n}.")]


LISTS = {"adk": fw.adk_events, "langchain": fw.langchain_messages, "pydantic-ai": fw.pydantic_messages}
SAVINGS = {
    "a message a line": jsonl,
    "under keys of its own": lambda messages: {"runs": [{"result": {"log": messages}}]},
    "after every step": lambda messages: jsonl({"state": messages[:n]} for n in range(1, len(messages) + 1)),
    "newest first": lambda messages: jsonl({"state": messages[:n]} for n in range(len(messages), 0, -1)),
    "as updates": lambda messages: jsonl({f"node{n % 2}": {"new": [each]}} for n, each in enumerate(messages)),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("format", LISTS)
def test_each_way_to_save_a_list_gives_one_session(format, saving):
    report = loopscan.analyze(save(SAVINGS[saving](list(LISTS[format](loop())))))
    assert (report.problems, alarms(report)) == ([], LOOP)
    assert [(each.format, each.calls, each.input_tokens) for each in report.sessions] == [(format, 7, TOKENS)]


@pytest.mark.parametrize("format", LISTS)
def test_a_run_a_line_stays_apart(format):
    assert seen(save(jsonl(list(LISTS[format](other(n), f"s{n}")) for n in range(4)))) == ([1] * 4, [])


def test_runs_without_ids_that_open_alike_stay_apart():
    def run(n):
        story = [User(), sh("ls", id="call_1"), sh(f"cat {n}", id="call_2"), say()]
        return [message | {"id": None} for message in fw.langchain_messages(story)]

    assert seen(save_all({f"{n}.json": run(n) for n in range(3)})) == ([2] * 3, [])


@pytest.mark.parametrize("format", LISTS)
def test_a_message_of_an_unknown_form_is_not_passed_over(format):
    messages = list(LISTS[format](other(0)))
    assert problems([*messages, {"sender": "model", "callId": "c"}])
    assert problems(jsonl([*messages, {"next": {"callId": "c", "run": "rm"}}, messages[-1]]))


def test_adk_agents_that_work_side_by_side_are_not_one_loop():
    prompt, *_ = fw.adk_events([User()])
    work = [list(fw.adk_events([sh("ls"), say()], name, branch=f"team.{name}")) for name in "abcd"]
    events = [prompt, *(event for together in zip(*work, strict=True) for event in together)]
    assert seen(save({"id": "s", "events": events})) == ([0, 1, 1, 1, 1], [])


def test_adk_asking_for_confirmation_is_no_call_of_the_models():
    story = [User(), sh("rm a", "This tool call requires confirmation"), Call("adk_request_confirmation", {}), say()]
    assert seen(save(list(fw.adk_events(story)))) == ([1], [])


def test_adks_first_store_has_a_column_for_each_field():
    with closing(sqlite3.connect("old.db")) as db, db:
        db.execute("CREATE TABLE events (id, app_name, user_id, session_id, invocation_id, author, actions, content)")
        db.execute("ALTER TABLE events ADD timestamp")
        for each in (event for event in fw.adk_events(loop()) if not event.get("partial")):
            row = each["id"], each["author"], b"\x80\x04", json.dumps(each["content"]), each["timestamp"]
            db.execute("INSERT INTO events VALUES (?, 'app', 'me', 's', 'e-1', ?, ?, ?, ?)", row)
    assert seen("old.db") == ([7], LOOP)


def test_langchain_calls_that_only_the_provider_fields_hold():
    def early(message):
        calls = [
            {"id": call["id"], "function": {"name": call["name"], "arguments": json.dumps(call["args"])}}
            for call in message.pop("tool_calls", ())
        ]
        data = message | {"additional_kwargs": {"tool_calls": calls}} | ({"content": ""} if calls else {})
        return {"type": message["type"], "data": data}

    assert seen(save([early(message) for message in fw.langchain_messages(loop())])) == ([7], LOOP)


def checkpoints(graphs, encoding="msgpack"):
    """For each graph, what its nodes wrote and its last state."""

    def packed(value):
        def wrapped(each):
            return msgpack.Ext(5, msgpack.encode(["langchain_core.messages", "Message", each, "model_validate_json"]))

        return [wrapped(each) for each in value] if isinstance(value, list) else value

    with closing(sqlite3.connect("graph.db")) as db, db:
        db.execute("CREATE TABLE checkpoints (thread_id, checkpoint_ns, checkpoint_id, type, checkpoint)")
        db.execute("CREATE TABLE writes (thread_id, checkpoint_ns, checkpoint_id, channel, type, value)")
        for graph, (writes, state) in graphs.items():
            last = msgpack.encode({"channel_values": {"messages": packed(state)}})
            db.execute("INSERT INTO checkpoints VALUES ('t', ?, 'z', ?, ?)", (graph, encoding, last))
            for n, write in enumerate(writes):
                channel = "__error__" if isinstance(write, str) else "messages"
                row = graph, f"{n:03}", channel, encoding, msgpack.encode(packed(write))
                db.execute("INSERT INTO writes VALUES ('t', ?, ?, ?, ?, ?)", row)
    return "graph.db"


MESSAGES = list(fw.langchain_messages(loop()))
EACH = [[message] for message in MESSAGES]


@pytest.mark.parametrize(
    "graphs",
    [
        pytest.param({"": (EACH, MESSAGES[-2:])}, id="summarised"),
        pytest.param({"": (EACH, [])}, id="in a delta channel"),
        pytest.param({"": ([], MESSAGES)}, id="saved on exit"),
        pytest.param({"": ([MESSAGES[:n] for n in range(1, 16)], MESSAGES)}, id="written whole by each node"),
        pytest.param({"": ([MESSAGES[:1], MESSAGES], MESSAGES), "inner:1": (EACH, MESSAGES)}, id="by a subgraph"),
    ],
)
def test_a_langgraph_thread_is_read_whole_and_once(graphs):
    assert seen(checkpoints(graphs)) == ([7], LOOP)


def test_a_subagent_that_hands_back_only_its_answer_is_a_session():
    inner = list(fw.langchain_messages([*loop(), say()]))
    report = loopscan.analyze(checkpoints({"": ([inner[:1], inner[-1:]], []), "inner:1": ([inner], inner)}))
    assert ([session.calls for session in report.sessions], alarms(report)) == ([0, 7], LOOP)
    assert sum(session.input_tokens for session in report.sessions) == TOKENS + tokens(8)


def test_the_error_of_a_langgraph_node_is_read():
    writes = [*EACH[:3], "BadRequestError('prompt is too long: 210000 tokens > 200000 maximum')"]
    assert seen(checkpoints({"": (writes, MESSAGES[:3])})) == ([1], [("budget", "context", 1)])


def test_pickled_checkpoints_are_reported_and_not_opened():
    report = loopscan.analyze(checkpoints({"": (EACH, MESSAGES)}, "pickle"))
    assert not report.complete and "pickle" in report.problems[0].message


def test_pydantic_ai_runs_of_one_conversation_are_one_session():
    runs = [[each | {"conversation_id": "c"} for each in fw.pydantic_messages(other(n), str(n))] for n in range(3)]
    assert seen(save(jsonl(runs))) == ([3], [])


def test_a_pydantic_ai_output_tool_is_an_answer():
    story = [User(), sh("ls"), Call("final_result_Report", {"files": 1}, "Final result processed.")]
    assert seen(save(jsonl([list(fw.pydantic_messages(story)), list(fw.pydantic_messages(other(1)))]))) == ([2, 1], [])


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("has_marks", [True, False])
def test_one_ui_message_holds_all_the_steps(version, has_marks):
    def part(n):
        call = {"toolCallId": f"c{n}", "toolName": "exec"}
        if version == 4:
            invocation = call | {"state": "result", "args": {"command": "ls"}, "result": "a"}
            return {"type": "tool-invocation", "toolInvocation": invocation}
        return call | {"type": "dynamic-tool", "state": "output-available", "input": {"command": "ls"}, "output": "a"}

    parts = [each for n in range(6) for each in ({"type": "step-start"}, part(n))[not has_marks :]]
    messages = [{"role": "user", "parts": [{"type": "text", "text": "Look."}]}, {"role": "assistant", "parts": parts}]
    report = loopscan.analyze(save({"messages": messages}))
    assert (alarms(report), report.events.filter(kind="assistant").height) == (LOOP, 6)


def test_ai_sdk_steps_of_which_only_calls_and_results_were_saved():
    def step(n):
        call = {"toolCallId": f"c{n}", "toolName": "exec", "args": {"command": "ls"}}
        return {"toolCalls": [call], "toolResults": [call | {"result": "a"}]}

    assert seen(save(jsonl(map(step, range(6))))) == ([6], LOOP)


def test_langfuse_generations_with_neither_inputs_nor_tools_are_incomplete():
    assert problems([each for each in fw.langfuse_observations(loop()) if each["type"] == "GENERATION"])


def test_ai_sdk_results_of_one_step_each_stay_apart():
    results = ({"steps": list(fw.ai_sdk_steps([say("The answer is the same as before.")], str(n)))} for n in range(5))
    assert seen(save(jsonl(results))) == ([0] * 5, [])


@pytest.mark.parametrize(
    "saving",
    [
        jsonl,
        lambda observations: {"data": observations[::-1], "meta": {"page": 1}},
        lambda observations: [{"id": "s", "sessionId": "chat", "observations": observations}],
        lambda observations: jsonl(
            {"trace_id": each.pop("traceId"), "start_time": each.pop("startTime")} | each for each in observations
        ),
    ],
)
def test_each_export_of_langfuse(saving):
    assert seen(save(saving(list(fw.langfuse_observations(loop()))))) == ([7], LOOP)


def test_langfuse_generations_alone_hold_the_results_in_their_inputs():
    history, generations = [{"role": "user", "content": "Look."}], []
    for n in range(7):
        call = {"type": "tool_use", "id": f"c{n}", "name": "exec", "input": {"command": "ls"}}
        output = [call] if n < 6 else "Done."
        times = {"startTime": f"2026-03-02T10:00:0{n}Z", "id": str(n), "traceId": f"t{n}"}
        generations.append(times | {"type": "GENERATION", "model": "m", "input": list(history), "output": output})
        result = {"type": "tool_result", "tool_use_id": f"c{n}", "content": "a"}
        history += {"role": "assistant", "content": output}, {"role": "user", "content": [result]}
    assert seen(save(generations)) == ([6], LOOP)


def test_a_subagent_within_a_langfuse_tool_is_a_session():
    outer = list(fw.langfuse_observations([User(), Call("task", {"do": "look"}, "Done."), say()]))
    inner = [
        each | {"traceId": "s", "parentObservationId": outer[1]["id"]} for each in fw.langfuse_observations(loop(), "i")
    ]
    calls, found = seen(save(outer + inner))
    assert (sorted(calls), found) == ([1, 7], LOOP)


def test_an_inspect_archive_has_a_session_for_each_sample():
    with zipfile.ZipFile("task.eval", "w") as archive:
        archive.writestr("header.json", json.dumps({"version": 2, "eval": {}, "plan": {}}))
        summary = {"id": "a", "epoch": 1, "target": "", "input": [{"role": "user", "content": "Look."}]}
        archive.writestr("summaries.json", json.dumps([summary]))
        grading = [{"role": "user", "content": "Grade it."}, {"role": "assistant", "content": "C"}]
        archive.writestr("reductions.json", json.dumps([{"scorer": "s", "samples": [{"grading": grading}]}]))
        for id, story in ("a", loop()), ("b", other(0)):
            archive.writestr(f"samples/{id}_epoch_1.json", json.dumps(fw.inspect_sample(story, id)))
    assert seen("task.eval") == ([7, 1], LOOP)


def test_inspect_has_subagents_only_in_its_events_and_scorers_are_not_the_agent():
    sample = fw.inspect_sample([User(), Turn([Call("helper", {})]), say("It is done.")])
    sample["events"] += [{"event": "span_begin", "id": "scoring", "type": "scorers"}]
    for span in "helper", "scoring":
        more = fw.inspect_sample(loop(), span, span)
        sample["events"] += more["events"]
        sample["attachments"] |= more["attachments"]
    assert seen(save(sample)) == ([1, 7], LOOP)


@pytest.mark.parametrize("key", ["output", "choices", "message", "tool_calls"])
def test_an_inspect_subagent_with_a_renamed_key_is_not_clean(key):
    sample, inner = fw.inspect_sample([User(), Call("helper", {}), say()]), fw.inspect_sample(loop(), "i", "i")
    sample["events"] += json.loads(json.dumps(inner["events"]).replace(f'"{key}":', '"zork":'))
    assert not loopscan.analyze(save(sample)).complete


def test_inspects_retelling_of_a_handoff_is_no_loop_of_its_own():
    sample, inner = fw.inspect_sample([User(), Call("transfer_to_helper", {})]), fw.inspect_sample(loop(), "i", "i")
    sample["events"] += inner["events"]
    sample["attachments"] |= inner["attachments"]
    retold = {"role": "assistant", "content": "[helper] exec(command='dash.sh sources', timeout=30)"}
    sample["messages"] += [retold, {"role": "user", "content": "metrics"}] * 6
    assert seen(save(sample)) == ([1, 7], LOOP)


def test_an_inspect_limit_is_a_budget_stop():
    sample = fw.inspect_sample([User(), sh("ls")]) | {"limit": {"type": "message", "limit": 3}}
    assert seen(save(sample)) == ([1], [("budget", "steps", 1)])


def test_a_dataclaw_export_that_counts_more_calls_than_it_holds_is_incomplete():
    session = fw.dataclaw_session(loop())
    session["messages"][2]["tools"] = session["messages"][2].pop("tool_uses")
    assert problems(session) == ["the session counts more calls than its messages hold"]
