"""Reads a request or response body in whichever of the three dialects it is."""

from loopscan.ingest.formats.api import anthropic, chat, responses
from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.model.payloads import Json, objects, string

_ITEM_KEYS = frozenset({"role", "content", "status", "id", "phase"})


def read_history(request: Json) -> tuple[list[Item], list[int], str]:
    """A request's items, the index of the message that each came from, and the dialect as far as it shows."""
    history = request.get("messages", request.get("input"))
    dialect = "responses" if "input" in request else "anthropic" if "system" in request else "chat"
    if isinstance(history, str):
        return [Item("user", history)], [0], dialect
    items: list[Item] = []
    indexes: list[int] = []
    for index, message in enumerate(objects(history)):
        read, dialect = read_message(message, dialect)
        items += read
        indexes += [index] * len(read)
    return items, indexes, dialect


def read_message(message: Json, dialect: str = "chat") -> tuple[list[Item], str]:
    if string(message.get("type")) not in ("", "message") and "role" not in message:
        return responses.read_item(message), "responses"
    if anthropic.is_message(message) and not message.get("tool_calls"):
        return anthropic.read_message(message), "anthropic"
    # A Responses message need not begin a turn: reasoning or a call may stand before it.
    is_item = message.get("type") == "message" or (dialect == "responses" and message.keys() <= _ITEM_KEYS)
    if is_item and message.get("role") in ("user", "assistant") and "tool_calls" not in message:
        return responses.read_item(message), dialect
    return chat.read_message(message), dialect


def read_reply(response: Json) -> tuple[Reply | None, str]:
    if not response:
        return None, ""
    if "output" in response or response.get("object") == "response":
        return responses.read_reply(response), "responses"
    if "choices" in response:
        reply, dialect = chat.read_reply(response), "chat"
    elif response.get("type") == "message":
        reply, dialect = anthropic.read_reply(response), "anthropic"
    else:
        reply, dialect = Reply([]), ""
    if response.get("error"):
        reply.stop, reply.error = "error", responses.error_text(response["error"])
    return reply, dialect
