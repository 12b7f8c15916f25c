"""A scenario's history as a request to each of the two APIs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from loopscan.model.payloads import Json
from loopscan.probe.scenarios import Message, Scenario

Api = Literal["chat", "responses"]


@dataclass
class Dialect:
    """What one endpoint wants in a request and another refuses. It is guessed, and corrected by the endpoint."""

    cap: int
    cap_field: str
    needs_reasoning: bool

    @classmethod
    def guessed(cls, api: Api, model: str, cap: int) -> Dialect:
        is_strict = api == "chat" and any(family in model.lower() for family in ("kimi", "deepseek"))
        return cls(cap, "max_tokens" if api == "chat" else "max_output_tokens", is_strict)

    def applied(self, request: Json) -> Json:
        request = request | {self.cap_field: self.cap}
        if self.needs_reasoning and "messages" in request:
            # In thinking mode these models refuse a message of their own without it. Kimi takes " " but not "".
            request["messages"] = [
                each | {"reasoning_content": each.get("reasoning_content") or " "}
                if each["role"] == "assistant"
                else each
                for each in request["messages"]
            ]
        return request

    def learn_from(self, refusal: str) -> bool:
        """Whether the next request will differ."""
        if "max_completion_tokens" in refusal and self.cap_field == "max_tokens":
            self.cap_field = "max_completion_tokens"
        elif "reasoning_content" in refusal:
            self.needs_reasoning = not self.needs_reasoning
        else:
            return False
        return True


def first_request(api: Api, model: str, scenario: Scenario) -> Json:
    specs = [{"name": name} | spec for name, spec in scenario.tools.items()]
    forced = {"name": scenario.forced}
    if api == "chat":
        request: Json = {"messages": list(_history(api, scenario.history))}
        request["tools"] = [{"type": "function", "function": spec} for spec in specs]
        choice: Json = {"type": "function", "function": forced}
    else:
        request = {"input": list(_history(api, scenario.history)), "store": False}
        request["tools"] = [{"type": "function", "strict": False} | spec for spec in specs]
        choice = {"type": "function"} | forced
    return {"model": model} | request | ({"tool_choice": choice} if scenario.forced else {})


def result_item(api: Api, id: str, result: str) -> Json:
    if api == "chat":
        return {"role": "tool", "tool_call_id": id, "content": result}
    return {"type": "function_call_output", "call_id": id, "output": result}


def _history(api: Api, messages: Sequence[Message]) -> Iterator[Json]:
    for place, message in enumerate(messages):
        calls = {f"call{place:03}{n:02}": call for n, call in enumerate(message.calls)}
        specs = {id: {"name": call.name, "arguments": call.arguments} for id, call in calls.items()}
        if api == "chat" and calls:
            made = [{"id": id, "type": "function", "function": spec} for id, spec in specs.items()]
            yield {"role": "assistant", "content": message.text, "tool_calls": made}
        else:
            yield from [{"role": message.role, "content": message.text}] if message.text else ()
            yield from ({"type": "function_call", "call_id": id} | spec for id, spec in specs.items())
        yield from (result_item(api, id, call.result) for id, call in calls.items())
