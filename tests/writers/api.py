"""Stories as dumps of the model APIs."""

import hashlib

import orjson
from stories import Fail, User

from writers.common import MODEL, OUTPUT, TOOLS, dumps, failed, one_file, timed, tokens, with_ids


def responses_pairs(story, session="s1", chained=False, **options):
    """Each request resends the history, or else names the response before it."""
    history, previous = [], None
    options = {"model": MODEL, "tools": [{"type": "function", "name": name} for name in TOOLS], **options}
    for n, id, now, _, step in timed(story, session):
        if isinstance(step, User):
            history.append({"role": "user", "content": step.text})
            continue
        link = {"previous_response_id": previous} if previous else {}
        request = options | link | {"input": list(history)}
        if isinstance(step, Fail):
            yield {"request": request, "response": {"error": {"message": step.error, "code": "bad_request"}}}
            continue
        said = [{"type": "output_text", "text": step.text}]
        output = [{"type": "message", "role": "assistant", "content": said}] if step.text else []
        output += [
            {"type": "function_call", "call_id": call_id, "name": call.name, "arguments": dumps(call.arguments)}
            for call_id, call in with_ids(step, id)
        ]
        response = {"object": "response", "id": f"resp_{id}", "created_at": int(now), "status": "completed"}
        response |= options | link | {"output": [item | {"id": f"item_{id}"} for item in output]}
        yield {
            "request": request,
            "response": response | {"usage": {"input_tokens": tokens(n), "output_tokens": OUTPUT}},
        }
        history, previous = ([], f"resp_{id}") if chained else (history + output, None)
        for call_id, call in with_ids(step, id):
            result = f"Tool '{call.name}' not found." if call.unknown else call.result
            history.append({"type": "function_call_output", "call_id": call_id, "output": result})
    if history and history[-1].get("type") == "function_call_output":
        yield {"request": options | ({"previous_response_id": previous} if previous else {}) | {"input": history}}


def chat_pairs(story, session="s1"):
    history = [{"role": "system", "content": "Be brief."}]
    options = {"model": MODEL, "tools": [{"type": "function", "function": {"name": name}} for name in TOOLS]}
    for n, id, now, _, step in timed(story, session):
        request = options | {"messages": list(history)}
        if isinstance(step, User):
            history.append({"role": "user", "content": step.text})
        elif isinstance(step, Fail):
            yield {"request": request, "response": {"error": {"message": step.error}}}
        else:
            calls = [
                {"id": "functions.x:0", "function": {"name": call.name, "arguments": dumps(call.arguments)}}
                for call in step.calls
            ]
            message = {"role": "assistant", "content": step.text or None, "tool_calls": calls}
            response = {"object": "chat.completion", "id": f"chat_{id}", "created": int(now), "model": MODEL}
            response |= {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}
            usage = {"prompt_tokens": tokens(n), "completion_tokens": OUTPUT}
            yield {"request": request, "response": response | {"usage": usage}}
            history.append(message)
            for call in step.calls:
                result = f"Unknown tool name: '{call.name}'. Available tools: 'exec'" if call.unknown else call.result
                history.append({"role": "tool", "tool_call_id": "functions.x:0", "content": result})
    if history[-1]["role"] == "tool":
        yield {"request": options | {"messages": history}}


def anthropic_blocks(step, id, unknown):
    said = [{"type": "text", "text": step.text}] if step.text else []
    pairs = with_ids(step, id)
    calls = [{"type": "tool_use", "id": i, "name": call.name, "input": call.arguments} for i, call in pairs]
    results = [
        {
            "type": "tool_result",
            "tool_use_id": i,
            "content": unknown.format(call.name) if call.unknown else call.result,
            "is_error": failed(call),
        }
        for i, call in pairs
    ]
    return said + calls, results


def anthropic_usage(n):
    return {"input_tokens": tokens(n) - 1500, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 500}


def anthropic_pairs(story, session="s1"):
    history, options = [], {"model": MODEL, "max_tokens": 4096, "tools": [{"name": name} for name in TOOLS]}
    for n, id, _, _, step in timed(story, session):
        request = options | {"messages": list(history)}
        if isinstance(step, User):
            history.append({"role": "user", "content": step.text})
        elif isinstance(step, Fail):
            yield {"request": request, "response": {"type": "error", "error": {"message": step.error}}}
        else:
            blocks, results = anthropic_blocks(step, id, "Error: Tool '{}' not found")
            response = {"type": "message", "id": f"msg_{id}", "role": "assistant", "model": MODEL, "content": blocks}
            response |= {"stop_reason": "tool_use" if results else "end_turn"}
            yield {"request": request, "response": response | {"usage": anthropic_usage(n) | {"output_tokens": OUTPUT}}}
            history.append({"role": "assistant", "content": blocks})
            history += [{"role": "user", "content": results}] if results else []
    if isinstance(history[-1]["content"], list) and history[-1]["role"] == "user":
        yield {"request": options | {"messages": history}}


FORMATS = {
    "responses": one_file(responses_pairs),
    "responses-chained": one_file(lambda story: responses_pairs(story, chained=True)),
    "responses-folder": lambda story: {
        f"{hashlib.md5(dumps(pair).encode()).hexdigest()}.json": orjson.dumps(pair) for pair in responses_pairs(story)
    },
    "chat": one_file(chat_pairs),
    "anthropic": one_file(anthropic_pairs),
}
