"""A sample's events. Long texts in them are attachments, and a request's messages may be ranges of a shared pool."""

from collections import deque
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.inspect_ai.messages import read_message, read_usage
from loopscan.model.payloads import Json, count, dig, obj, objects, stamp_of, string

_ATTACHMENT = "attachment://"
_SCORING = ("scorer", "scorers", "scanner", "scanners")


class Events:
    def __init__(self, sample: Json) -> None:
        self._attachments = obj(sample.get("attachments"))
        self._pool = objects(dig(sample, "events_data", "messages") or sample.get("message_pool"))
        self._events = list(_of_solvers(objects(sample.get("events") or dig(sample, "transcript", "events")), ""))
        self._unclaimed: dict[str, deque[Json]] = {}
        """The requests and tool runs that no message has been matched to, by that message's key."""
        self._claimed: set[int] = set()
        replies = [*objects(sample.get("messages")), *(_reply(event) for _, event in self._events)]
        self._call_ids = {string(call.get("id")) for reply in replies for call in objects(reply.get("tool_calls"))}
        self.model = ""
        self.tools: list[Json] = []
        for _, event in self._events:
            is_request = event["event"] == "model"
            self.model = self.model or string(event.get("model"))
            key = self._key(_reply(event)) if is_request else f"result {event.get('id')}"
            self._unclaimed.setdefault(key, deque()).append(event)

    def claim(self, message: Json) -> Json | None:
        """The request or tool run from which the message came."""
        is_reply = message.get("role") == "assistant"
        events = self._unclaimed.get(self._key(message) if is_reply else f"result {message.get('tool_call_id')}")
        if not events:
            return None
        self._claimed.add(id(event := events.popleft()))
        self.tools = objects(event.get("tools")) or self.tools
        return event

    def other_conversations(self) -> list[list[Item]]:
        """Those of subagents, and whatever else the sample's own messages no longer hold."""
        conversations: dict[str, list[Item]] = {}
        waiting: dict[str, str] = {}
        for span, event in self._events:
            if id(event) not in self._claimed and self._is_not_understood(event):
                conversations.setdefault(span, []).append(Item("unread", "an event whose reply or call is missing"))
                continue
            if id(event) in self._claimed or (event["event"] == "model" and not _reply(event)):
                continue
            if event["event"] == "model":
                items = conversations.setdefault(span, [])
                for message in self._news(event):
                    if (
                        message.get("role") != "tool"
                        or waiting.pop(string(message.get("tool_call_id")), None) is not None
                    ):
                        items += read_message(self._resolved(message))
                said = with_details(read_message(self._resolved(_reply(event)) | {"role": "assistant"}), event)
                waiting.update((item.id, span) for item in said if item.kind == "call")
                items += said
            elif (caller := waiting.pop(string(event.get("id")), None)) is not None:
                result = {"role": "tool", "tool_call_id": event.get("id"), "content": event.get("result")}
                message = self._resolved(result | {"error": event.get("error")})
                conversations[caller] += with_details(read_message(message), event)
        return list(conversations.values())

    def _is_not_understood(self, event: Json) -> bool:
        """A request that was paid for has a reply, and a tool that ran was called in one."""
        if event["event"] == "tool":
            return string(event.get("id")) not in self._call_ids
        return not (_reply(event) or event.get("error")) and bool(dig(event, "output", "usage", "output_tokens"))

    def _news(self, request: Json) -> list[Json]:
        """What the request holds after the model's last reply."""
        refs = request.get("input_refs")
        ranges = [each for each in refs if isinstance(each, list) and len(each) == 2] if isinstance(refs, list) else []
        places = (
            place for start, end in ranges[::-1] for place in range(count(start), count(end))[: len(self._pool)][::-1]
        )
        pooled = (self._pool[place] for place in places if place < len(self._pool))
        backwards = pooled if ranges else reversed(objects(request.get("input")))
        return list(takewhile(lambda message: message.get("role") != "assistant", backwards))[::-1]

    def _key(self, reply: Json) -> str:
        """Not its id, which early releases lack and bridged agents renew."""
        calls = "".join(string(call.get("id")) for call in objects(reply.get("tool_calls")))
        content = self._resolved(reply.get("content")) if not calls else ""
        texts = (string(block.get("text")) for block in objects(content))
        return calls or "".join(texts) or string(content)

    def _resolved(self, value: Any) -> Any:
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return self._attachments.get(value.removeprefix(_ATTACHMENT), value)
        if isinstance(value, dict):
            return {key: self._resolved(each) for key, each in value.items()}
        return [self._resolved(each) for each in value] if isinstance(value, list) else value


def _of_solvers(events: list[Json], parent: str) -> Iterator[tuple[str, Json]]:
    """The requests and tool runs, each with its span. Early releases have steps and nest events instead."""
    scoring: set[str] = set()
    for event in events:
        kind, span = event.get("event"), string(event.get("span_id"))
        if kind == "step" and event.get("type") in _SCORING:
            return
        if kind == "span_begin" and (event.get("type") in _SCORING or string(event.get("parent_id")) in scoring):
            scoring.add(string(event.get("id")))
        elif span not in scoring:
            yield from _of_solvers(objects(event.get("events")), str(id(event)))
            if kind in ("model", "tool"):
                yield span or parent, event


def _choice(request: Json) -> Json:
    return next(iter(objects(dig(request, "output", "choices"))), {})


def _reply(request: Json) -> Json:
    return {} if request.get("error") else obj(_choice(request).get("message"))


def with_details(items: list[Item], event: Json) -> list[Item]:
    for item in items:
        item.time = stamp_of(event.get("completed") or event.get("timestamp"))
    if event["event"] == "model":
        said, reason, used = items[0], _choice(event).get("stop_reason"), obj(dig(event, "output", "usage"))
        said.model = string(dig(event, "output", "model") or event.get("model"))
        said.usage = read_usage(used) if used and event.get("cache") != "read" else None
        said.stop = "length" if reason in ("max_tokens", "length") else None
        if reason == "model_length":
            return [Item("failure", "context window exceeded", time=said.time)]
    return items
