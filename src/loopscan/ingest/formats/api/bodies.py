"""Reads a message or a response in whichever API's dialect it is."""

from typing import Any

from loopscan.ingest.formats.api import anthropic, calls, chat, converse, responses
from loopscan.ingest.formats.api.framework_messages import AUTOGEN_SUMMARY, as_chat
from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.ingest.formats.api.literals import literal
from loopscan.ingest.formats.gemini import generate_content, parts
from loopscan.ingest.formats.vercel_ai import parts as ai_sdk
from loopscan.model.payloads import Json, objects, parsed

HISTORY_KEYS = "messages", "input", "contents"
_ITEM_KEYS = frozenset({"role", "content", "status", "id", "phase"})
_BLOCK_TYPES = ("text", "thinking", "redacted_thinking", "image", "tool_use", "tool_result")
_OPTIONS = (
    *("model", "tools", "functions", "tool_choice", "function_call", "prompt"),
    *("max_output_tokens", "max_completion_tokens", "max_tokens"),
)


def messages_of(request: Json) -> list[Any]:
    messages = next(filter(None, map(request.get, HISTORY_KEYS)), list[Any]())
    if isinstance(messages, str):
        return [{"role": "user", "content": messages}]
    return messages if isinstance(messages, list) else [messages]


def dialect_of(request: Json) -> str:
    """As far as the request's own keys show it."""
    if "messages" not in request:
        return "responses" if "input" in request else "gemini" if "contents" in request else "chat"
    return "converse" if "toolConfig" in request else "anthropic" if "system" in request else "chat"


def options_of(request: Json, response: Json) -> Json:
    """What the request allowed, in Chat Completions' terms. The Responses API also echoes that in its response."""
    bodies = [response, request]
    if "contents" in request:
        bodies.append(generate_content.as_chat_options(request))
    elif "toolConfig" in request or "modelId" in request or "inferenceConfig" in request:
        bodies.append(converse.as_chat_options(request))
    return {key: value for body in bodies for key in _OPTIONS if (value := body.get(key))}


def read_message(message: Any, dialect: str = "chat") -> tuple[list[Item], str]:
    """Its items, and the dialect as far as it shows by now."""
    # Tables keep each message as JSON text.
    if not isinstance(message, dict) and not isinstance(message := parsed(message), dict):
        return [Item("unread", "a message that is no JSON object")] if message else [], dialect
    kind, content = message.get("type"), message.get("content")
    if kind == AUTOGEN_SUMMARY:
        return [Item("delivery")], dialect
    if (respelled := as_chat(message)) is not None:
        return [item for each in respelled for item in chat.read_message(each)], dialect
    if kind == "additional_tools" or (kind and kind != "message" and not chat.role_of(message)):
        return responses.read_item(message), "responses"
    if type(content) is str and content[:2] == "[{" and message.get("role") != "tool" and (blocks := _blocks(content)):
        message, content = message | {"content": blocks}, blocks
    if isinstance(content, list) and not message.get("tool_calls"):
        if ai_sdk.is_model_message(message):
            return ai_sdk.read_model_message(message), dialect
        if anthropic.is_message(message):
            return anthropic.read_message(message), "anthropic"
        if message.get("role") in ("user", "assistant") and converse.has_blocks(objects(content)):
            return converse.read_message(message), "converse"
    elif "parts" in message and generate_content.is_message(message):
        return parts.read_content(message), "gemini"
    # A Responses message need not begin a turn: reasoning or a call may stand before it.
    is_item = kind == "message" or (dialect == "responses" and message.keys() <= _ITEM_KEYS)
    if is_item and message.get("role") in ("user", "assistant") and not calls.has_calls(message):
        return responses.read_item(message), dialect
    return chat.read_message(message), dialect


def _blocks(text: str) -> list[Json]:
    """A message's blocks that were stored as text, as in a column of a database."""
    blocks = objects(literal(text)) if "type" in text else []
    return blocks if all(block.get("type") in _BLOCK_TYPES for block in blocks) else []


def read_reply(response: Json) -> tuple[Reply | None, str]:
    if not response:
        return None, ""
    if "choices" in response:
        reply, dialect = chat.read_reply(response), "chat"
    elif converse.is_response(response):
        reply, dialect = converse.read_reply(response), "converse"
    elif "output" in response or response.get("object") == "response":
        return responses.read_reply(response), "responses"
    elif response.get("type") == "message":
        reply, dialect = anthropic.read_reply(response), "anthropic"
    elif generate_content.is_response(response):
        reply, dialect = generate_content.read_reply(response), "gemini"
    elif chat.is_lone_choice(response):
        reply, dialect = chat.read_reply(response), "chat"
    else:
        reply, dialect = Reply([]), ""
    if response.get("error"):
        reply.stop, reply.error = "error", responses.error_text(response["error"])
    return reply, dialect
