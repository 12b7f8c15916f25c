"""API traffic is read whole or reported, and charged as the provider bills it."""

import re
from contextlib import suppress

import captures
import pytest
from conftest import ROOT, alarms, cli, save
from hypothesis import given
from hypothesis import strategies as st
from programs.relay import converse_events
from stories import Call, User, loop, say, sh
from writers import anthropic_pairs, api, chat_pairs, dumps, gateways, jsonl, responses_pairs, trajectories
from writers.gateways import bedrock_invocations, converse_pairs, gemini_pairs, model_spans

import loopscan
from loopscan.ingest.formats.api import histories

STORY = [User("When is high tide?"), *[Call("tide", {"port": "Oslo"}, "14:10")] * 2]
WRITERS = api.FORMATS | gateways.FORMATS | trajectories.FORMATS | trajectories.SHELL_ONLY
PROMPT = {"role": "user", "content": "Tide?"}
REQUEST = {"model": "m", "messages": [PROMPT]}


def first(pairs):
    return next(pairs(STORY))


def cut_stream(pairs, events):
    """It breaks off within the call's arguments."""
    return "".join(f"data: {dumps(event)}\n\n" for event in list(events(first(pairs)["response"]))[:3])


def captured(sent, received, status=200, url="https://example.com/v1/chat/completions"):
    request = {"method": "POST", "url": url, "postData": {"text": sent}}
    return {"request": request, "response": {"status": status, "content": {"text": received}}}


def har(*entries):
    return {"log": {"entries": entries}}


def replying(**message):
    return [PROMPT, {"role": "assistant", "content": "Looking."} | message]


def span_with(**attributes):
    span = next(model_spans(STORY))
    return span | {"attributes": span["attributes"] | {f"gen_ai.{key}": value for key, value in attributes.items()}}


UNREAD = {
    "a key": (replying(invoked_tools=[{"what": "tide"}]), "key that may hold calls"),
    "a block": (replying(content=[{"type": "tool_invocation", "what": "tide"}]), "block that may be a call"),
    "a block beside Anthropic's": (
        replying(content=[{"type": "thinking", "thinking": "Hm."}, {"type": "tool_beam", "what": "tide"}]),
        "block that may be a call",
    ),
    "a block beside Bedrock's": (
        replying(content=[{"text": "Hm."}, {"toolBeam": {"a": 1}}]),
        "block that may be a call",
    ),
    "an item": ({"object": "response", "output": [{"type": "tool_beam"}]}, "block that may be a call"),
    "a call": (replying(tool_calls=[{"what": "tide"}]), "a call in a form"),
    "a role": ([*replying(), {"role": "oracle", "content": "14:10"}], "role that is not known"),
    "a result": ([*replying(), {"role": "tool", "tool_call_id": "a", "content": "14:10"}], "call is missing"),
    "a printed object": ([*replying(), "ChatCompletionMessage(content=None)"], "no JSON object"),
    "a record": (jsonl([first(chat_pairs), {"turn": {"tool_calls": ["tide"]}}]), "record that may hold a turn"),
    "a request body": (har(captured(dumps(REQUEST)[:30], "")), "request that is cut off"),
    "a response body": (har(captured(dumps(REQUEST), '{"id": "a", "cho')), "response that is cut off"),
    "a printed response": ({"request": REQUEST, "response": "ChatCompletion(id='a')"}, "response that is cut off"),
    "a Chat stream": (cut_stream(chat_pairs, captures.chat_chunks), "stream that breaks off"),
    "a Responses stream": (cut_stream(responses_pairs, captures.response_events), "stream that breaks off"),
    "an Anthropic stream": (cut_stream(anthropic_pairs, captures.anthropic_events), "stream that breaks off"),
    "a Converse stream": (cut_stream(converse_pairs, converse_events), "stream that breaks off"),
    "a captured stream": (har(captured(dumps(REQUEST), cut_stream(chat_pairs, captures.chat_chunks))), "breaks off"),
    "a body in S3": (next(bedrock_invocations(STORY)) | {"input": {"inputBodyS3Path": "s3://logs/a"}}, "in S3"),
    "a spend row": ({"call_type": "acompletion", "messages": {}, "response": {}}, "did not store the messages"),
    "a cut attribute": (span_with(**{"output.messages": '[{"role": "assi'}), "cut off or not recorded"),
    "a span without content": (
        span_with(**{"output.messages": None, "response.finish_reasons": ["tool_calls"]}),
        "cut off or not recorded",
    ),
}


@pytest.mark.parametrize("name", UNREAD)
def test_what_may_hold_a_call_is_reported(name):
    data, cause = UNREAD[name]
    save(jsonl(chat_pairs([User("Hello"), say()], "other")), "logs/fine.jsonl")
    save(data, "logs/odd.json")
    problem = loopscan.analyze("logs").problems[0]
    assert problem.source.endswith("odd.json") and cause in problem.message


def test_an_unread_body_never_exits_clean():
    assert cli("analyze", save(UNREAD["a response body"][0])).code == 2


HARMLESS = {
    "other keys and blocks": replying(
        content=[{"type": "audio", "data": "AAAA"}], annotations=[], tools=[{"name": "a"}]
    ),
    "other records": jsonl([{"event": "start", "pid": 7}, first(chat_pairs), {"level": "info", "message": "saved"}]),
    "other traffic": har(
        captured(dumps(REQUEST), dumps(first(chat_pairs)["response"])),
        captured("a=1", "<html>", url="https://example.com/login"),
        captured(
            dumps(REQUEST | {"system": "Count."}),
            '{"input_tokens": 9}',
            url="https://a.example/v1/messages/count_tokens",
        ),
    ),
    "an error page": har(captured(dumps(REQUEST), "<html>Bad gateway</html>", 502)),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_what_holds_no_call_is_passed_over(name):
    report = loopscan.analyze(save(HARMLESS[name]))
    assert (report.problems, len(report.sessions)) == ([], 1)


def ollama_pieces(response):
    [call] = response["choices"][0]["message"]["tool_calls"]
    message = {"role": "assistant", "content": ""}
    yield {"done": False, "message": message | {"tool_calls": [{"function": call["function"] | {"arguments": {}}}]}}
    yield {"done": True, "message": message, "prompt_eval_count": 9, "eval_count": 1}


def gemini_pieces(response):
    yield {"candidates": [{"content": response["candidates"][0]["content"]}]}
    yield response | {"candidates": [{"content": {"parts": [{"text": ""}]}, "finishReason": "STOP"}]}


@pytest.mark.parametrize(
    ("pairs", "events"), [(converse_pairs, converse_events), (gemini_pairs, gemini_pieces), (chat_pairs, ollama_pieces)]
)
def test_streams_of_other_apis_are_joined(pairs, events):
    responses = [pair["response"] for pair in pairs([*STORY, *STORY[1:] * 2]) if "response" in pair]
    report = loopscan.analyze(save(jsonl(event for response in responses for event in events(response))))
    assert (report.problems, alarms(report)) == ([], [("loop", "repeat", 6)])


@pytest.mark.parametrize(
    "rename",
    [
        lambda pair: {"kwargs": pair["request"], "result": pair["response"]},
        lambda pair: {"input": dumps(pair["request"]), "output": dumps(pair["response"])},
        lambda pair: pair["request"] | {"completion": pair["response"]},
        lambda pair: {"logEvents": [{"message": dumps(pair)}]},
    ],
)
def test_pairs_under_other_keys(rename):
    [session] = loopscan.analyze(save(jsonl(map(rename, chat_pairs([*STORY, say()]))))).sessions
    assert (session.calls, session.output_tokens) == (2, 120)


def test_an_answer_that_is_resent_is_one_turn():
    report = loopscan.analyze(save(jsonl(chat_pairs([*STORY, say("At 14:10."), User("Thanks"), say("Bye.")]))))
    assert report.events["text"].to_list().count("At 14:10.") == 1


def test_many_conversations_with_one_prompt_stay_apart():
    conversations = [list(chat_pairs([User(), sh("ls"), say()], str(n))) for n in range(300)]
    report = loopscan.analyze(save(jsonl(pairs[step] for step in (0, 1) for pairs in conversations)))
    assert [session.calls for session in report.sessions] == [1] * 300


ANTHROPIC = {"type": "message", "role": "assistant", "stop_reason": "end_turn", "content": []}
CHAT = {"choices": [{"message": {"role": "assistant", "content": "Hi."}}]}
CONVERSE = {"output": {"message": {"role": "assistant", "content": []}}}
WRITES = {"prompt_tokens": 1000, "completion_tokens": 10}


def cost_of(record):
    [session] = loopscan.analyze(save(record | {"model": "claude-sonnet-4-5"})).sessions
    return session.cost_usd


@pytest.mark.parametrize(
    "record",
    [
        CHAT | {"usage": WRITES | {"prompt_tokens_details": {"cache_write_tokens": 900}}},
        CHAT | {"usage": WRITES | {"cache_creation_input_tokens": 900}},
        {
            "request": {"modelId": "claude-sonnet-4-5", "messages": [PROMPT]},
            "response": CONVERSE | {"usage": {"inputTokens": 100, "outputTokens": 10, "cacheWriteInputTokens": 900}},
        },
        span_with(
            **{"request.model": "claude-sonnet-4-5", "usage.input_tokens": 1000, "usage.output_tokens": 10},
            **{"usage.cache_creation.input_tokens": 900},
        ),
    ],
)
def test_cache_writes_are_charged_in_every_spelling(record):
    assert cost_of(record) == pytest.approx((100 * 3 + 900 * 3.75 + 10 * 15) / 1e6)


def test_a_write_for_an_hour_costs_twice_the_input_price():
    usage = {"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 1000}}
    assert cost_of(ANTHROPIC | {"usage": usage}) == pytest.approx(1000 * 6 / 1e6)


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            ANTHROPIC
            | {
                "usage": {
                    "input_tokens": 5,
                    "iterations": [{"input_tokens": 5}, {"input_tokens": 90, "output_tokens": 9}],
                }
            },
            (95, 9),
        ),
        (
            CHAT | {"usage": WRITES | {"total_tokens": 1050, "completion_tokens_details": {"reasoning_tokens": 40}}},
            (1000, 50),
        ),
        (
            CHAT | {"usage": WRITES | {"total_tokens": 1010, "completion_tokens_details": {"reasoning_tokens": 4}}},
            (1000, 10),
        ),
    ],
    ids=["iterations", "reasoning beside the output", "reasoning within the output"],
)
def test_tokens_outside_the_usual_counts(record, expected):
    [session] = loopscan.analyze(save(record)).sessions
    assert (session.input_tokens, session.output_tokens) == expected


@pytest.mark.parametrize(("model", "is_priced"), [("deepseek-chat", False), ("claude-sonnet-4-5", True)])
def test_a_local_address_has_no_list_price_unless_it_is_a_proxy(model, is_priced):
    entry = captured(
        dumps(REQUEST | {"model": model}),
        dumps(CHAT | {"usage": WRITES}),
        url="http://localhost:8000/v1/chat/completions",
    )
    [session] = loopscan.analyze(save(har(entry))).sessions
    assert (session.cost_usd is not None) == is_priced


LOOPING_LOGS = {name: files for name, write in WRITERS.items() if len(files := write(loop(8))) == 1}


@pytest.mark.parametrize("format", LOOPING_LOGS)
def test_renaming_any_key_of_a_looping_log_never_leaves_it_clean(format):
    [log] = LOOPING_LOGS[format].values()
    # Without its input, nothing ties a span to those in other traces.
    for key in set(re.findall(rb'"([\w.]+)\\?":', log)) - {b"gen_ai.input.messages"}:
        with suppress(loopscan.LoopscanError):
            report = loopscan.analyze(re.sub(rb'"%s(?=\\?":)' % re.escape(key), b'"renamed', log))
            assert report.problems or alarms(report), key


STEPS = st.sampled_from(
    [sh("ls", "a"), sh("ls", "b"), sh("pwd"), say(), User("Again"), say("Action: a\nObservation: b")]
)


@given(
    st.lists(st.lists(STEPS, max_size=8), min_size=1, max_size=3),
    st.sampled_from([chat_pairs, responses_pairs, anthropic_pairs, gemini_pairs, converse_pairs]),
    st.randoms(use_true_random=False),
)
def test_remembering_histories_changes_no_event(stories, pairs, random):
    queues = [list(pairs([User(), sh("id"), *story], str(n))) for n, story in enumerate(stories)]
    order = [n for n, queue in enumerate(queues) for _ in queue]
    random.shuffle(order)
    log = save(jsonl(queues[n].pop(0) for n in order))
    remembered = loopscan.analyze(log).events
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(histories, "CONVERSATIONS_REMEMBERED", 0)
        assert loopscan.analyze(log).events.equals(remembered)


def talk(prompt="Tide?", laps=5):
    messages = [{"role": "user", "content": prompt}]
    for n in range(laps):
        call = {"id": f"{prompt}{n}", "function": {"name": "tide", "arguments": "{}"}}
        messages += [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "content": "14:10"}]
    return messages


def blocks_as_text(write):
    call, result = (
        {"type": "tool_use", "id": "a", "name": "tide", "input": {}},
        {"type": "tool_result", "content": "14:10"},
    )
    lap = [{"role": "assistant", "content": write([call])}, {"role": "user", "content": write([result])}]
    return [PROMPT, *lap * 5]


OBSERVED = [
    {"role": "assistant", "content": '{"command": {"name": "tide", "args": {"port": "Oslo"}}}'},
    {"role": "system", "content": "Command tide returned: 14:10"},
]
CALL = {"id": "a", "name": "tide", "arguments": '{"port": "Oslo"}'}
AUTOGEN = [
    {"type": "ThoughtEvent", "source": "pilot", "content": "Hm."},
    {"type": "ToolCallRequestEvent", "source": "pilot", "content": [CALL]},
    {"type": "ToolCallExecutionEvent", "source": "pilot", "content": [{"call_id": "a", "content": "14:10"}]},
    {"type": "ToolCallSummaryMessage", "source": "pilot", "content": "14:10", "tool_calls": [CALL]},
]
HAYSTACK = [
    {"role": "assistant", "meta": {}, "content": [{"tool_call": {"tool_name": "tide", "arguments": {}, "id": "a"}}]},
    {"role": "tool", "meta": {}, "content": [{"tool_call_result": {"result": "14:10", "origin": {"id": "a"}}}]},
]
LLAMA_INDEX = [
    {
        "role": "assistant",
        "blocks": [{"block_type": "tool_call", "tool_name": "tide", "tool_kwargs": {"port": "Oslo"}}],
    },
    {"role": "tool", "additional_kwargs": {}, "blocks": [{"block_type": "text", "text": "14:10"}]},
]
LISTED = [
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "user", "content": "", "tool_results": [{"id": "a", "output": "14:10"}]},
]
DETAILS = '<details type="tool_calls" done="true" name="tide" arguments="&quot;{}&quot;" result="14:10"></details>\n'
SPREAD = {
    "AutoGen": ([{"type": "TextMessage", "source": "user", "content": "Tide?"}, *AUTOGEN * 5], [5]),
    "Haystack": ([PROMPT, *HAYSTACK * 5], [5]),
    "LlamaIndex": ([PROMPT, *LLAMA_INDEX * 5], [5]),
    "Open WebUI": (replying(content=DETAILS * 5 + "At 14:10."), [5]),
    "results in a list": ([PROMPT, *LISTED * 5], [5]),
    "output apart": ({"input": talk()[:3], "output": talk()[3:]}, [5]),
    "a subagent": ({"messages": talk("Plan!", 1), "subagents": [{"messages": talk()}]}, [1, 5]),
    "a copy": ({"messages": talk(), "raw": talk(), "latest": talk()[-2:]}, [5]),
    "a log service's answer": ({"events": [{"timestamp": 1, "message": dumps(each)} for each in talk()]}, [5]),
    "a search's hits": ({"hits": {"hits": [{"_source": {"message": each}} for each in talk()]}}, [5]),
    "blocks as JSON": (blocks_as_text(dumps), [5]),
    "blocks as Python prints them": (blocks_as_text(str), [5]),
    "output in system messages": ([PROMPT, *OBSERVED * 5], [5]),
    "counts on the answer": ([*talk(), {"role": "assistant", "content": "14:10", "tokens": {"input": 9}}], [5]),
}


@pytest.mark.parametrize("name", SPREAD)
def test_no_part_of_a_record_is_left_out(name):
    record, calls = SPREAD[name]
    report = loopscan.analyze(save(record, "run.json"))
    assert (sorted(session.calls for session in report.sessions), report.problems) == (calls, [])
    assert alarms(report) == [("loop", "repeat", 5)] and "14:10" in report.findings[0].evidence.result.text


def test_token_counts_written_as_text():
    [session] = loopscan.analyze(replying(usage={"prompt_tokens": "120", "completion_tokens": "7"})).sessions
    assert (session.input_tokens, session.output_tokens) == (120, 7)


@pytest.mark.parametrize(("program", "key"), [("openai-responses", "id"), ("litellm-spans", "gen_ai.input.messages")])
def test_a_conversation_that_falls_into_pieces_is_not_clean(program, key):
    [log] = (ROOT / "fixtures/programs" / program / "looping/logs").iterdir()
    assert not loopscan.analyze(save(log.read_text().replace(f'"{key}":', '"zork":'), log.name)).complete


@pytest.mark.parametrize("pairs", [chat_pairs, responses_pairs, anthropic_pairs])
def test_a_half_written_last_line_is_excused_only_if_its_history_was_read(pairs):
    *earlier, last = pairs(loop(8))
    assert loopscan.analyze(save(jsonl([*earlier, last])[:-30])).complete
    assert not loopscan.analyze(save(jsonl([first(pairs), last])[:-30])).complete
