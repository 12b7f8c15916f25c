"""A scenario's history as a request to each of the two APIs."""

from collections.abc import Iterator, Sequence
from typing import Literal

from loopscan.model.payloads import Json
from loopscan.probe.scenarios import Message, Scenario

Api = Literal["chat", "responses"]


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
