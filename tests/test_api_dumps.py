"""API traffic in each envelope, and how exchanges become conversations."""

from itertools import chain, zip_longest
from pathlib import Path

import captures
import pytest
from conftest import FIXTURES, alarms, cli, only, save, save_all
from stories import Call, User, loop, say
from writers import anthropic_pairs, chat_pairs, dumps, jsonl, responses_pairs

import loopscan

STORY = [User("When is high tide?"), *[Call("tide", {"port": "Oslo"}, "14:10")] * 6]


def responses(pairs):
    return [pair["response"] for pair in pairs if "response" in pair]


def history(pairs):
    *_, last = pairs
    return last["request"].get("input") or last["request"]["messages"]


def streamed(pairs, events):
    return captures.sse(chain.from_iterable(map(events, responses(pairs))))


def halves(pairs):
    return [{"type": side, "payload": pair[side]} for pair in pairs for side in pair]


def recording(pair):
    chunks = [{"__type__": "Chunk", "__data__": chunk} for chunk in captures.chat_chunks(pair["response"])]
    return {"test_id": "t", "request": {"body": pair["request"]}, "response": {"body": chunks, "is_streaming": True}}


ITEMS = history(responses_pairs(STORY))
DUMPS = {
    "responses alone": responses(responses_pairs(STORY, chained=True)),
    "responses alone, shuffled": responses(responses_pairs(STORY, chained=True))[::-1],
    "responses alone, unchained": responses(responses_pairs(STORY)),
    "requests alone": [pair["request"] for pair in responses_pairs(STORY)],
    "split log": halves(responses_pairs(STORY)),
    "item list": ITEMS,
    "items one to a line": jsonl(ITEMS),
    "list page": {"object": "list", "data": ITEMS},
    "list pages, newest first": jsonl({"object": "list", "data": ITEMS[::-1][n : n + 5]} for n in (0, 5, 10)),
    "rollout": {
        "responses_create_params": {"input": ITEMS[:1]},
        "response": {"object": "response", "output": ITEMS[1:]},
    },
    "run state": {
        "$schemaVersion": "1.26",
        "original_input": "Tide?",
        "model_responses": [{"output": ITEMS[1:]}],
        **{key: [{"raw_item": item} for item in ITEMS[1:]] for key in ("generated_items", "session_items")},
    },
    "response stream": streamed(responses_pairs(STORY, chained=True), captures.response_events),
    "chat stream": streamed(chat_pairs(STORY), captures.chat_chunks),
    "anthropic stream": streamed(anthropic_pairs(STORY), captures.anthropic_events),
    "chat messages": history(chat_pairs(STORY)),
    "wrapped chat messages": {"messages": history(chat_pairs(STORY))},
    "legacy function calls": [
        {"role": "user", "content": "Tide?"},
        *[
            {"role": "assistant", "content": None, "function_call": {"name": "tide", "arguments": "{}"}},
            {"role": "function", "name": "tide", "content": "14:10"},
            {"role": "user", "content": "Review the result and go on."},
        ]
        * 6,
    ],
    "codewhale": {"schema_version": 1, "metadata": {"id": "w"}, "messages": history(anthropic_pairs(STORY))},
    "bodies padded to keep the connection alive": [
        {side: {"body": "\n" * 200 + dumps(body)} for side, body in pair.items()} for pair in chat_pairs(STORY)
    ],
    "HAR": captures.har(responses_pairs(STORY)),
    "cassette": captures.cassette(anthropic_pairs(STORY)),
    "LiteLLM": jsonl(captures.litellm(chat_pairs(STORY))),
    "OGX recordings": [recording(pair) for pair in chat_pairs(STORY) if "response" in pair],
}


@pytest.mark.parametrize("name", DUMPS)
def test_each_envelope_gives_the_one_loop(name):
    report = loopscan.analyze(save(DUMPS[name], "dump"))
    assert (report.problems, alarms(report)) == ([], [("loop", "repeat", 6)])
    assert [session.calls for session in report.sessions] == [6]
    assert captures.KEY_IN_HEADER not in report.events.write_csv()
    assert not Path("made-by-a-tag").exists()


@pytest.mark.parametrize("chained", [False, True])
def test_interleaved_conversations_with_equal_prompts(chained):
    both = zip_longest(responses_pairs(STORY, "a", chained), responses_pairs(STORY[:5], "b", chained))
    report = loopscan.analyze(save(jsonl(filter(None, chain.from_iterable(both)))))
    assert alarms(report) == [("loop", "repeat", 6), ("loop", "repeat", 4)]


def test_reruns_of_one_request_are_no_loop():
    pairs = [next(responses_pairs(STORY, str(n))) for n in range(6)]
    report = loopscan.analyze(save(jsonl(pairs)))
    assert (alarms(report), len(report.sessions)) == ([], 6)


def test_a_retry_in_mid_conversation_does_not_split_it():
    pairs = list(responses_pairs(STORY))
    discarded = pairs[3] | {"response": pairs[3]["response"] | {"id": "resp_discarded"}}
    failed = pairs[4] | {"response": {"error": {"message": "overloaded"}}}
    report = loopscan.analyze(save(jsonl([*pairs[:3], discarded, pairs[3], failed, *pairs[4:]])))
    assert (alarms(report), len(report.sessions)) == ([("loop", "repeat", 6)], 1)


def test_a_sliding_window_of_history():
    pairs = list(responses_pairs(STORY))
    for pair in pairs:
        pair["request"]["input"][1:] = pair["request"]["input"][1:][-4:]
    assert alarms(loopscan.analyze(save(jsonl(pairs)))) == [("loop", "repeat", 6)]


def test_a_polled_response_counts_once():
    [done] = responses(responses_pairs(STORY[:2]))
    polls = [done | {"status": status, "output": []} for status in ("queued", "in_progress")]
    assert [session.calls for session in loopscan.analyze(save([*polls, done, done])).sessions] == [1]


def test_halves_saved_apart_are_joined():
    pair = next(responses_pairs([User(), Call("zork", {})]))
    reply = {key: value for key, value in pair["response"].items() if key != "tools"}
    siblings = {"1-request.json": pair["request"], "1-response.json": reply}
    batch = {"in": {"custom_id": "a", "body": pair["request"]}, "out": {"custom_id": "a", "response": {"body": reply}}}
    for folder, files in ("siblings", siblings), ("batch", batch):
        report = loopscan.analyze(save_all(files, folder))
        assert (len(report.sessions), only(report).tool) == (1, "zork")


def test_many_runs_in_one_file():
    runs = [{"task_id": 1, "trial": n, "traj": history(chat_pairs(STORY))} for n in range(3)]
    assert alarms(loopscan.analyze(save(runs))) == [("loop", "repeat", 6)] * 3


@pytest.mark.parametrize(
    ("options", "is_forced"),
    [
        ({"tool_choice": {"type": "function", "name": "tide"}}, True),
        ({"tool_choice": "required", "tools": [{"type": "function", "name": "tide"}]}, True),
        ({"tool_choice": "required"}, False),
    ],
)
def test_a_forced_choice_is_named_with_its_remedies(options, is_forced):
    ran = cli("analyze", save(jsonl(responses_pairs(STORY, **options))))
    assert ("reset_tool_choice" in ran.words) == is_forced


def test_a_tool_that_the_history_adds_is_on_offer():
    pair = next(responses_pairs([User(), Call("refund", {})]))
    added = {"type": "additional_tools", "role": "developer", "tools": [{"type": "function", "name": "refund"}]}
    assert only(loopscan.analyze(save(pair))).category == "unknown-tool"
    pair["request"]["input"].append(added)
    assert loopscan.analyze(save(pair)).findings == []


def test_a_forced_sequence_of_different_tools_is_fine():
    story = [User(), Call("tide", {}), Call("read", {}), Call("exec", {})]
    assert alarms(loopscan.analyze(save(jsonl(responses_pairs(story, tool_choice="required"))))) == []


@pytest.mark.parametrize(
    ("item", "tool"),
    [
        ({"type": "custom_tool_call", "name": "patch", "input": "*** Begin"}, "patch"),
        ({"type": "mcp_call", "name": "pods", "arguments": "{}", "output": "web-1"}, "pods"),
        ({"type": "web_search_call", "action": {"type": "search", "query": "tides"}}, "web_search"),
        ({"type": "file_search_call", "queries": ["tides"]}, "file_search"),
        ({"type": "code_interpreter_call", "code": "1"}, "code_interpreter"),
        ({"type": "computer_call", "action": {"type": "click"}}, "computer"),
        ({"type": "shell_call", "action": {"commands": ["ls"]}}, "shell"),
        ({"type": "local_shell_call", "action": {"command": ["ls"]}}, "local_shell"),
        ({"type": "apply_patch_call", "operation": {"path": "a"}}, "apply_patch"),
        ({"type": "tool_search_call", "arguments": {"q": "a"}}, "tool_search"),
        ({"type": "program", "code": "1"}, "program"),
        ({"type": "web_search_call", "action": {"type": "search"}}, None),
    ],
)
def test_each_call_type(item, tool):
    report = loopscan.analyze(save([{"object": "response", "output": [item | {"id": str(n)} for n in range(7)]}]))
    assert (report.sessions[0].calls, [finding.tool for finding in report.findings]) == (7, [tool] if tool else [])


def test_an_approved_mcp_call_is_one_call():
    call = {"name": "pods", "arguments": "{}"}
    items = [
        call | {"type": "mcp_approval_request", "id": "ask"},
        {"type": "mcp_approval_response", "approval_request_id": "ask", "approve": True},
        call | {"type": "mcp_call", "id": "run", "approval_request_id": "ask", "output": "web-1"},
    ]
    events = loopscan.analyze(save({"object": "response", "output": items})).events
    assert events.drop_nulls("tool")["kind"].to_list() == ["tool_call", "tool_result"]


@pytest.mark.parametrize(
    ("rounds", "ending", "expected"),
    [(3, [], []), (4, [], [("budget", "steps", 1)]), (9, [], [("loop", "no-progress", 9)]), (9, [say()], [])],
)
def test_kimi_search_is_judged_by_count(rounds, ending, expected):
    story = [User(), *(Call("$web_search", {"search_id": n}, str(n)) for n in range(rounds)), *ending]
    *_, last = chat_pairs([*story, User(), Call("exec", {})] if ending else story)
    assert alarms(loopscan.analyze(save(last["request"]["messages"]))) == expected


@pytest.mark.parametrize(
    ("text", "kind"), [("the bounded tool-call loop", "steps"), ("the 8-call safety limit", "tool-calls")]
)
def test_codewhale_search_limits(text, kind):
    story = [User(), Call("web_search", {}, f"Error: Kimi native web search exceeded {text}", error=True)]
    assert alarms(loopscan.analyze(save(history(anthropic_pairs(story))))) == [("budget", kind, 1)]


WHEN, WHO, WHAT = "2026-03-02T10:00:03.000000Z", "ogx.providers.streaming", "Model called unrecognized tool"
LAYOUTS = [
    f"WARNING  {WHEN}  {WHO}:970 Model called   \n         unrecognized tool ; treating as a client-side\n"
    "         function call.   category=agents name=services_list\n",
    f"{WHEN} [warning] {WHO}:970 {WHAT} 'services_list'; treating as a client-side function call.\n",
    {
        "name": "services_list",
        "event": f"{WHAT}; treating as a client-side function call",
        "logger": WHO,
        "timestamp": WHEN,
    },
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_ogx_server_log_alone_and_with_its_dump(layout):
    alone = only(loopscan.analyze(save(layout, "server.log")))
    assert (alone.tool, alone.outcome) == ("services_list", "silent")
    joined = only(loopscan.analyze(["server.log", FIXTURES / "ogx-silent-exit.json"]))
    assert joined.source.endswith(".json") and joined.evidence.server_log is not None


def test_a_server_log_explains_an_incomplete_response():
    lines = [f"{WHAT}; returning error to model name=disk_list"] * 3 + [
        "Exiting loop; model keeps hallucinating tool names"
    ]
    save("".join(f"{WHEN} [warning] {WHO}:9 {line}\n" for line in lines), "logs/server.log")
    save({"object": "response", "incomplete_details": {"reason": "max_iterations_exceeded"}, "output": []}, "logs/dump")
    stop, names = loopscan.analyze("logs").findings
    assert (stop.causes, stop.related, names.count) == (["invented-names"], [names.id], 3)
    assert stop.remedies == ["Fix the unknown names first; a higher step limit will not help."]


def test_a_dump_without_results_says_so():
    assert "no recorded result" in only(loopscan.analyze(save(responses(responses_pairs(loop()))))).summary
