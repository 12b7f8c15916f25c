"""The agent frameworks' own messages, traces and exports."""

from stories import Fail, Turn, User

from writers.common import MODEL, OUTPUT, dumps, failed, jsonl, timed, tokens, with_ids


def _result(call, unknown):
    return unknown.format(call.name) if call.unknown else call.result


def _responses(story):
    """The numbers by which the responses are charged."""
    return [n for n, _, _, _, step in timed(story, "") if isinstance(step, Turn)]


def adk_events(story, session="s", **more):
    for n, id, now, _, step in timed(story, session):
        event = {"id": id[:8], "invocationId": "e-1", "author": "helper", "timestamp": now, **more}
        if isinstance(step, User):
            yield event | {"author": "user", "content": {"role": "user", "parts": [{"text": step.text}]}}
        elif isinstance(step, Fail):
            yield event | {"errorCode": "INVALID_ARGUMENT", "errorMessage": step.error}
        elif isinstance(step, Turn):
            calls = with_ids(step, id)
            parts = [{"functionCall": {"id": id, "name": c.name, "args": c.arguments}} for id, c in calls]
            content = {"role": "model", "parts": [{"text": step.text}, *parts]}
            usage = {"promptTokenCount": tokens(n), "candidatesTokenCount": OUTPUT - 9, "thoughtsTokenCount": 9}
            yield event | {"id": f"p{id[:7]}", "content": content, "partial": True, "usageMetadata": usage}
            yield event | {"content": content, "usageMetadata": usage, "modelVersion": MODEL}
            for call_id, call in calls:
                text = _result(call, "Invoking `{}()` failed as no tool with that name is available.")
                response = {"id": call_id, "name": call.name, "response": {"error" if failed(call) else "result": text}}
                yield event | {"id": call_id, "content": {"role": "user", "parts": [{"functionResponse": response}]}}


def langchain_messages(story, session="s"):
    """As `model_dump` writes them."""
    for n, id, _, _, step in timed(story, session):
        if isinstance(step, User):
            yield {"type": "human", "content": step.text, "id": id}
        elif isinstance(step, Fail):
            yield {"type": "ai", "content": f"Model call failed after 3 attempts with ApiError: {step.error}", "id": id}
        elif isinstance(step, Turn):
            calls = with_ids(step, id)
            blocks = [{"type": "tool_use", "id": id, "name": c.name, "input": c.arguments} for id, c in calls]
            yield {
                "type": "ai",
                "id": id,
                "content": [{"type": "text", "text": step.text}, *blocks],
                "tool_calls": [{"id": id, "name": c.name, "args": c.arguments} for id, c in calls],
                "response_metadata": {"model_name": MODEL},
                "usage_metadata": {"input_tokens": tokens(n), "output_tokens": OUTPUT},
            }
            for call_id, call in calls:
                text = _result(call, "Error: {} is not a valid tool, try one of [exec, read].")
                status = "error" if failed(call) else "success"
                yield {
                    "type": "tool",
                    "id": f"to-{call_id}",
                    "tool_call_id": call_id,
                    "content": text,
                    "status": status,
                }


def constructor(message):
    """As `dumps` writes it."""
    name = {"ai": "AI"}.get(message["type"], message["type"].title())
    return {"lc": 1, "type": "constructor", "id": ["langchain", "schema", f"{name}Message"], "kwargs": message}


def pydantic_messages(story, session="s"):
    for n, id, _, stamp, step in timed(story, session):
        request = {"kind": "request", "timestamp": stamp}
        if isinstance(step, User):
            yield request | {"parts": [{"part_kind": "user-prompt", "content": step.text}]}
        elif isinstance(step, Turn):
            calls = [({"tool_name": call.name, "tool_call_id": id}, call) for id, call in with_ids(step, id)]
            parts = [ids | {"part_kind": "tool-call", "args": dumps(call.arguments)} for ids, call in calls]
            usage = {"input_tokens": tokens(n), "output_tokens": OUTPUT}
            text = {"part_kind": "text", "content": step.text}
            yield {"kind": "response", "timestamp": stamp, "parts": [text, *parts], "usage": usage, "model_name": MODEL}
            for ids, call in calls:
                text = _result(call, "Unknown tool name: '{}'. Available tools: 'exec'")
                kind = "retry-prompt" if failed(call) else "tool-return"
                yield request | {"parts": [ids | {"part_kind": kind, "content": text}]}


def ai_sdk_steps(story, session="s"):
    for n, id, _, stamp, step in timed(story, session):
        if isinstance(step, Turn):
            content = [{"type": "text", "text": step.text}]
            for call_id, call in with_ids(step, id):
                ids = {"toolCallId": call_id, "toolName": call.name, "input": call.arguments}
                text = _result(call, "AI_NoSuchToolError: Model tried to call unavailable tool '{}'.")
                outcome = (
                    {"type": "tool-error", "error": text} if failed(call) else {"type": "tool-result", "output": text}
                )
                content += ids | {"type": "tool-call"}, ids | outcome
            yield {
                "content": content,
                "finishReason": "tool-calls" if step.calls else "stop",
                "usage": {"inputTokens": tokens(n), "outputTokens": OUTPUT},
                "response": {"id": id, "modelId": MODEL, "timestamp": stamp},
            }


def langfuse_observations(story, session="s"):
    for n, id, _, stamp, step in timed(story, session):
        base = {
            "id": id,
            "traceId": session,
            "startTime": stamp,
            "endTime": stamp,
            "type": "GENERATION",
            "model": MODEL,
        }
        if isinstance(step, Fail):
            yield base | {"level": "ERROR", "statusMessage": step.error}
        elif isinstance(step, Turn):
            calls = with_ids(step, id)
            made = [{"id": id, "name": call.name, "args": call.arguments} for id, call in calls]
            usage = {"input": tokens(n) - 50, "input_cache_read": 50, "output": OUTPUT, "total": tokens(n) + OUTPUT}
            output = dumps({"role": "assistant", "content": step.text, "tool_calls": made})
            yield base | {"output": output, "usageDetails": usage}
            for call_id, call in calls:
                run = {"id": f"z{call_id}", "type": "TOOL", "name": call.name, "input": dumps(call.arguments)}
                level = "ERROR" if failed(call) else "DEFAULT"
                yield base | run | {"output": _result(call, "Tool {} not found"), "level": level, "model": None}


def inspect_sample(story, session="s", span="solver"):
    sample = {"id": session, "epoch": 1, "target": "", "messages": [], "events": [], "attachments": {}}
    for n, id, _, stamp, step in timed(story, session):
        if isinstance(step, User):
            sample["messages"].append({"role": "user", "content": step.text})
        elif isinstance(step, Fail):
            sample["error"] = {"message": step.error}
        elif isinstance(step, Turn):
            calls, event = with_ids(step, id), {"span_id": span, "timestamp": stamp}
            made = [{"id": id, "function": call.name, "arguments": call.arguments} for id, call in calls]
            sample["messages"].append(reply := {"role": "assistant", "content": step.text, "tool_calls": made})
            sample["attachments"][id] = step.text
            usage = {"input_tokens": tokens(n) - 50, "input_tokens_cache_read": 50, "output_tokens": OUTPUT}
            output = {"choices": [{"message": reply | {"content": f"attachment://{id}"}}]}
            output["usage"] = usage | {"total_tokens": tokens(n) + OUTPUT}
            sample["events"].append(event | {"event": "model", "model": MODEL, "output": output})
            for call_id, call in calls:
                text = _result(call, "Tool {} not found")
                error = {"error": {"type": "unknown", "message": text}} if failed(call) else {}
                sample["messages"].append(
                    {"role": "tool", "tool_call_id": call_id, "function": call.name, "content": text} | error
                )
                sample["events"].append(event | {"event": "tool", "id": call_id, "result": text} | error)
    return sample


def dataclaw_session(story, session="s"):
    messages = []
    for _, _, _, stamp, step in timed(story, session):
        if isinstance(step, User):
            messages.append({"role": "user", "content": step.text, "timestamp": stamp})
        elif isinstance(step, Turn):
            uses = [
                {"tool": call.name, "input": call.arguments, "status": "error" if failed(call) else "success"}
                | {
                    "output": {
                        "text": _result(call, "<tool_use_error>Error: No such tool available: {}</tool_use_error>")
                    }
                }
                for call in step.calls
            ]
            messages.append({"role": "assistant", "content": step.text, "timestamp": stamp, "tool_uses": uses})
    stats = {"input_tokens": sum(map(tokens, _responses(story))), "output_tokens": OUTPUT * len(_responses(story))}
    stats["tool_uses"] = sum(len(message.get("tool_uses", ())) for message in messages)
    return {"session_id": session, "source": "claude", "model": MODEL, "messages": messages, "stats": stats}


def _saved(value_of):
    return lambda story: {"log.json": dumps(value_of(story))}


FORMATS = {
    "adk": _saved(lambda story: {"id": "s", "appName": "app", "events": list(adk_events(story))}),
    "langchain": _saved(lambda story: list(map(constructor, langchain_messages(story)))),
    "pydantic-ai": _saved(lambda story: list(pydantic_messages(story))),
    "vercel-ai": _saved(lambda story: {"steps": list(ai_sdk_steps(story))}),
    "langfuse": _saved(
        lambda story: {"trace": {"observations": (all := list(langfuse_observations(story)))}, "observations": all}
    ),
    "inspect": _saved(lambda story: {"version": 2, "eval": {}, "plan": {}, "samples": [inspect_sample(story)]}),
    "dataclaw": lambda story: {"log.jsonl": jsonl([dataclaw_session(story)])},
}
