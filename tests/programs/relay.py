"""Serves the scripted model in ways that it does not speak itself: Bedrock's Converse, and calls written as text."""

import json
import struct
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from zlib import crc32

BASH = [{"name": "bash", "parameters": {"properties": {"command": {"type": "string"}}}}]


@contextmanager
def relay(model, respond):
    """Gives the address. `respond` takes the path and the model's reply, and returns the body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            body = respond(self.path, model.answer(request | {"tools": BASH}, "scripted"))
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def converse(path, reply):
    calls = [{"toolUseId": id, "name": name, "input": arguments} for id, name, arguments in reply.calls]
    usage = {"inputTokens": reply.input - reply.cached, "cacheReadInputTokens": reply.cached}
    usage |= {"outputTokens": reply.output, "totalTokens": reply.input + reply.output}
    message = {"role": "assistant", "content": [{"toolUse": call} for call in calls] or [{"text": reply.text}]}
    body = {"output": {"message": message}, "stopReason": "tool_use" if calls else "end_turn", "usage": usage}
    return b"".join(map(frame, converse_events(body))) if path.endswith("-stream") else json.dumps(body).encode()


def converse_events(body):
    yield {"messageStart": {"role": "assistant"}}
    for index, block in enumerate(body["output"]["message"]["content"]):
        place, deltas = {"contentBlockIndex": index}, [block]
        if call := block.get("toolUse"):
            start = {"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}}
            yield {"contentBlockStart": place | {"start": start}}
            text = json.dumps(call["input"])
            deltas = [{"toolUse": {"input": piece}} for piece in (text[:5], text[5:])]
        yield from ({"contentBlockDelta": place | {"delta": delta}} for delta in deltas)
        yield {"contentBlockStop": place}
    yield {"messageStop": {"stopReason": body["stopReason"]}}
    yield {"metadata": {"usage": body["usage"], "metrics": {"latencyMs": 1}}}


def frame(event):
    """One message of Amazon's event stream: two lengths, a checksum, the headers, the payload and another checksum."""
    [(kind, payload)] = event.items()
    fields = {":event-type": kind, ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(
        struct.pack(f">B{len(name)}sBH", len(name), name.encode(), 7, len(value)) + value.encode()
        for name, value in fields.items()
    )
    data = json.dumps(payload).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(data), len(headers))
    message = lengths + struct.pack(">I", crc32(lengths)) + headers + data
    return message + struct.pack(">I", crc32(message))


def fenced(language):
    def respond(path, reply):
        blocks = (f"THOUGHT: Next.\n\n```{language}\n{arguments['command']}\n```" for *_, arguments in reply.calls)
        choice = {"index": 0, "message": {"role": "assistant", "content": next(blocks, reply.text)}}
        usage = {"prompt_tokens": reply.input, "completion_tokens": reply.output}
        body = {"id": f"chatcmpl-{reply.id}", "object": "chat.completion", "created": 1_780_000_000, "usage": usage}
        return json.dumps(body | {"model": reply.model, "choices": [choice | {"finish_reason": "stop"}]}).encode()

    return respond
