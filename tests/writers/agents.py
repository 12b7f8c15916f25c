"""Stories as the logs of Gemini CLI, Qwen Code, Copilot CLI, Kimi and Cursor, which append lines."""

from stories import Compaction, Fail, Turn, User

from writers.common import MODEL, OUTPUT, dumps, failed, jsonl, one_file, timed, tokens, with_ids


def shell_report(call, n):
    """With a process id that is new each time."""
    if "exitCode" not in call.details:
        return call.result
    code = f"\nExit Code: {call.details['exitCode']}" if call.details["exitCode"] else ""
    return f"Output: {call.result or '(empty)'}{code}\nProcess Group PGID: {4000 + 37 * n}"


def function_response(id, call, n):
    text = f'Tool "{call.name}" not found in registry.' if call.unknown else shell_report(call, n)
    response = {"error" if call.error or call.unknown else "output": text}
    return {"functionResponse": {"id": id, "name": call.name, "response": response}}


def gemini_messages(story, session="s1"):
    """Each message as it is saved each time that it changes."""
    for n, id, _, stamp, step in timed(story, session):
        message = {"id": id, "timestamp": stamp}
        if isinstance(step, User):
            yield message | {"type": "user", "content": [{"text": step.text}]}
        elif isinstance(step, Fail):
            yield message | {"type": "error", "content": f"[API Error: {step.error}]"}
        elif isinstance(step, Turn):
            used = {
                "input": tokens(n),
                "output": OUTPUT - 9,
                "thoughts": 9,
                "cached": 1000,
                "total": tokens(n) + OUTPUT,
            }
            message |= {"type": "gemini", "content": step.text, "tokens": used, "model": MODEL}
            yield message
            calls = [{"id": i, "name": c.name, "args": c.arguments, "timestamp": stamp} for i, c in with_ids(step, id)]
            results = [function_response(i, call, n) for i, call in with_ids(step, id)]
            if calls:
                yield message | {"toolCalls": [call | {"status": "scheduled"} for call in calls]}
                done = [call | {"status": "success", "result": [r]} for call, r in zip(calls, results, strict=True)]
                yield message | {"toolCalls": done}
                yield {"id": id + "r", "timestamp": stamp, "type": "user", "content": results}


def gemini_header(session="s1"):
    return {"sessionId": session, "projectHash": "0f3a", "startTime": "2026-03-02T10:00:00.000Z", "kind": "main"}


def gemini_records(story, session="s1"):
    yield gemini_header(session)
    for message in gemini_messages(story, session):
        yield message
        yield {"$set": {"lastUpdated": message["timestamp"]}}


def gemini_object(story, session="s1"):
    latest = {message["id"]: message for message in gemini_messages(story, session) if message["id"][-1] != "r"}
    return gemini_header(session) | {"messages": list(latest.values())}


def gemini_stream(story, session="s1"):
    yield {"type": "init", "session_id": session, "model": MODEL}
    result, turns = {"type": "result", "status": "success"}, []
    for n, id, _, stamp, step in timed(story, session):
        if isinstance(step, User):
            yield {"type": "message", "timestamp": stamp, "role": "user", "content": step.text}
        elif isinstance(step, Fail):
            result |= {"status": "error", "error": {"type": "Error", "message": step.error}}
        elif isinstance(step, Turn):
            turns.append(n)
            yield from ({"type": "message", "role": "assistant", "content": c, "delta": True} for c in step.text)
            for call_id, call in with_ids(step, id):
                event = {"timestamp": stamp, "tool_id": call_id}
                yield event | {"type": "tool_use", "tool_name": call.name, "parameters": call.arguments}
                text = f'Tool "{call.name}" not found.' if call.unknown else call.result
                yield event | {"type": "tool_result", "status": "error" if failed(call) else "success", "output": text}
    yield result | {"stats": {"input_tokens": sum(map(tokens, turns)), "output_tokens": OUTPUT * len(turns)}}


def qwen_records(story, session="s1", **more):
    for n, id, _, stamp, step in timed(story, session):
        line = {"uuid": id, "parentUuid": None, "sessionId": session, "timestamp": stamp, "version": "0.21.6", **more}

        def telemetry(name, line=line, **event):
            event |= {"event.name": f"qwen-code.{name}", "prompt_id": f"{session}########0"}
            fields = {"type": "system", "subtype": "ui_telemetry", "systemPayload": {"uiEvent": event}}
            return line | fields | {"uuid": line["uuid"] + name}

        if isinstance(step, User):
            yield line | {"type": "user", "message": {"role": "user", "parts": [{"text": step.text}]}}
        elif isinstance(step, Fail):
            yield telemetry("api_error", error_message=step.error)
        elif isinstance(step, Compaction):
            yield line | {"type": "system", "subtype": "chat_compression", "systemPayload": {}}
        else:
            yield telemetry("api_response", input_token_count=tokens(n), output_token_count=OUTPUT)
            parts = [{"text": step.text}] if step.text else []
            parts += [{"functionCall": {"id": i, "name": c.name, "args": c.arguments}} for i, c in with_ids(step, id)]
            used = {"promptTokenCount": tokens(n), "candidatesTokenCount": OUTPUT, "thoughtsTokenCount": 9}
            used["totalTokenCount"] = tokens(n) + OUTPUT
            message = {"role": "model", "parts": parts}
            yield line | {"type": "assistant", "model": MODEL, "message": message, "usageMetadata": used}
            for call_id, call in with_ids(step, id):
                yield telemetry("tool_call", call_id=call_id, function_name=call.name, function_args=call.arguments)
                message = {"role": "user", "parts": [function_response(call_id, call, n)]}
                yield line | {"uuid": call_id, "type": "tool_result", "message": message}


def copilot_records(story, session="s1", metered=True):
    """Older versions are not `metered`: they have totals at the end."""
    yield {"type": "session.start", "data": {"sessionId": session, "copilotVersion": "1.0.78"}}
    turns = []
    for n, id, _, stamp, step in timed(story, session):

        def event(kind, stamp=stamp, **data):
            return {"type": kind, "data": data, "timestamp": stamp}

        if isinstance(step, User):
            yield event("user.message", content=step.text, transformedContent=f"{stamp}\n\n{step.text}")
        elif isinstance(step, Fail):
            yield event("session.error", errorType="query", message=step.error)
        elif isinstance(step, Turn):
            turns.append(n)
            if metered:
                yield event("session.usage_record", usage={"inputTokens": tokens(n), "outputTokens": OUTPUT, "cost": 1})
            asked = [{"toolCallId": i, "name": c.name, "arguments": c.arguments} for i, c in with_ids(step, id)]
            said = {"messageId": id, "model": MODEL, "content": step.text, "outputTokens": OUTPUT}
            yield event("assistant.message", **said, toolRequests=asked)
            for call_id, call in with_ids(step, id):
                yield event("tool.execution_start", toolCallId=call_id, toolName=call.name, arguments=call.arguments)
                code = call.details.get("exitCode")
                text = call.result + ("" if code is None else f"\n<shellId: {n} completed with exit code {code}>")
                outcome = {"success": True, "result": {"content": text}}
                if call.unknown or call.error:
                    message = f"Tool '{call.name}' does not exist." if call.unknown else text
                    outcome = {"success": False, "error": {"message": message, "code": "failure"}}
                yield event("tool.execution_complete", toolCallId=call_id, **outcome)
    used = {"inputTokens": sum(map(tokens, turns)), "outputTokens": OUTPUT * len(turns)}
    metrics = {MODEL: {"requests": {"count": len(turns)}, "usage": used}}
    yield {"type": "session.shutdown", "data": {"modelMetrics": metrics}}


def kimi_result(call):
    """The output, and the harness's word on it."""
    if call.unknown:
        return "", f"Tool `{call.name}` not found"
    return call.result, f"Command failed with exit code: {code}." if (code := call.details.get("exitCode")) else ""


def kimi_code_records(story, session="s1"):
    yield {"type": "metadata", "protocol_version": "1.5", "created_at": 1_772_445_600_000}
    for n, id, now, _, step in timed(story, session):

        def event(kind, now=now, **fields):
            return {"type": "context.append_loop_event", "event": {"type": kind, **fields}, "time": now * 1000}

        if isinstance(step, User):
            text = [{"type": "text", "text": step.text}]
            yield {"type": "turn.prompt", "input": text, "origin": {"kind": "user"}, "time": now * 1000}
            yield {"type": "context.append_message", "message": {"role": "user", "content": text}}
        elif isinstance(step, Fail):
            yield {"type": "turn.ended", "reason": "failed", "error": {"code": "provider.error", "message": step.error}}
        elif isinstance(step, Turn):
            used = {"inputOther": tokens(n) - 1000, "inputCacheRead": 1000, "output": OUTPUT}
            yield event("step.begin")
            yield {"type": "usage.record", "usage": used, "usageScope": "turn", "time": now * 1000}
            yield event("content.part", part={"type": "text", "text": step.text})
            for call_id, call in with_ids(step, id):
                yield event("tool.call", toolCallId=call_id, name=call.name, args=call.arguments)
                result = {"output": "\n".join(filter(None, kimi_result(call))), "isError": failed(call)}
                yield event("tool.result", toolCallId=call_id, result=result)
            yield event("step.end", usage=used, model=MODEL, finishReason="tool_use" if step.calls else "end_turn")


def kimi_wire_records(story, session="s1"):
    """With each call's arguments in two pieces."""
    yield {"type": "metadata", "protocol_version": "1.10"}
    for n, id, now, _, step in timed(story, session):

        def event(kind, now=now, **payload):
            return {"timestamp": now, "message": {"type": kind, "payload": payload}}

        if isinstance(step, User):
            yield event("TurnBegin", user_input=step.text)
        elif isinstance(step, Turn):
            yield event("StepBegin", n=n)
            yield event("ContentPart", type="text", text=step.text)
            for call_id, call in with_ids(step, id):
                yield event(
                    "ToolCall", id=call_id, function={"name": call.name, "arguments": dumps(call.arguments)[:3]}
                )
                yield event("ToolCallPart", arguments_part=dumps(call.arguments)[3:])
                output, message = kimi_result(call)
                value = {"is_error": failed(call), "output": output, "message": message}
                yield event("ToolResult", tool_call_id=call_id, return_value=value)
            yield event("StatusUpdate", token_usage={"input_other": tokens(n), "output": OUTPUT})


def kimi_context_records(story, session="s1"):
    for n, id, _, _, step in timed(story, session):
        yield {"role": "_checkpoint", "id": n}
        if isinstance(step, User):
            yield {"role": "user", "content": step.text}
        elif isinstance(step, Turn):
            calls = [
                {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": dumps(call.arguments)}}
                for call_id, call in with_ids(step, id)
            ]
            yield {"role": "_usage", "token_count": tokens(n)}
            yield {"role": "assistant", "content": step.text, "tool_calls": calls}
            yield {"role": "_usage", "token_count": tokens(n) + OUTPUT}
            for call_id, call in with_ids(step, id):
                output, message = kimi_result(call)
                note = f"<system>ERROR: {message}</system>" if failed(call) else ""
                yield {"role": "tool", "tool_call_id": call_id, "content": note + output}


def cursor_records(story):
    for *_, step in timed(story, "s1"):
        if isinstance(step, User):
            text = f"<user_query>\n{step.text}\n</user_query>"
            yield {"role": "user", "message": {"content": [{"type": "text", "text": text}]}}
        elif isinstance(step, Fail):
            yield {"type": "turn_ended", "status": "error", "error": step.error}
        elif isinstance(step, Turn):
            calls = [{"type": "tool_use", "name": call.name, "input": call.arguments} for call in step.calls]
            content = [{"type": "text", "text": step.text or "[REDACTED]"}, *calls]
            yield {"role": "assistant", "message": {"content": content}}


def cursor_text(story):
    lines = []
    for *_, step in timed(story, "s1"):
        if isinstance(step, User):
            lines += ["user:", "<user_query>", step.text, "</user_query>", ""]
        elif isinstance(step, Turn):
            lines += ["assistant:", step.text]
            for call in step.calls:
                lines += [f"[Tool call] {call.name}", *(f"  {key}: {value}" for key, value in call.arguments.items())]
                lines += ["", f"[Tool result] {call.name}", ""]
    return "\n".join(lines) + "\n"


FORMATS = {
    "gemini-cli": one_file(gemini_records),
    "gemini-cli-object": lambda story: {"session.json": jsonl([gemini_object(story)])},
    "gemini-cli-stream": one_file(gemini_stream),
    "qwen-code": one_file(qwen_records),
    "copilot-cli": one_file(copilot_records),
    "copilot-cli-totals": one_file(lambda story: copilot_records(story, metered=False)),
    "kimi-code": lambda story: {"s1/agents/main/wire.jsonl": jsonl(kimi_code_records(story))},
    "kimi-cli": lambda story: {
        "s1/wire.jsonl": jsonl(kimi_wire_records(story)),
        "s1/context.jsonl": jsonl(kimi_context_records(story)),
    },
    "kimi-cli-context": lambda story: {"s1/context.jsonl": jsonl(kimi_context_records(story))},
}
WITHOUT_RESULTS = {
    "cursor": one_file(cursor_records),
    "cursor-text": lambda story: {"s1.txt": cursor_text(story).encode()},
}
