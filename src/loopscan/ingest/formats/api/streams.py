"""Joins stream events into the response that each API would have returned whole."""

from typing import Any

from loopscan.ingest.formats.api import converse
from loopscan.ingest.formats.api.pieces import as_chunk
from loopscan.ingest.formats.gemini import generate_content
from loopscan.model.payloads import Json, count, dig, obj, objects, parsed, string

_ANTHROPIC_EVENTS = ("message_start", "message_delta", "message_stop", "content_block_", "ping")
_TERMINAL = ("response.completed", "response.incomplete", "response.failed")
_OPENS_PART = ("response.output_item.added", "content_block_start")
CUT = "cut_off"
"""The key that marks a joined response whose stream ended early."""


def is_event(value: Json) -> bool:
    kind = string(value.get("type"))
    if kind.startswith(("response.", *_ANTHROPIC_EVENTS)):
        return True
    choices = objects(value.get("choices"))
    if value.get("object") == "chat.completion.chunk" or (choices and "delta" in choices[0]):
        return True
    # Gemini streams small responses, of which the last says that it is.
    return converse.is_event(value) or generate_content.is_response(value) or as_chunk(value) is not None


class Stream:
    """One response. Text arrives in thousands of pieces, which are joined once at the end."""

    def __init__(self, at: int) -> None:
        self.at = at
        self.finished = False
        self._body: Json = {}
        self._parts: dict[Any, Json] = {}
        self._pieces: dict[tuple[Any, str], list[str]] = {}
        self._converse: list[Json] = []
        self._gemini: list[Json] = []

    def add(self, event: Json) -> None:
        kind = string(event.get("type"))
        if kind.startswith("response."):
            self._add_responses_event(kind, event)
        elif "choices" in event:
            self._add_chunk(event)
        elif kind == "error" or "error" in event:
            self._body["error"] = event.get("error") or event
        elif kind.startswith(_ANTHROPIC_EVENTS):
            self._add_anthropic_event(kind, event)
        elif converse.is_event(event):
            self._converse.append(event)
            self.finished |= "messageStop" in event
        elif generate_content.is_response(piece := generate_content.unwrapped(event)):
            self._gemini.append(piece)
            self.finished |= generate_content.is_finished(piece)
        elif chunk := as_chunk(event):
            self._add_chunk(chunk)

    def body(self) -> Json:
        if self._converse or self._gemini:
            body = converse.joined(self._converse) if self._converse else generate_content.joined(self._gemini)
            body |= self._body
        else:
            body = self._joined()
        return body if self.finished or not body or body.get("error") else body | {CUT: True}

    def _joined(self) -> Json:
        parts = self._parts
        for (index, field), pieces in self._pieces.items():
            if index in parts and (text := "".join(pieces)):
                parts[index][field] = parsed(text) if field == "input" else text
        body = self._body
        if body.get("object") == "response":
            return body if body.get("output") else body | {"output": list(parts.values())}
        if body.get("type") == "message":
            return body | {"content": objects(body.get("content")) + list(parts.values())}
        if "message" not in parts:
            return body
        calls = [{"id": part.get("id"), "function": part} for index, part in parts.items() if index != "message"]
        choice = {"message": parts["message"] | {"tool_calls": calls}, "finish_reason": body.get("finish_reason")}
        return body | {"choices": [choice]}

    def _append(self, index: Any, field: str, piece: Any) -> None:
        self._pieces.setdefault((index, field), []).append(string(piece))

    def _add_responses_event(self, kind: str, event: Json) -> None:
        self._body["object"] = "response"
        index = count(event.get("output_index"))
        if "response" in event:
            self._body |= {key: value for key, value in obj(event["response"]).items() if value is not None}
            self.finished = kind in _TERMINAL
        elif kind in ("response.output_item.added", "response.output_item.done"):
            self._parts[index] = dict(obj(event.get("item")))
            for field in "arguments", "input", "content":
                self._pieces.pop((index, field), None)
        elif kind.endswith(("_arguments.delta", "_input.delta", "output_text.delta")):
            field = "arguments" if "_arguments" in kind else "input" if "_input" in kind else "content"
            self._append(index, field, event.get("delta"))

    def _add_chunk(self, chunk: Json) -> None:
        self._body |= {key: chunk[key] for key in ("id", "model", "created", "usage", "error") if chunk.get(key)}
        self._parts.setdefault("message", {})
        # Some providers give no reason for finishing, and close with the usage.
        self.finished |= bool(chunk.get("usage")) and not dig(
            next(iter(objects(chunk["choices"])), {}), "delta", "tool_calls"
        )
        for choice in objects(chunk["choices"]):
            if choice.get("index"):
                continue
            delta = obj(choice.get("delta"))
            self._append("message", "content", delta.get("content"))
            self._append("message", "reasoning", delta.get("reasoning_content") or delta.get("reasoning"))
            legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
            for position, fragment in enumerate(objects(delta.get("tool_calls")) or legacy):
                index = count(fragment["index"]) if "index" in fragment else string(fragment.get("id")) or position
                spec = obj(fragment.get("function") or fragment.get("custom"))
                if isinstance(spec.get("arguments"), dict):  # a whole call
                    self._parts["whole", len(self._parts)] = spec | {"id": fragment.get("id")}
                    continue
                call = self._parts.setdefault(index, {})
                # Some providers repeat the id and name in every fragment.
                call.update(
                    (key, value) for key, value in (("id", fragment.get("id")), ("name", spec.get("name"))) if value
                )
                self._append(index, "arguments", spec.get("arguments") or spec.get("input"))
            if choice.get("finish_reason"):
                self._body["finish_reason"] = choice["finish_reason"]
                self.finished = True

    def _add_anthropic_event(self, kind: str, event: Json) -> None:
        self._body["type"] = "message"
        index, delta = count(event.get("index")), obj(event.get("delta"))
        if kind == "message_start":
            self._body |= obj(event.get("message"))
        elif kind == "message_stop":
            self.finished = True
        elif kind == "content_block_start":
            self._parts[index] = dict(obj(event.get("content_block")))
        elif kind == "content_block_delta":
            for source, field in ("text", "text"), ("thinking", "thinking"), ("partial_json", "input"):
                if source in delta:
                    self._append(index, field, delta[source])
        elif kind == "message_delta":
            self._body["stop_reason"], self.finished = delta.get("stop_reason"), True
            counted = {key: value for key, value in obj(event.get("usage")).items() if value}
            self._body["usage"] = obj(self._body.get("usage")) | counted


class Streams:
    """The events of many responses. Chat chunks carry their id, so only those can be told apart when interleaved."""

    def __init__(self) -> None:
        self.current: Stream | None = None
        self._by_id: dict[str, Stream] = {}

    def add(self, event: Json, at: int) -> Stream | None:
        """Returns the stream if this event began a new one."""
        stream, kind = self.current, event.get("type")
        if "choices" in event:
            id = string(event.get("id"))
            stream = self._by_id.get(id) if id else stream
            deltas = [obj(choice.get("delta")) for choice in objects(event["choices"]) if not choice.get("index")]
            restarts = any(d.get("tool_calls") or d.get("content") for d in deltas) or any(
                d.get("role") and not event.get("usage") for d in deltas
            )
            if stream and stream.finished and restarts and not dig(objects(event["choices"])[0], "finish_reason"):
                stream = None  # a provider that gives every response the same id
            if stream is None and self.current and not self.current.finished and not self._by_id:
                stream = self.current  # it began with a chunk that had no id
        elif (
            kind in ("response.created", "message_start", "message-start")
            or "messageStart" in event
            or (stream and stream.finished and (kind in _OPENS_PART or "done" in event or event.get("candidates")))
        ):
            stream = None
        began = stream is None
        self.current = stream = stream or Stream(at)
        if "choices" in event and string(event.get("id")):
            self._by_id[event["id"]] = stream
        stream.add(event)
        return stream if began else None


def joined(events: list[Json], closed: bool = False) -> Json:
    """The one response that all these events belong to. `closed` says that the server marked the stream's end."""
    stream = Stream(0)
    for event in events:
        stream.add(event)
    stream.finished |= closed
    return stream.body()
