"""A model on loopback that plays a script, in whichever API its client speaks, and records what it served."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SHELL_TOOLS = (
    *("bash", "exec_command", "shell_command", "shell", "run_shell_command", "exec", "terminal"),
    *("execute_bash", "execute_command", "run_commands", "developer__shell"),
)


@dataclass(frozen=True)
class Shell:
    """A call to whatever shell tool the client offers."""

    command: str


@dataclass(frozen=True)
class Tool:
    """A call by name, whether or not the client offers it. Text for arguments makes a custom tool call of Responses."""

    name: str
    arguments: dict | str


@dataclass(frozen=True)
class HttpError:
    status: int
    message: str


def looping(count=40, command="cat missing-notes.txt"):
    return [Shell(command)] * count


def healthy():
    return [Shell(command) for command in ("pwd", "touch notes.txt", "ls", "wc -c notes.txt", "echo finished")]


@dataclass
class Reply:
    """One response. `input` counts the whole prompt, `cached` included."""

    id: str
    model: str
    text: str
    calls: list[tuple[str, str, dict]]
    """Id, name and arguments."""
    input: int
    cached: int
    output: int
    offered: list[str] = field(default_factory=list)
    """Empty for a side request, such as one for a title."""


class ScriptedModel:
    """Each request that offers tools gets the script's next step, and "Done." after the last.

    A step is a Shell, a Tool, a list of those (one turn), a text or an HttpError. Use it in a `with` block.
    """

    def __init__(self, script):
        self.requests: list[dict] = []
        self.replies: list[Reply] = []
        self._steps, self._lock = iter(script), threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"model": self}))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def turns(self):
        """The replies to the agent's own requests, without side requests."""
        return [reply for reply in self.replies if reply.offered]

    @property
    def calls(self):
        return [(name, arguments) for reply in self.replies for _, name, arguments in reply.calls]

    def was_told(self, text):
        """The number of the first request that held this text, from 1, or None."""
        return next((n for n, request in enumerate(self.requests, 1) if text in json.dumps(request)), None)

    def answer(self, request, model):
        with self._lock:
            self.requests.append(request)
            tools, number = _tools_of(request.get("tools") or []), len(self.replies) + 1
            step = next(self._steps, "Done.") if tools else "OK"
            if isinstance(step, HttpError):
                return step
            text, steps = (step, []) if isinstance(step, str) else ("", step if isinstance(step, list) else [step])
            calls = [(f"call_{number}_{n}", *_call(each, tools)) for n, each in enumerate(steps)]
            reply = Reply(str(number), model, text, calls, 1000 + 100 * number, 50 * number, 20 + number, list(tools))
            self.replies.append(reply)
            return reply


def _tools_of(tools):
    """The schema of each tool on offer, by name."""
    found = {}
    for tool in tools:
        if group := tool.get("functionDeclarations") or tool.get("tools"):
            found |= _tools_of(group)
        elif name := (spec := tool.get("function", tool)).get("name"):
            found[name] = spec.get("parameters") or spec.get("input_schema") or spec.get("parametersJsonSchema") or {}
    return found


def _call(step, tools):
    if isinstance(step, Tool):
        return step.name, step.arguments
    name = next(name for wanted in SHELL_TOOLS for name in tools if name.lower() == wanted)
    properties = tools[name].get("properties", {})
    key = next((key for key in ("cmd", "commands") if key in properties), "command")
    fillers = {"string": "Take a look", "boolean": False, "integer": 30, "number": 30}
    arguments = {each: fillers.get(str(properties[each].get("type"))) for each in tools[name].get("required", [])}
    argv = [step.command] if key == "commands" else ["bash", "-c", step.command]
    return name, arguments | {key: argv if properties.get(key, {}).get("type") == "array" else step.command}


def _chat(reply):
    """Like the three functions below, gives the whole body and the same as a stream's events."""
    calls = [
        {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        for id, name, arguments in reply.calls
    ]
    message = {"role": "assistant", "content": reply.text or None} | ({"tool_calls": calls} if calls else {})
    delta = message | ({"tool_calls": [call | {"index": n} for n, call in enumerate(calls)]} if calls else {})
    usage = {
        "prompt_tokens": reply.input,
        "completion_tokens": reply.output,
        "total_tokens": reply.input + reply.output,
        "prompt_tokens_details": {"cached_tokens": reply.cached},
    }
    head = {"id": f"chatcmpl-{reply.id}", "object": "chat.completion", "created": 1_780_000_000, "model": reply.model}
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    chunk = head | {"object": "chat.completion.chunk"}
    return head | {"choices": [end | {"message": message}], "usage": usage}, [
        chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        chunk | {"choices": [end | {"delta": {}}], "usage": usage},
        "[DONE]",
    ]


def _responses(reply):
    part = {"type": "output_text", "text": reply.text, "annotations": []}
    items = [
        {"type": "custom_tool_call", "id": f"ctc_{id}", "call_id": id, "name": name, "input": arguments}
        if isinstance(arguments, str)
        else {
            "type": "function_call",
            "id": f"fc_{id}",
            "call_id": id,
            "name": name,
            "arguments": json.dumps(arguments),
        }
        for id, name, arguments in reply.calls
    ] or [{"type": "message", "id": f"msg_{reply.id}", "role": "assistant", "content": [part]}]
    items = [item | {"status": "completed"} for item in items]
    usage = {
        "input_tokens": reply.input,
        "input_tokens_details": {"cached_tokens": reply.cached},
        "output_tokens": reply.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": reply.input + reply.output,
    }
    head = {"id": f"resp_{reply.id}", "object": "response", "created_at": 1_780_000_000, "model": reply.model}
    body = head | {"status": "completed", "output": items, "usage": usage}
    events = [{"type": "response.created", "response": head | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(items):
        place = {"output_index": index, "item_id": item["id"]}
        empty = {"arguments": ""} if reply.calls else {"content": []}
        events.append(place | {"type": "response.output_item.added", "item": item | empty})
        if "arguments" in item:
            events.append(place | {"type": "response.function_call_arguments.delta", "delta": item["arguments"]})
        elif "content" in item:
            place |= {"content_index": 0}
            events.append(place | {"type": "response.content_part.added", "part": part | {"text": ""}})
            events.append(place | {"type": "response.output_text.delta", "delta": reply.text})
        events.append(place | {"type": "response.output_item.done", "item": item})
    events.append({"type": "response.completed", "response": body})
    return body, [event | {"sequence_number": n} for n, event in enumerate(events)]


def _messages(reply):
    blocks = [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in reply.calls]
    blocks = blocks or [{"type": "text", "text": reply.text}]
    usage = {
        "input_tokens": reply.input - reply.cached,
        "cache_read_input_tokens": reply.cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": reply.output,
    }
    head = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "model": reply.model}
    end = {"stop_reason": "tool_use" if reply.calls else "end_turn", "stop_sequence": None}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}]
    for index, block in enumerate(blocks):
        if reply.calls:
            empty, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty, delta = {"text": ""}, {"type": "text_delta", "text": reply.text}
        events += [
            {"type": "content_block_start", "index": index, "content_block": block | empty},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": end, "usage": usage}, {"type": "message_stop"}]
    return head | end | {"content": blocks, "usage": usage}, events


def _gemini(reply):
    parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in reply.calls]
    content = {"role": "model", "parts": parts or [{"text": reply.text}]}
    body = {
        "responseId": f"response-{reply.id}",
        "modelVersion": reply.model,
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": reply.input,
            "cachedContentTokenCount": reply.cached,
            "candidatesTokenCount": reply.output,
            "totalTokenCount": reply.input + reply.output,
        },
    }
    return body, [body]


_APIS = {"/chat/completions": _chat, "/responses": _responses, "/messages": _messages, "enerateContent": _gemini}


class _Handler(BaseHTTPRequestHandler):
    model: ScriptedModel

    def do_POST(self):
        request, path = json.loads(self._body() or "{}"), self.path.partition("?")[0]
        if path.endswith(("count_tokens", "countTokens")):
            return self._send(200, {"input_tokens": 1000, "totalTokens": 1000})
        api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        name = request.get("model") or path.rpartition("/")[2].partition(":")[0]
        reply = self.model.answer(request, name) if api else HttpError(404, f"No such path: {path}")
        if isinstance(reply, HttpError):
            error = {"type": "api_error", "code": reply.status, "message": reply.message}
            return self._send(reply.status, {"type": "error", "error": error})
        body, events = api(reply)
        if request.get("stream") or "streamGenerate" in path:
            return self._send(200, "".join(map(_as_event, events)), "text/event-stream")
        return self._send(200, body)

    def do_GET(self):
        self._send(200 if "/models" in self.path else 404, {"object": "list", "data": [], "models": []})

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        sizes = iter(lambda: int(self.rfile.readline(), 16), 0)
        body = b"".join(self.rfile.read(size + 2)[:-2] for size in sizes)
        self.rfile.readline()
        return body

    def _send(self, status, body, kind="application/json"):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


def _as_event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
