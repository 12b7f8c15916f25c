"""Agents that write their actions as text, benchmark trajectories, and message lists in spellings of their own."""

import pytest
from conftest import alarms, save, save_all
from recordings import RECORDINGS
from stories import CONTRACT, Call, User, loop, sh
from writers import OUTPUT, dumps, jsonl, tokens
from writers.trajectories import SHELL_ONLY, mini_swe_agent, swe_agent, tau2

import loopscan

LOOP = [("loop", "repeat", 6)]


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def tool(text):
    return {"role": "tool", "content": text}


def column(report, kind, name):
    return report.events.filter(kind=kind)[name].to_list()


@pytest.mark.parametrize("scenario", sorted(CONTRACT.keys() - {"unknown tool"}))
@pytest.mark.parametrize("format", SHELL_ONLY)
def test_agents_with_only_a_shell_give_the_same_findings(format, scenario):
    story, expected = CONTRACT[scenario]
    report = loopscan.analyze(save_all(SHELL_ONLY[format](story)))
    assert (report.problems, alarms(report)) == ([], expected)
    assert [session.calls for session in report.sessions] == [sum(isinstance(step, Call) for step in story)]


def test_swe_agent_is_charged_its_totals():
    [session] = loopscan.analyze(save(*swe_agent(loop()))).sessions
    assert (session.input_tokens, session.output_tokens) == (sum(map(tokens, range(1, 8))), 7 * OUTPUT)


@pytest.mark.parametrize(
    ("action", "name"),
    [
        ("edit 3:9\nx = 1\nend_of_edit", "edit"),
        ("str_replace_editor view /a.py --view_range 1 9", "str_replace_editor"),
        ('search_dir "tide" src', "search_dir"),
        ("open a.py && ls", "bash"),
    ],
)
def test_swe_agent_commands_are_tools(action, name):
    assert column(loopscan.analyze(save(*swe_agent([User(), sh(action)]))), "tool_call", "tool") == [name]


@pytest.mark.parametrize(("limit", "kind"), [({"step_limit": 1}, "steps"), ({"cost_limit": 2.0}, "quota")])
def test_mini_swe_agent_says_which_limit_ended_it(limit, kind):
    [run] = mini_swe_agent([User(), sh("ls")])
    run["messages"].append({"role": "exit", "content": "LimitsExceeded"})
    stats = {"api_calls": 1, "instance_cost": 2.5}
    run["info"] = {"exit_status": "LimitsExceeded", "config": {"agent": limit}, "model_stats": stats}
    assert alarms(loopscan.analyze(save(run))) == [("budget", kind, 1)]


def test_submitting_is_no_failed_call():
    report = loopscan.analyze(RECORDINGS / "mini-swe-agent-tools" / "healthy" / "logs")
    assert column(report, "tool_result", "status") == ["ok"] * 6


def test_runs_with_one_name_stay_apart():
    runs = [next(mini_swe_agent(story)) | {"instance_id": "a"} for story in (loop(), loop(command="ls"))]
    assert alarms(loopscan.analyze(save_all({"1/a.traj.json": runs[0], "2/a.traj.json": runs[1]}))) == LOOP * 2


def test_unnamed_runs_in_one_file_have_findings_of_their_own():
    report = loopscan.analyze(save(jsonl([*swe_agent(loop()), *swe_agent(loop(command="ls"))])))
    assert len({finding.id for finding in report.findings}) == 2


def test_each_simulation_is_a_session():
    [results] = tau2(loop())
    results["simulations"].append(results["simulations"][0] | {"id": "s2"})
    assert alarms(loopscan.analyze(save(results))) == LOOP * 2


ARGUMENTS = '{"port": "Oslo"}'
CALL = f'{{"name": "tide", "arguments": {ARGUMENTS}}}'
NOTATIONS = {
    "function tags": (
        "<function=tide>\n<parameter=port>Oslo</parameter>\n",
        user("EXECUTION RESULT of [tide]:\n14:10"),
    ),
    "invoke tags": ('<invoke name="tide"><parameter name="port">Oslo</parameter></invoke>', tool("14:10")),
    "Hermes": (f"<tool_call>\n{CALL}\n</tool_call>", user("<tool_response>\n14:10\n</tool_response>")),
    "Hermes, with ids": (
        f"<tool_call>\n{CALL}\n</tool_call>",
        tool('<tool_response>\n{"tool_call_id": "c1", "name": "tide", "content": "14:10"}\n</tool_response>'),
    ),
    "GLM": ("<tool_call>tide\n<arg_key>port</arg_key><arg_value>Oslo</arg_value></tool_call>", tool("14:10")),
    "Mistral": (f"[TOOL_CALLS] [{CALL}]", tool("14:10")),
    "Glaive": (f"""<functioncall> {{"name": "tide", "arguments": '{ARGUMENTS}'}} <|endoftext|>""", tool("14:10")),
    "Llama": ('[tide(port="Oslo")]', tool("14:10")),
    "Cline": (
        "<thinking>Again.</thinking>\n<tide>\n<port>Oslo</port>\n</tide>",
        user("[tide for 'Oslo'] Result:\n14:10"),
    ),
    "ReAct": (f"Thought: Look.\nAction: tide\nAction Input: {ARGUMENTS}", user("Observation: 14:10")),
    "ReAct, with a guess": (f"Action: tide\nAction Input: {ARGUMENTS}\nObservation: 9:00", user("Observation: 14:10")),
    "ReAct on one line": ('Action 1: tide(port="Oslo")', user("Observation 1: 14:10")),
    "JSON": (f'```json\n{{"action": "tide", "action_input": {ARGUMENTS}}}\n```', user("Tool output: 14:10")),
}


@pytest.mark.parametrize("name", NOTATIONS)
def test_an_answered_action_is_a_call(name):
    said, answer = NOTATIONS[name]
    report = loopscan.analyze(save([user("Tide?"), *[assistant(said), answer] * 6]))
    assert (report.problems, alarms(report)) == ([], LOOP)
    assert (set(column(report, "tool_call", "tool")), set(column(report, "tool_result", "text"))) == (
        {"tide"},
        {"14:10"},
    )


@pytest.mark.parametrize("name", ["Hermes", "Mistral", "Cline"])
def test_resent_actions_count_once(name):
    said, answer = NOTATIONS[name]
    pairs = [
        {
            "request": {"model": "m", "messages": [user("Tide?"), *[assistant(said), answer] * n]},
            "response": {"choices": [{"message": assistant(text)}]},
        }
        for n, text in enumerate([*[said] * 6, "At 14:10."])
    ]
    report = loopscan.analyze(save(jsonl(pairs)))
    assert (report.problems, alarms(report), column(report, "tool_result", "text")) == ([], LOOP, ["14:10"] * 6)


STEP = f"Thought: Look.\nAction: tide\nAction Input: {ARGUMENTS}"
PROMPT = (
    "Use this form:\nQuestion: the task\nThought: think\nAction: a tool\nObservation: its result\n\nQuestion: Tide?\n"
)
SCRATCHPADS = {
    "in the model's messages": lambda n: [user("Tide?"), *[assistant(f"{STEP}\nObservation: 14:10")] * n],
    "in a growing prompt": lambda n: [user(PROMPT + f"{STEP}\nObservation: 14:10\n" * n + "Thought:")],
}


@pytest.mark.parametrize("name", SCRATCHPADS)
def test_a_resent_scratchpad_is_one_conversation(name):
    pairs = [
        {
            "request": {"model": "m", "messages": SCRATCHPADS[name](n)},
            "response": {"choices": [{"message": assistant(text)}]},
        }
        for n, text in enumerate([*[STEP] * 6, "Final Answer: 14:10"])
    ]
    report = loopscan.analyze(save(jsonl(pairs)))
    assert (report.problems, alarms(report), [session.calls for session in report.sessions]) == ([], LOOP, [6])


def test_bare_output_answers_a_fence_where_the_instructions_ask_for_one():
    rules = {"role": "system", "content": "Reply with exactly one command:\n```bash\nls\n```"}
    report = loopscan.analyze(save([rules, user("Go."), *[assistant("```bash\ncat a\n```"), user("no such file")] * 6]))
    assert alarms(report) == LOOP


def test_a_quoted_plan_is_no_command():
    plan = [assistant("My plan:\n```\n1. Look\n```"), user("Now carry it out.")]
    report = loopscan.analyze(save([user("Go."), *plan, assistant("```py\nlook()\n```"), user("Observation: 1")]))
    assert column(report, "tool_call", "tool") == ["python"]


def test_a_chat_about_commands_has_no_calls():
    turns = [(user(f"How do I list {n} files?"), assistant(f"Try:\n```bash\nls | head -{n}\n```")) for n in range(8)]
    report = loopscan.analyze(save([message for turn in turns for message in turn]))
    assert (report.problems, alarms(report), report.sessions[0].calls) == ([], [], 0)


def test_a_call_that_nothing_answered_is_leaked():
    report = loopscan.analyze(save([user("Tide?"), assistant(f"<tool_call>\n{CALL}\n</tool_call>")]))
    assert ([finding.category for finding in report.findings], report.sessions[0].calls) == (["leaked-call"], 0)


def test_an_unknown_notation_makes_the_scan_incomplete():
    report = loopscan.analyze(save([user("Tide?"), *[assistant("@@ tide ~ Oslo"), user("Observation: 14:10")] * 6]))
    assert "written in an unknown way" in report.problems[0].message


def structured(result):
    return [user("Go."), assistant(None) | {"tool_calls": [{"function": {"name": "run"}}]}, tool(result)]


@pytest.mark.parametrize(
    ("wrapped", "bare", "is_error"),
    [
        ('{"type":"text","text":"14:10","annotations":null}', "14:10", False),
        ('{"content":[{"type":"text","text":"no port"}],"isError":true}', "no port", True),
        ("<returncode>2</returncode>\n<output>\nno port\n</output>", "no port", True),
        ('{\n  "returncode": 0,\n  "output": "14:10"\n}', "14:10", False),
        (
            "<returncode>0</returncode>\n<warning>\nToo long.\n</warning><output_head>\nfirst\n</output_head>\n"
            "<elided_chars>\n9 characters elided\n</elided_chars>\n<output_tail>\nlast\n</output_tail>",
            "first\nlast",
            False,
        ),
    ],
)
def test_a_result_loses_its_wrapping(wrapped, bare, is_error):
    report = loopscan.analyze(save(structured(wrapped)))
    assert column(report, "tool_result", "text") == [bare]
    assert (column(report, "tool_result", "status") == ["error"]) == is_error


def repeated(*messages):
    return [user("Tide?"), *messages * 6]


TIDE = {"name": "tide", "arguments": {"port": "Oslo"}}
MESSAGES = repeated(assistant("") | {"tool_calls": [{"function": TIDE}]}, tool("14:10"))
STEPS = [{"thought": "Look.", "tool": "tide", "args": {"port": "Oslo"}, "result": "14:10"}] * 6
LISTS = {
    "under a new key": {"response": "No idea.", "run": {"attempts": [{"dialogue": MESSAGES}]}},
    "a table's row": {"id": 1, "chat_log": dumps(MESSAGES)},
    "each message as text": {"messages": list(map(dumps, MESSAGES))},
    "ShareGPT": {
        "conversations": [
            {"from": "human", "value": "Tide?"},
            *[{"from": "function_call", "value": CALL}, {"from": "observation", "value": "14:10"}] * 6,
        ]
    },
    "camelCase": repeated(assistant("") | {"toolCalls": [{"toolName": "tide", "args": {}}]}, tool("14:10")),
    "calls as text": repeated(assistant("") | {"tool_calls": dumps([TIDE])}, tool("14:10")),
    "call blocks": repeated(
        assistant([{"type": "invocation", "id": "a", **TIDE}]),
        tool([{"type": "outcome", "callId": "a", "output": "14:10"}]),
    ),
    "steps": {"task": "Tide?", "steps": STEPS},
    "bare steps": STEPS,
    "steps one to a line": jsonl(STEPS),
    "events one to a line": jsonl(
        [
            {"type": "start", "version": 1},
            {"type": "user", "text": "Tide?"},
            *[{"type": "tool_call", **TIDE}, {"type": "tool_result", "output": "14:10"}] * 6,
        ]
    ),
    "messages beside their times": jsonl({"timestamp": 1_772_445_600, "message": message} for message in MESSAGES),
}


@pytest.mark.parametrize("name", LISTS)
def test_each_list_gives_the_one_loop(name):
    report = loopscan.analyze(save(LISTS[name], "run.json"))
    assert (report.problems, alarms(report), [session.calls for session in report.sessions]) == ([], LOOP, [6])


def saved_run(ids, results):
    messages = [user("Tide?")]
    for n, (id, result) in enumerate(zip(ids, results, strict=True)):
        call = {"id": id, "function": {"name": "look", "arguments": {"page": n}}}
        messages += [assistant("") | {"tool_calls": [call]}, tool(result) | {"tool_call_id": id}]
    return {"messages": messages}


@pytest.mark.parametrize(
    ("short", "long", "calls"),
    [
        (saved_run("ab", "xy"), saved_run("cde", "xyz"), [2, 3]),
        (saved_run("ab", "xy"), saved_run("abc", "xwz"), [2, 3]),
        (saved_run("ab", "xy"), saved_run("ab", "xw"), [2, 2]),
        (saved_run("ab", "xy") | {"instance_id": 1}, saved_run("abc", "xyz") | {"instance_id": 2}, [2, 3]),
        (saved_run("ab", "xy"), saved_run("abc", "xyz"), [3]),
    ],
    ids=["other ids", "other results", "another last result", "other tasks", "an earlier save of the same run"],
)
def test_runs_that_open_alike_stay_apart(short, long, calls):
    report = loopscan.analyze(save_all({"a.json": short, "b.json": long}))
    assert sorted(session.calls for session in report.sessions) == calls
