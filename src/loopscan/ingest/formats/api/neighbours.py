"""What lies beside a record's conversation: its continuation, a copy of it, or another agent's."""

from collections.abc import Iterator
from typing import Any

from loopscan.ingest.formats.api.bodies import messages_of, read_message
from loopscan.ingest.formats.api.envelope import Envelope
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


def other_conversations(request: Json, beside: list[Envelope]) -> Iterator[Envelope]:
    """Those that have calls of their own. A copy shares the prompt or a call."""
    own = _items(messages_of(request)) if beside else []
    is_only_prompt, prompts, made = not any(item.kind in FROM_MODEL for item in own), ("", _prompt(own)), _calls(own)
    for envelope in beside:
        other = _items(messages_of(envelope.request))
        if (calls := _calls(other)) and (is_only_prompt or (_prompt(other) not in prompts and made.isdisjoint(calls))):
            yield envelope


def _calls(items: list[Item]) -> set[tuple[str, str, bytes]]:
    return {(item.id, item.name, bytes(item.arguments)) for item in items if item.kind == "call"}


def _items(messages: list[Any]) -> list[Item]:
    return [item for message in messages for item in read_message(message)[0]]


def _prompt(items: list[Item]) -> object:
    return next((item.content for item in items if item.kind == "user"), "")
