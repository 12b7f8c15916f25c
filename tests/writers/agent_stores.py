"""Stories as opencode, goose, Hermes Agent and Cline save them: in databases, or whole."""

import sqlite3
from contextlib import closing

from stories import Fail, Turn, User

from writers.common import MODEL, OUTPUT, START, dumps, failed, jsonl, timed, tokens, with_ids


def database(**tables):
    """Each table is a list of rows, whose keys name its columns."""
    with closing(sqlite3.connect(":memory:")) as connection:
        for table, rows in tables.items():
            columns = list(dict.fromkeys(key for row in rows for key in row))
            connection.execute(f"CREATE TABLE {table} ({', '.join(columns)})")
            cells = [[dumps(v) if isinstance(v, dict | list) else v for v in map(row.get, columns)] for row in rows]
            connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", cells)
        connection.commit()
        return connection.serialize()


def totals(story):
    turns = [n for n, *_, step in timed(story, "") if isinstance(step, Turn)]
    return sum(map(tokens, turns)), OUTPUT * len(turns)


def opencode_messages(story, session="ses_1"):
    for n, id, now, _, step in timed(story, session):
        info = {"id": f"msg_{n:04}{id}", "sessionID": session, "role": "assistant", "time": {"created": now * 1000}}
        parts = []
        if isinstance(step, User):
            info["role"], parts = "user", [{"type": "text", "text": step.text}]
        elif isinstance(step, Fail):
            info["error"] = {"name": "APIError", "data": {"message": step.error, "statusCode": 400}}
        elif isinstance(step, Turn):
            used = {
                "input": tokens(n) - 1000,
                "output": OUTPUT - 9,
                "reasoning": 9,
                "cache": {"read": 1000, "write": 0},
            }
            used["total"], reason = tokens(n) + OUTPUT, "tool-calls" if step.calls else "stop"
            info |= {"modelID": MODEL, "tokens": used, "finish": reason}
            parts = [{"type": "step-start"}, {"type": "text", "text": step.text}]
            parts += [_opencode_tool(call_id, call, now) for call_id, call in with_ids(step, id)]
            parts.append({"type": "step-finish", "reason": reason, "tokens": used})
        owner = {"sessionID": session, "messageID": info["id"]}
        yield {"info": info, "parts": [owner | {"id": f"prt_{n:04}{k:03}{id}"} | p for k, p in enumerate(parts)]}


def _opencode_tool(id, call, now):
    state = {"status": "completed", "input": call.arguments, "output": call.result, "time": {"end": now * 1000}}
    state["metadata"] = {"exit": call.details.get("exitCode")}
    if call.unknown:
        state["input"] = {"tool": call.name, "error": f"Model tried to call unavailable tool '{call.name}'."}
    elif call.error:
        state |= {"status": "error", "error": state.pop("output")}
    return {"type": "tool", "tool": "invalid" if call.unknown else call.name, "callID": id, "state": state}


def opencode_export(story, session="ses_1", title="Notes"):
    info = {"id": session, "title": title, "version": "1.18.0", "time": {"created": START * 1000}}
    return {"info": info, "messages": list(opencode_messages(story, session))}


def opencode_database(*exports):
    messages = [message for export in exports for message in export["messages"]]
    parts = [part for message in messages for part in message["parts"]]
    return database(
        session=[export["info"] for export in exports],
        message=[
            {"id": i["id"], "session_id": i["sessionID"], "time_created": i["time"]["created"], "data": i}
            | {"time_updated": i["time"]["created"]}
            for i in (message["info"] for message in messages)
        ],
        part=[
            {"id": p["id"], "message_id": p["messageID"], "session_id": p["sessionID"], "time_updated": n, "data": p}
            for n, p in enumerate(parts)
        ],
        event=[{"data": {"part": part}} for part in parts],
    )


def opencode_folder(story):
    export = opencode_export(story)
    files = {"storage/session/global/ses_1.json": export["info"]}
    for message in export["messages"]:
        files[f"storage/message/ses_1/{message['info']['id']}.json"] = message["info"]
        files |= {f"storage/part/{part['messageID']}/{part['id']}.json": part for part in message["parts"]}
    return files


def opencode_stream(story):
    for message in opencode_messages(story):
        info = message["info"]
        event = {"timestamp": info["time"]["created"], "sessionID": info["sessionID"]}
        if info["role"] == "assistant":
            yield from (event | {"type": part["type"], "part": part} for part in message["parts"])
        if "error" in info:
            yield event | {"type": "error", "error": info["error"]}


def opencode_second_database(story):
    rows = []
    for seq, message in enumerate(opencode_messages(story)):
        info, parts = message["info"], message["parts"]
        data = {key: info[key] for key in ("time", "finish", "tokens") if key in info}
        data["content"] = [_second_part(part) for part in parts if part["type"] in ("text", "tool")]
        if info["role"] == "user":
            data["text"] = data.pop("content")[0]["text"]
        elif "error" in info:
            data["error"] = {"type": "provider.error", "message": info["error"]["data"]["message"]}
        rows.append({"id": info["id"], "session_id": "ses_1", "type": info["role"], "seq": seq, "data": data})
    return database(session_v2=[{"id": "ses_1"}], session_message=rows)


def _second_part(part):
    if part["type"] == "text":
        return {"type": "text", "text": part["text"]}
    state = part["state"]
    state["content"] = [{"type": "text", "text": state.pop("output", "")}]
    return {"type": "tool", "id": part["callID"], "name": part["tool"], "time": state.pop("time"), "state": state}


def goose_messages(story, session="s1"):
    """With each text a word to a block."""
    for n, id, now, _, step in timed(story, session):
        message = {"role": "assistant", "created": now, "metadata": {"userVisible": True, "agentVisible": True}}
        if isinstance(step, User):
            yield message | {"role": "user", "content": [{"type": "text", "text": step.text}]}
        elif isinstance(step, Fail):
            text = f"Ran into this error: {step.error}.\n\nPlease retry if you think this is a transient error."
            yield message | {"content": [{"type": "text", "text": text}]}
        elif isinstance(step, Turn):
            content = [{"type": "text", "text": word + " "} for word in step.text.split()]
            for call_id, call in with_ids(step, id):
                value = {"name": call.name, "arguments": call.arguments}
                content.append(
                    {"type": "toolRequest", "id": call_id, "toolCall": {"status": "success", "value": value}}
                )
            usage = {"inputTokens": tokens(n), "outputTokens": OUTPUT}
            yield message | {"content": content, "metadata": message["metadata"] | {"usage": usage}}
            for call_id, call in with_ids(step, id):
                value = {"content": [{"type": "text", "text": call.result}], "isError": failed(call)}
                result = {"status": "success", "value": value}
                if call.unknown:
                    result = {"status": "error", "error": f"-32002: Tool '{call.name}' not found."}
                yield message | {
                    "role": "user",
                    "content": [{"type": "toolResponse", "id": call_id, "toolResult": result}],
                }


def goose_session(story):
    used = dict(zip(("accumulated_input_tokens", "accumulated_output_tokens"), totals(story), strict=True))
    return {"id": "20260302_1", "working_dir": "/srv", "message_count": len(story), "total_tokens": None, **used}


def goose_database(story):
    rows = [
        {"id": id, "session_id": "20260302_1", "role": message["role"], "created_timestamp": message["created"]}
        | {"content_json": message["content"], "metadata_json": message["metadata"]}
        for id, message in enumerate(goose_messages(story), 1)
    ]
    return database(sessions=[goose_session(story) | {"model_config_json": {"model_name": MODEL}}], messages=rows)


def hermes_messages(story, session="s1"):
    for _, id, now, _, step in timed(story, session):
        if isinstance(step, User):
            yield {"role": "user", "content": step.text, "timestamp": now}
        elif isinstance(step, Turn):
            calls = [
                {"id": call_id, "type": "function", "function": {"name": call.name, "arguments": dumps(call.arguments)}}
                for call_id, call in with_ids(step, id)
            ]
            yield {"role": "assistant", "content": step.text, "tool_calls": calls or None, "timestamp": now}
            for call_id, call in with_ids(step, id):
                text = f"Tool '{call.name}' does not exist. Available tools: terminal" if call.unknown else call.result
                if "exitCode" in call.details:
                    text = dumps({"output": text, "exit_code": call.details["exitCode"], "error": None})
                yield {"role": "tool", "content": text, "tool_call_id": call_id, "timestamp": now}


def hermes_export(story, session="s1", **more):
    prompt, output = totals(story)
    info = {"id": session, "source": "cli", "model": MODEL, "started_at": START, "end_reason": None}
    info |= {"tool_call_count": 0, "input_tokens": prompt - 1000, "cache_read_tokens": 1000, "output_tokens": output}
    return info | {"messages": list(hermes_messages(story, session))} | more


def hermes_database(*exports):
    rows = [{"session_id": export["id"]} | message for export in exports for message in export["messages"]]
    sessions = [{key: value for key, value in export.items() if key != "messages"} for export in exports]
    return database(sessions=sessions, messages=[{"id": id} | row for id, row in enumerate(rows, 1)])


def cline_task(story, native=False):
    """The extension's history and its panel's rows. The text after each request's own differs each time."""
    history, rows, sent = [], [], []
    for n, id, now, stamp, step in timed(story, "s1"):

        def row(kind, text, now=now):
            rows.append({"ts": now * 1000, "type": "say", "say": kind, "text": text})
            rows[-1]["conversationHistoryIndex"] = len(history) - 1

        if isinstance(step, User):
            row("task" if not n else "user_feedback", step.text)
            sent.append(f"<task>\n{step.text}\n</task>")
            continue
        sent += [f"# TODO LIST UPDATE REQUIRED\n{n}/20", f"<environment_details>\n{stamp}\n</environment_details>"]
        request = {"request": "\n\n".join(sent)}
        if isinstance(step, Fail):
            row("api_req_started", dumps(request | {"streamingFailedMessage": step.error}))
        else:
            row(
                "api_req_started",
                dumps(request | {"tokensIn": tokens(n) - 4000, "cacheReads": 4000, "tokensOut": OUTPUT}),
            )
        history.append({"role": "user", "content": [{"type": "text", "text": text} for text in sent]})
        sent = []
        if isinstance(step, Turn):
            row("text", step.text)
            blocks = [{"type": "text", "text": step.text}]
            for call_id, call in with_ids(step, id):
                row("tool", dumps({"tool": call.name} | call.arguments))
                fields = "".join(f"<{key}>{value}</{key}>\n" for key, value in call.arguments.items())
                written = {"type": "text", "text": f"<{call.name}>\n{fields}</{call.name}>"}
                use = {"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments}
                blocks.append(use if native else written)
                sent += [f"[{call.name} for 'it'] Result:", _cline_result(call)]
            history.append({"role": "assistant", "content": blocks})
    if sent:
        row("api_req_started", dumps({"request": "\n\n".join(sent)}))
        history.append({"role": "user", "content": [{"type": "text", "text": text} for text in sent]})
    return {"1772/api_conversation_history.json": history, "1772/ui_messages.json": rows}


def _cline_result(call):
    if call.unknown or call.error:
        error = f"Unknown tool: {call.name}" if call.unknown else call.result
        return f"The tool execution failed with the following error:\n<error>\n{error}\n</error>"
    if (code := call.details.get("exitCode")) is None:
        return call.result
    head = f"Command failed with exit code {code}." if code else "Command executed successfully (exit code 0)."
    return f"{head}\nOutput:\n{call.result}"


def cline_session(story):
    messages = []
    for n, id, now, _, step in timed(story, "s1"):
        message = {"id": id, "role": "assistant", "ts": now * 1000}
        if isinstance(step, User):
            messages.append(message | {"role": "user", "content": f'<user_input mode="act">{step.text}</user_input>'})
        elif isinstance(step, Fail):
            messages.append(
                message | {"content": step.error, "metadata": {"displayOnly": True, "displayRole": "error"}}
            )
        elif isinstance(step, Turn):
            content = [{"type": "text", "text": step.text}]
            content += [
                {"type": "tool_use", "id": i, "name": c.name, "input": c.arguments} for i, c in with_ids(step, id)
            ]
            messages.append(
                message | {"content": content, "metrics": {"inputTokens": tokens(n), "outputTokens": OUTPUT}}
            )
            for call_id, call in with_ids(step, id):
                result = {"type": "tool_result", "tool_use_id": call_id, "is_error": call.unknown}
                result["content"] = [{"query": "it", "result": call.result, "success": not failed(call)}]
                if call.unknown:
                    error = f"AI_NoSuchToolError: Model tried to call unavailable tool '{call.name}'."
                    result["content"] = dumps(
                        {"error": f"Tool call {call.name} was rejected before execution: {error}"}
                    )
                messages.append(message | {"role": "user", "content": [result]})
    return {
        "version": 1,
        "updated_at": "2026-03-02T11:00:00Z",
        "agent": "lead",
        "sessionId": "s1",
        "messages": messages,
    }


def whole(files):
    return {name: dumps(value).encode() for name, value in files.items()}


FORMATS = {
    "opencode": lambda story: {"opencode.db": opencode_database(opencode_export(story))},
    "opencode-2": lambda story: {"opencode.db": opencode_second_database(story)},
    "opencode-export": lambda story: whole({"export.json": opencode_export(story)}),
    "opencode-folder": lambda story: whole(opencode_folder(story)),
    "opencode-stream": lambda story: {"log.txt": jsonl(opencode_stream(story))},
    "goose": lambda story: {"sessions.db": goose_database(story)},
    "goose-export": lambda story: whole({"s.json": goose_session(story) | {"conversation": [*goose_messages(story)]}}),
    "goose-lines": lambda story: {"s1.jsonl": jsonl([goose_session(story), *goose_messages(story)])},
    "cline": lambda story: whole({"s1.messages.json": cline_session(story)}),
    "cline-xml": lambda story: whole(cline_task(story)),
    "cline-native": lambda story: whole(cline_task(story, native=True)),
    "cline-panel": lambda story: whole({"1772/ui_messages.json": cline_task(story)["1772/ui_messages.json"]}),
    "hermes": lambda story: {"state.db": hermes_database(hermes_export(story))},
    "hermes-export": lambda story: {"export.jsonl": jsonl([hermes_export(story)])},
}
