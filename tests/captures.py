"""Puts records into the containers that people have them in. The benchmarks use these too."""

import base64
import gzip
import io
import sqlite3
import tarfile
import zipfile
from compression import zstd

import orjson
import yaml
from writers import dumps

KEY_IN_HEADER = "header-only-credential-7731"


def response_events(response):
    yield {"type": "response.created", "response": response | {"output": [], "status": "in_progress", "usage": None}}
    for index, item in enumerate(response["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item | {"arguments": ""}}
        for piece in item.get("arguments", "")[:5], item.get("arguments", "")[5:]:
            yield {"type": "response.function_call_arguments.delta", "output_index": index, "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def chat_chunks(response):
    base, choice = {"object": "chat.completion.chunk", "id": response["id"]}, response["choices"][0]
    yield base | {"choices": [{"index": 0, "delta": {"role": "assistant", "content": choice["message"]["content"]}}]}
    for index, call in enumerate(choice["message"]["tool_calls"]):
        for piece in call["function"]["arguments"][:5], call["function"]["arguments"][5:]:
            fragment = {"index": index, "id": call["id"], "function": call["function"] | {"arguments": piece}}
            yield base | {"choices": [{"index": 0, "delta": {"tool_calls": [fragment]}}]}
    yield base | {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}
    yield base | {"choices": [], "usage": response["usage"]}


def anthropic_events(response):
    yield {"type": "message_start", "message": response | {"content": [], "stop_reason": None}}
    for index, block in enumerate(response["content"]):
        yield {"type": "content_block_start", "index": index, "content_block": block | {"input": {}}}
        yield {"type": "content_block_delta", "index": index, "delta": {"partial_json": dumps(block.get("input"))}}
    yield {"type": "message_delta", "delta": {"stop_reason": response["stop_reason"]}}


def sse(events):
    return "".join(f"event: {e.get('type', 'message')}\ndata: {dumps(e)}\n\n" for e in events) + "data: [DONE]\n\n"


def har(pairs):
    def entry(request, response):
        packed = base64.b64encode(gzip.compress(orjson.dumps(response), 1)).decode()
        sent = {"headers": [{"name": "X-Key", "value": KEY_IN_HEADER}], "postData": {"text": dumps(request)}}
        return {"request": sent, "response": {"content": {"encoding": "base64", "text": packed}}}

    entries = [entry({"event": "telemetry"}, {"ok": True}), *(entry(p["request"], p.get("response")) for p in pairs)]
    return orjson.dumps({"log": {"entries": entries}})


def cassette(pairs):
    interactions = [
        {
            "request": {"body": dumps(pair["request"]), "headers": {"x-key": [KEY_IN_HEADER]}},
            "response": {"body": {"string": gzip.compress(orjson.dumps(pair.get("response")), 1)}},
        }
        for pair in pairs
    ]
    text = yaml.dump({"interactions": interactions}, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper))
    return (text + "extra: !!python/object/apply:os.mkdir [made-by-a-tag]\n").encode()


def litellm(pairs):
    for pair in pairs:
        options = {key: value for key, value in pair["request"].items() if key != "messages"}
        logged = {"call_type": "completion", "messages": pair["request"]["messages"], "model_parameters": options}
        yield logged | {"response": pair.get("response"), "response_cost": 0.25}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def openclaw_store(path, sessions):
    """Returns the open connection, as a running gateway would hold it."""
    db = sqlite3.connect(path)
    db.executescript(f"""
        PRAGMA journal_mode = WAL;
        CREATE TABLE transcript_events (session_id, seq, event_json, event_zstd, PRIMARY KEY (session_id, seq));
        CREATE TABLE session_nodes (session_key, current_session_id, entry_json);
        CREATE TABLE session_transcript_archives (session_id, archive_name, archive_blob);
        CREATE TABLE session_transcript_cold_archives (session_id, archive_name, archive_blob);
        CREATE TABLE auth_profile_store (value);
        INSERT INTO auth_profile_store VALUES ('{KEY_IN_HEADER}');
    """)
    for id, records in sessions:
        rows = (
            (id, seq, text, None) if len(text) < 600 else (id, seq, None, zstd.compress(text.encode()))
            for seq, text in enumerate(map(dumps, records))
        )
        db.executemany("INSERT INTO transcript_events VALUES (?, ?, ?, ?)", rows)
    db.commit()
    return db
