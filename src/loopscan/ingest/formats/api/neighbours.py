"""What lies beside a record's conversation: its continuation, a copy of it, or another agent's."""

from typing import Any

from loopscan.ingest.formats.api.bodies import messages_of, read_message
from loopscan.ingest.formats.api.items import FROM_MODEL, Item
from loopscan.ingest.formats.api.wrappers import messages_in
from loopscan.model.payloads import Json, parsed

_OUTPUT_KEYS = ("output", "outputs", "completion", "response", "output_messages", "new_messages")


def with_output(request: Json) -> Json:
    """The messages that went in, followed by those that came out if they are saved apart."""
    for key in _OUTPUT_KEYS:
        if key in request and (output := messages_in(parsed(request[key]), request)):
            history, first = messages_of(request), _items(output[:1])
            if first and first[0].kind in FROM_MODEL and history[-len(output) :] != output:
                others = {name: value for name, value in request.items() if name != key}
                return others | {"messages" if "messages" in request else "input": history + output}
    return request


def is_another(request: Json, beside: Json) -> bool:
    """Whether a list beside a conversation has calls of its own. A copy shares the prompt or a call's id."""
    other = _items(messages_of(beside))
    if not (ids := {item.id for item in other if item.kind == "call"}):
        return False
    own = _items(messages_of(request))
    if not any(item.kind in FROM_MODEL for item in own):
        return True
    shares_a_call = any(item.kind == "call" and item.id in ids for item in own)
    return not shares_a_call and _prompt(other) not in ("", _prompt(own))


def _items(messages: list[Any]) -> list[Item]:
    return [item for message in messages for item in read_message(message)[0]]


def _prompt(items: list[Item]) -> object:
    return next((item.content for item in items if item.kind == "user"), "")
