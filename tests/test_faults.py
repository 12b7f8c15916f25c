"""Unknown tools, budget stops, leaked calls and silent exits, each with its look-alikes."""

import json

import orjson
import pytest
import writers
from conftest import FIXTURES, alarms, analyzed, cli, only, save
from stories import Call, Compaction, Fail, Turn, User, read, say, send, sh

import loopscan


@pytest.mark.parametrize(
    ("name", "kind", "suggestion"),
    [
        ("WebSearch", "mangled", "web_search"),
        ("functions.read", "mangled", "read"),
        ("read<|channel|>commentary", "mangled", "read"),
        ("web_search", "unavailable", None),
        ("web_searcher", "invented", "web_search"),
        ("zork", "invented", None),
    ],
)
def test_kinds_of_unknown_tool(name, kind, suggestion):
    finding = only(analyzed([User(), *[Call(name, {}, unknown=True)] * 12, say("")]))
    assert (finding.tool, finding.kind, finding.suggestion, finding.count) == (name, kind, suggestion, 12)
    assert (finding.severity, finding.outcome) == ("critical", "silent")


@pytest.mark.parametrize(
    "text",
    [
        "Tool 'zork' not found.",
        "Error: zork is not a valid tool, try one of [exec, read].",
        "Unknown tool name: 'zork'. Available tools: 'exec'",
        "<tool_use_error>Error: No such tool available: zork</tool_use_error>",
        "unsupported custom tool call: zork",
        'Tool "zork" not found in registry.',
        "Model tried to call unavailable tool 'zork'. Available tools: exec.",
        "MCP error -32602: Tool zork not found",
        "Action 'zork' don't exist, these are the only available Actions:",
        "Unknown tool zork, should be one of: exec.",
        "Tool 'zork' does not exist. Available tools: exec",
        "Error: tool 'zork' is not available. Available tools are: exec. Please use one of these tools instead.",
        '{"error": "Unknown tool: zork"}',
        "Function 'zork' not found in available tools",
        'Requested function "zork" not found.',
        "tool not found: zork",
        "Invalid tool name: zork",
    ],
)
def test_each_harness_wording(text):
    assert only(analyzed([User(), Call("zork", {}, text, error=True), say()])).tool == "zork"


def test_a_name_inside_a_dispatcher():
    call = Call("tool_call", {"tool_name": "zork"}, "Unknown tool id: zork. Search first.", error=True)
    assert only(analyzed([User(), call, say()])).tool == "zork"


def test_tools_given_by_file():
    log = save([{"role": "user", "content": "Tide?"}, {"type": "function_call", "name": "tides", "call_id": "1"}])
    assert cli("analyze", log).code == 0
    [finding] = cli("analyze", log, "--tools", save("tide\nweather\n", "tools.txt"), "-f", "json").json["findings"]
    assert (finding["tool"], finding["nearest"][0]) == ("tides", "tide")


def test_ogx_silent_exit():
    finding = only(loopscan.analyze(FIXTURES / "ogx-silent-exit.json"))
    assert (finding.tool, finding.outcome, finding.causes) == (
        "services_list",
        "silent",
        ["unlisted-name-ends-response"],
    )


@pytest.mark.parametrize("tools", [[], [{"type": "mcp", "server_label": "unlisted"}]])
def test_an_unknown_or_partial_tool_list_proves_nothing(tools):
    pairs = writers.responses_pairs([User(), Call("zork", {}), say()], tools=tools)
    assert alarms(loopscan.analyze(save(writers.jsonl(pairs)))) == []


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ("Context overflow: prompt too large for the model.", "context"),
        ("400 This model's maximum context length is 8192 tokens.", "context"),
        ("400 Range of input length should be [1, 129024]", "context"),
        ("You're out of extra usage", "quota"),
        ("429 You exceeded your current quota", "quota"),
        ("402 This request requires more credits", "quota"),
        ("AgentTimeoutError: the task took over 900 s", "time"),
        ("Max turns (10) exceeded", "steps"),
        ("The next tool call(s) would exceed the tool_calls_limit of 3", "tool-calls"),
    ],
)
def test_retries_against_a_limit_are_one_episode(error, kind):
    assert alarms(analyzed([User(), Fail(error), Fail(error), User(), Fail(error)])) == [("budget", kind, 3)]


def test_a_good_run_ends_an_episode():
    assert alarms(analyzed([User(), Fail(), User(), say(), User(), Fail()])) == [("budget", "context", 1)] * 2


def test_overflow_names_the_result_that_filled_the_context():
    steps = [
        step for n in range(3) for step in (read(f"/small{n}"), read(f"/huge{n}", "x" * 9000), Fail(), Compaction())
    ]
    finding = only(analyzed([User(), *steps]))
    assert (finding.count, finding.severity) == (3, "critical")
    assert (
        "9,000 characters" in finding.evidence.filled_context.text and "/huge" in finding.evidence.filled_context.text
    )


@pytest.mark.parametrize(
    "text",
    [
        "<tool_call>\n<function=exec>\n<parameter=command>ls</parameter>",
        '<tool_call>{"name": "exec", "arguments": {}}</tool_call>',
        'Let me look.\n<invoke name="exec"><parameter name="command">ls</parameter></invoke>',
        "<|tool_call_begin|>functions.exec:0<|tool_call_argument_begin|>{}",
        '[TOOL_CALLS][{"name": "exec", "arguments": {}}]',
        "<tool_call>exec<arg_key>command</arg_key>",
        "<function>exec>\n<parameter=command>ls</parameter>",
        '<|tool_call>call:exec{command:<|"|>ls<|"|>}<tool_call|>',
        '<TOOLCALL>[{"name": "exec", "arguments": {}}]</TOOLCALL>',
        '[TOOL_CALL]\n{tool => "exec", args => {}}\n[/TOOL_CALL]',
        '<|tool_call_start|>[exec(command="ls")]<|tool_call_end|>',
        'functions.exec:0{"command":"ls"}',
        '```json\n{"name": "exec", "arguments": {}}\n```',
        'I will look.\n```tool_code\nprint(default_api.exec(command="ls"))\n```',
        'tool_code\nprint(default_api.exec(command="ls"))',
        "commentary to=functions.exec json{}",
        '{"name": "exec", "parameters": {"command": "ls"}}',
        "<\uff5ctool\u2581call\u2581begin\uff5c>function<\uff5ctool\u2581sep\uff5c>exec",
        '<|python_tag|>exec.call(command="ls")',
        "<start_function_call>call:exec{}",
        "<tool_use>\n<name>exec</name>",
        "[Tool Call: exec (ls)]",
    ],
)
def test_a_call_written_as_text(text):
    log = writers.openclaw([User(), say(text)])
    escaped = json.dumps(text).replace("<", "\\u003C").replace("=", "\\u003d").replace('\\"', "\\u0022")
    for spelling in log, log.replace(orjson.dumps(text), escaped.encode()):
        finding = only(loopscan.analyze(save(spelling)))
        assert (finding.category, finding.tool) == ("leaked-call", "exec")


@pytest.mark.parametrize("text", [" ", "\n" * 400, "\u3000" * 9, "\xa0\t\u2003 " * 5])
def test_a_reply_of_spaces_is_no_answer(text):
    assert alarms(analyzed([User(), sh("ls"), say(text)])) == [("silent-exit", "silent-exit", 1)]
    assert alarms(analyzed([User(), sh("ls"), say(text + "Done.")])) == []


def test_stopping_after_thinking_is_a_silent_exit():
    assert alarms(analyzed([User(), sh("ls"), Turn([], "", "stop", "Hm.")])) == [("silent-exit", "silent-exit", 1)]


@pytest.mark.parametrize(
    "story",
    [
        [User("Why 'prompt is too long'?"), sh("tail log", "Tool exec not found"), say("Max turns (10) exceeded")],
        [User(), Call("read", {"path": "/x"}, "Tool deploy not found", error=True), say()],
        [User(), Fail("429 Rate limit reached"), Fail("Request timed out."), Fail("Connection error."), say()],
        [User(), sh("ls"), Compaction(), say()],
        [User(), say('Models write `<function=exec>` or:\n```\n<invoke name="exec">\n```')],
        [User(), say('Gemini writes this:\n```python\nprint(default_api.exec(command="ls"))\n```')],
        [User(), say('{"name": "Ada", "born": 1815}')],
        [User("Write a sample call."), say('```json\n{"name": "get_tide", "arguments": {}}\n```')],
        [User(), Fail("Quota exceeded for metric: requests per minute"), say()],
        [User(), Call("zork", {}, "Invalid tool input: x is missing", error=True), say()],
        [User(), send(), say("")],
        [User("[cron:1 backup] Run it."), sh("backup"), say("")],
    ],
)
def test_look_alike_is_silent(story):
    assert alarms(analyzed(story)) == []


def write(**turn):
    return Turn([Call("write", {"path": "/a", "content": "half a fi"}, "Wrote it")], **turn)


def test_a_call_that_ran_although_it_was_cut_off():
    finding = only(analyzed([User(), write(stop="length"), say()]))
    assert (finding.kind, finding.causes, finding.outcome) == ("output-tokens", ["cut-call-ran"], "answered")


def test_a_small_output_cap_is_meant_to_cut():
    [pair] = writers.chat_pairs([User(), say("Ye")])
    pair["request"]["max_tokens"], pair["response"]["choices"][0]["finish_reason"] = 2, "length"
    assert only(loopscan.analyze(save(pair))).severity == "info"


@pytest.mark.parametrize(
    ("steps", "kind"),
    [
        ([Call("find", {}, "Tool call limit exceeded. Do not call it again.", error=True), say()], "tool-calls"),
        ([sh("ls"), say("Sorry, need more steps to process this request.")], "steps"),
    ],
)
def test_a_limit_that_shows_only_in_a_result_or_reply(steps, kind):
    assert alarms(analyzed([User(), *steps])) == [("budget", kind, 1)]


def test_a_name_that_the_provider_refused():
    error = "400 tool call validation failed: attempted to call tool 'zork' which was not in request.tools"
    assert only(analyzed([User(), Fail(error)])).tool == "zork"


def test_reasoning_that_repeats_itself_until_it_is_cut_off():
    report = analyzed([User(), Turn([], "", "length", "I should check the file. " * 40)])
    assert ("loop", "text", 40) in alarms(report)


def test_one_answer_to_different_questions():
    answer = say("The ferry sails at twenty to eight from the north pier.")
    assert alarms(analyzed([step for n in range(4) for step in (User(f"And {n}?"), answer)])) == [("loop", "text", 4)]


def test_a_run_whose_answer_stands_beside_its_calls_is_not_silent():
    whole_run = Turn([sh("ls")], "The folder holds three files, and none of them is new. " * 5)
    assert alarms(analyzed([User(), whole_run, User("Thanks.", 3600), say()])) == []
