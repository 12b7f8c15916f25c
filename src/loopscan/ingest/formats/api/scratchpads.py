"""Frameworks that resend several steps as one text: in the model's own message, or in a growing prompt."""

from contextlib import suppress
from typing import Any

from loopscan.ingest.formats.api import chat
from loopscan.ingest.formats.api.calls import read_calls
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.literals import literal, pattern
from loopscan.ingest.formats.api.observations import is_observation
from loopscan.ingest.formats.api.text_actions import react
from loopscan.model.payloads import flatten, loads, obj, parsed, string

_DETAILS = '<details type="tool_calls"'
_OBSERVATION = r"(?s)\n(Observation(?: \d{1,3})?:.*?)(?=\n(?:Thought|Action|Final Answer)(?: \d{1,3})?:|\Z)"


def split_scratchpad(item: Item, following: list[Any]) -> list[Item]:
    """The message as the turns that it stands for. `following` holds the next message, if there is one."""
    text = item.content
    if not isinstance(text, str):
        return [item]
    if item.kind == "text" and text.endswith("}]") and chat.PRINTED_CALLS in text:
        item.content, _, printed = text.rpartition(chat.PRINTED_CALLS)
        return [item, *read_calls(literal(printed))]
    if item.kind == "text" and _DETAILS in text:
        return _from_details(item, text)
    if item.kind == "text" and "\nObservation" in text and not any(map(_is_answer, following)):
        return _steps(item, text) or [item]
    if item.kind == "user" and text.endswith(("\nThought:", "\nThought: ")):
        # Above the last question stand the instructions, which spell out a step too.
        question = text.rfind("\nQuestion:")
        start = text.find("\nThought:", question) if question >= 0 else -1
        if start > 0:
            return [Item("user", text[:start]), *_steps(item, text[start + 1 :].rstrip().removesuffix("Thought:"))]
    return [item]


def _from_details(whole: Item, text: str) -> list[Item]:
    """Open WebUI saves each call that it ran inside the reply, as an HTML element with the result."""
    from html import unescape

    before, *elements = text.split(_DETAILS)
    whole.content, items = before.strip(), [whole]
    for element in elements:
        inside, _, after = element.partition("</details>")
        tag, _, body = inside.partition(">")
        given = {name: unescape(value) for name, value in pattern(r' (\w{1,20})="([^"]*+)"').findall(tag)}
        items += read_calls({"name": given.get("name"), "arguments": parsed(_unquoted(given.get("arguments", "")))})
        if given.get("done") == "true":
            items.append(Item("result", _unquoted(given.get("result") or unescape(body.rpartition("</summary>")[2]))))
        if after.strip():
            items.append(Item("text", after.strip(), opens_turn=True))
    return items


def _unquoted(text: str) -> str:
    with suppress(ValueError):
        return string(loads(text)) or text
    return text


def _is_answer(message: Any) -> bool:
    """If an answer follows, the observation in the reply was the model's guess."""
    return chat.role_of(obj(message)) == "tool" or is_observation(flatten(obj(message).get("content")))


def _steps(whole: Item, text: str) -> list[Item]:
    pieces = pattern(_OBSERVATION).split(text)
    if len(pieces) < 2 or not react(pieces[0]):
        return []
    items = [
        Item("user" if index % 2 else "text", piece.strip(), opens_turn=not index % 2, time=whole.time)
        for index, piece in enumerate(pieces)
        if piece.strip()
    ]
    items[0].model, items[0].usage = whole.model, whole.usage
    return items
