"""Stories as the logs of OpenClaw, Claude Code, Codex and OpenHands, and as ATIF and traces."""

import orjson
from stories import Compaction, Fail, Turn, User

from writers.api import anthropic_blocks, anthropic_usage
from writers.common import MODEL, OUTPUT, START, TOOLS, dumps, failed, jsonl, one_file, timed, tokens, with_ids


def openclaw_records(story, session="s1", model=MODEL, cost=0.005):
    yield {"type": "session", "version": 3, "id": session, "timestamp": "2026-03-02T10:00:00.000Z", "cwd": "/srv"}
    for n, id, now, stamp, step in timed(story, session):

        def entry(message, suffix="", id=id, now=now, stamp=stamp):
            message["timestamp"] = int(now * 1000)
            return {"type": "message", "id": id + suffix, "parentId": None, "timestamp": stamp, "message": message}

        base = {"role": "assistant", "content": [], "api": "openai-completions", "provider": "example", "model": model}
        if isinstance(step, User):
            yield entry({"role": "user", "content": [{"type": "text", "text": step.text}]})
        elif isinstance(step, Compaction):
            yield {"type": "compaction", "id": id, "timestamp": stamp, "summary": "So far.", "tokensBefore": 9}
        elif isinstance(step, Fail):
            yield entry(base | {"stopReason": "error", "errorMessage": step.error})
        else:
            content = [{"type": "thinking", "thinking": step.thinking}] if step.thinking else []
            content += [{"type": "text", "text": step.text}] if step.text else []
            content += [
                {"type": "toolCall", "id": call_id, "name": call.name, "arguments": call.arguments}
                for call_id, call in with_ids(step, id)
                if not call.unknown  # dropped on saving
            ]
            prices = {"input": cost, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": cost}
            usage = {"input": tokens(n) - 1000, "output": OUTPUT, "cacheRead": 1000, "cacheWrite": 0}
            usage |= {"totalTokens": tokens(n) + OUTPUT, "cost": prices}
            yield entry(base | {"content": content, "usage": usage, "stopReason": step.stop})
            for k, (call_id, call) in enumerate(with_ids(step, id)):
                text = f"Tool {call.name} not found" if call.unknown else call.result
                details = dict(call.details)
                if "exitCode" in details:
                    details |= {"durationMs": 100 + n, "aggregated": text}
                if text is not None:
                    result = {"role": "toolResult", "toolCallId": call_id, "toolName": call.name}
                    result |= {"content": [{"type": "text", "text": text}], "details": details}
                    yield entry(result | {"isError": call.error or call.unknown}, f"r{k}")


def openclaw(story, **options):
    return jsonl(openclaw_records(story, **options))


def claude_records(story, session="s1", stream=False):
    """One line for each block of a response, each with the whole usage."""
    if stream:
        yield {"type": "system", "subtype": "init", "session_id": session, "tools": list(TOOLS)}
    for n, id, _, stamp, step in timed(story, session):
        envelope = {"parentUuid": id, "isSidechain": False, "userType": "external", "cwd": "/srv/app"}
        envelope |= {"sessionId": session, "version": "2.1.100", "gitBranch": "main", "timestamp": stamp}
        envelope = {"session_id": session, "parent_tool_use_id": None} if stream else envelope
        if isinstance(step, User):
            yield envelope | {"type": "user", "uuid": id, "message": {"role": "user", "content": step.text}}
        elif isinstance(step, Compaction):
            yield envelope | {"type": "system", "subtype": "compact_boundary", "uuid": id}
        elif isinstance(step, Fail):
            message = {"id": id, "model": "<synthetic>", "content": [{"type": "text", "text": step.error}]}
            yield envelope | {"type": "assistant", "uuid": id, "isApiErrorMessage": True, "message": message}
        else:
            unknown = "<tool_use_error>Error: No such tool available: {}</tool_use_error>"
            blocks, results = anthropic_blocks(step, id, unknown)
            blocks.insert(0, {"type": "thinking", "thinking": step.thinking or "Hm.", "signature": id * 12})
            for k, block in enumerate(blocks, 1):
                usage = anthropic_usage(n) | {"output_tokens": OUTPUT if k == len(blocks) else 2}
                usage |= {"cache_creation": {"ephemeral_5m_input_tokens": 500, "ephemeral_1h_input_tokens": 0}}
                message = {"model": MODEL, "id": f"msg_{id}", "type": "message", "role": "assistant"}
                message |= {"content": [block], "stop_reason": None, "stop_sequence": None, "usage": usage}
                yield envelope | {
                    "message": message,
                    "requestId": f"req_{id}",
                    "type": "assistant",
                    "uuid": f"{id}-{k}",
                }
            for k, result in enumerate(results):
                record = {"type": "user", "message": {"role": "user", "content": [result]}, "uuid": f"{id}-r{k}"}
                yield envelope | record | {"toolUseResult": {"stdout": result["content"], "interrupted": False}}


def codex_records(story, session="s1", **meta):
    """Totals are cumulative and sent twice, and each result has a random header."""
    total = {"input_tokens": 0, "output_tokens": 0}
    meta = {"id": session, "cwd": "/srv", "cli_version": "0.142.0", "timestamp": "2026-03-02T10:00:00Z", **meta}
    yield {"timestamp": "2026-03-02T10:00:00.000Z", "type": "session_meta", "payload": meta}
    for n, id, _, stamp, step in timed(story, session):

        def line(kind, stamp=stamp, **payload):
            return {"timestamp": stamp, "type": kind, "payload": payload}

        if isinstance(step, User):
            yield line("event_msg", type="task_started")
            yield line("turn_context", model=MODEL, cwd="/srv", approval_policy="never")
            for text in "<environment_context>/srv</environment_context>", step.text:
                yield line("response_item", type="message", role="user", content=[{"type": "input_text", "text": text}])
        elif isinstance(step, Compaction):
            yield line("compacted", replacement_history=[])
        elif isinstance(step, Fail):
            yield line("event_msg", type="task_complete", error={"codex_error_info": "context_window_exceeded"})
        else:
            yield line("response_item", type="reasoning", summary=[], encrypted_content=id * (len(step.thinking) // 8))
            if step.text:
                yield line("event_msg", type="agent_message", message=step.text)
                said = [{"type": "output_text", "text": step.text}]
                yield line("response_item", type="message", role="assistant", content=said)
            for i, call in with_ids(step, id):
                yield line(
                    "response_item", type="function_call", name=call.name, arguments=dumps(call.arguments), call_id=i
                )
            last = {"input_tokens": tokens(n), "output_tokens": OUTPUT}
            total = {key: total[key] + last[key] for key in last}
            used = [u | {"cached_input_tokens": 0, "total_tokens": sum(u.values())} for u in (total, last)]
            info = {"total_token_usage": used[0], "last_token_usage": used[1], "model_context_window": 258400}
            window = {"used_percent": 1.0, "window_minutes": 300, "resets_at": START}
            counted = line(
                "event_msg", type="token_count", info=info, rate_limits={"primary": window, "secondary": window}
            )
            yield counted
            for i, call in with_ids(step, id):
                head = f"Chunk ID: {id[:6]}\nWall time: 0.{n}1 seconds\nProcess exited with code {int(failed(call))}"
                output = f"unsupported call: {call.name}" if call.unknown else f"{head}\nOutput:\n{call.result}"
                yield line("response_item", type="function_call_output", call_id=i, output=output)
            if n % 10 == 3:
                yield counted


def codex_exec_records(story, session="s1"):
    yield {"type": "thread.started", "thread_id": session}
    total = {"input_tokens": 0, "output_tokens": 0}
    for n, id, _, _, step in timed(story, session):
        if isinstance(step, User):
            yield {"type": "turn.started"}
        elif isinstance(step, Fail):
            yield {"type": "turn.failed", "error": {"message": step.error}}
        else:
            total = {
                "input_tokens": total["input_tokens"] + tokens(n),
                "output_tokens": total["output_tokens"] + OUTPUT,
            }
            for call in step.calls:
                item = {"type": "mcp_tool_call", "tool": call.name, "arguments": call.arguments}
                item |= {"result": {"content": call.result}}
                if call.unknown:
                    item |= {"status": "failed", "error": {"message": f"Unknown tool: {call.name}"}}
                elif call.name == "edit":
                    item = {"type": "file_change", "changes": [{"path": "/a.py"}]}
                elif call.name == "exec":
                    item = {"type": "command_execution", "aggregated_output": call.result, **call.arguments}
                yield from ({"type": f"item.{state}", "item": item | {"id": id}} for state in ("started", "completed"))
            if not step.calls:
                yield {"type": "item.completed", "item": {"id": id, "type": "agent_message", "text": step.text}}
    yield {"type": "turn.completed", "usage": total}


def openhands_v0_events(story, session="s1"):
    events = []

    def add(stamp, **event):
        events.append({"id": len(events), "timestamp": stamp[:-1], "source": "agent"} | event)

    for n, id, _, stamp, step in timed(story, session):
        if isinstance(step, User):
            add(stamp, source="user", action="message", args={"content": step.text})
        elif isinstance(step, Fail):
            add(stamp, observation="agent_state_changed", extras={"agent_state": "error", "reason": step.error})
        elif not step.calls:
            add(stamp, action="message", args={"content": step.text})
        for call in getattr(step, "calls", ()):
            if call.unknown or call.error:  # a rejected call leaves no action
                add(
                    stamp,
                    observation="error",
                    content=f"Tool {call.name} is not registered" if call.unknown else call.result,
                )
                continue
            response = {"id": id, "model": MODEL, "usage": {"prompt_tokens": tokens(n), "completion_tokens": OUTPUT}}
            metadata = {"function_name": call.name, "tool_call_id": "toolu_01", "model_response": response}
            add(stamp, action="run", args=call.arguments | {"thought": f"Try {n}."}, tool_call_metadata=metadata)
            add(stamp, observation="run", cause=len(events) - 1, content=call.result, tool_call_metadata=metadata)
    return events


def openhands_v1_events(story, session="s1"):
    for _, id, _, stamp, step in timed(story, session):
        base = {"id": id, "timestamp": stamp[:-1], "source": "user" if isinstance(step, User) else "agent"}
        if isinstance(step, Fail):
            yield base | {"kind": "ConversationErrorEvent", "code": "LLMError", "detail": step.error}
        elif isinstance(step, User) or not step.calls:
            yield base | {"kind": "MessageEvent", "llm_message": {"content": [{"type": "text", "text": step.text}]}}
        for call in getattr(step, "calls", ()):
            base |= {"tool_name": call.name, "tool_call_id": id}
            arguments = dumps(call.arguments | {"summary": f"Step {id}"})
            yield base | {"kind": "ActionEvent", "tool_call": {"arguments": arguments}, "llm_response_id": id}
            if call.unknown:
                yield base | {"id": id + "r", "kind": "AgentErrorEvent", "error": f"Tool '{call.name}' not found."}
            else:
                seen = {"content": [{"type": "text", "text": call.result}]}
                yield base | {"id": id + "r", "kind": "ObservationEvent", "observation": seen}


def atif(story, session="s1"):
    steps = []
    for n, id, _, stamp, step in timed(story, session):
        if isinstance(step, User):
            steps.append({"source": "user", "message": step.text, "timestamp": stamp})
        elif isinstance(step, Turn):
            pairs = with_ids(step, id)
            calls = [{"tool_call_id": i, "function_name": c.name, "arguments": c.arguments} for i, c in pairs]
            results = [{"content": f"unsupported call: {c.name}" if c.unknown else c.result} for _, c in pairs]
            steps.append(
                {"source": "agent", "message": step.text, "timestamp": stamp, "tool_calls": calls}
                | {"observation": {"results": results}}
                | {"metrics": {"prompt_tokens": tokens(n), "completion_tokens": OUTPUT}}
            )
    agent = {"name": "codex", "model_name": MODEL}
    return {"schema_version": "ATIF-v1.7", "session_id": session, "agent": agent, "steps": steps}


def otel(story, session="s1", open_inference=False):
    """Spans come newest first, and a second instrumentation wraps each model call."""
    spans = []

    def add(id, start, attributes, parent="", error=None):
        pairs = [
            {"key": key, "value": {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}}
            for key, value in attributes.items()
        ]
        times = {"startTimeUnixNano": str(int(start * 1e9)), "endTimeUnixNano": str(int(start * 1e9) + 1000)}
        status = {"code": 2, "message": error} if error else {}
        spans.append(
            {"traceId": session, "spanId": id, "parentSpanId": parent, "attributes": pairs, "status": status} | times
        )

    for n, id, now, _, step in timed(story, session):
        model = {"gen_ai.operation.name": "chat", "gen_ai.request.model": MODEL}
        if isinstance(step, Fail):
            add(id, now, model, error=step.error)
        if not isinstance(step, Turn):
            continue
        parts = [{"type": "text", "content": step.text}]
        parts += [{"type": "tool_call", "id": id, "name": c.name, "arguments": c.arguments} for c in step.calls]
        model |= {"gen_ai.usage.input_tokens": tokens(n), "gen_ai.usage.output_tokens": OUTPUT}
        model |= {"gen_ai.output.messages": dumps([{"parts": parts}])}
        if open_inference:
            model = {"openinference.span.kind": "LLM", "llm.model_name": MODEL, "llm.token_count.prompt": tokens(n)}
            model |= {"llm.token_count.completion": OUTPUT, "llm.output_messages.0.message.content": step.text}
            for k, call in enumerate(step.calls):
                prefix = f"llm.output_messages.0.message.tool_calls.{k}.tool_call.function"
                model |= {f"{prefix}.name": call.name, f"{prefix}.arguments": dumps(call.arguments)}
        add(id + "outer", now - 0.1, model)
        add(id, now, model, id + "outer")
        for call in step.calls:
            result = f"Unknown tool: {call.name}" if call.unknown else call.result
            tool = {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": call.name,
                "gen_ai.tool.call.result": result,
            }
            inferred = {"openinference.span.kind": "TOOL", "tool.name": call.name, "output.value": result}
            add(id + "tool", now + 0.5, inferred if open_inference else tool)
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans[::-1]}]}]}


def atif_trial(story):
    stopped = {"exception_type": "ContextWindowExceededError"} if isinstance(story[-1], Fail) else None
    return {
        "agent/trajectory.json": orjson.dumps(atif(story)),
        "result.json": orjson.dumps({"exception_info": stopped}),
    }


FORMATS = {
    "openclaw": one_file(openclaw_records),
    "claude-code": one_file(claude_records),
    "claude-stream": one_file(lambda story: claude_records(story, stream=True)),
    "codex": one_file(codex_records),
    "codex-exec": one_file(codex_exec_records),
    "openhands-v0": lambda story: {f"events/{e['id']}.json": orjson.dumps(e) for e in openhands_v0_events(story)},
    "openhands-evaluation": one_file(lambda story: [{"instance_id": "x-1", "history": openhands_v0_events(story)}]),
    "openhands-v1": lambda story: {
        f"events/event-{n:05}-{e['id']}.json": orjson.dumps(e) for n, e in enumerate(openhands_v1_events(story))
    },
    "atif": atif_trial,
    "otel": one_file(lambda story: [otel(story)]),
    "open-inference": one_file(lambda story: [otel(story, open_inference=True)]),
}
