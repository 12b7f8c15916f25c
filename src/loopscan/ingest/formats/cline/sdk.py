"""The `<id>.messages.json` of Cline 3 and its SDK: Anthropic's messages, with usage and errors among them."""

import re
from collections.abc import Callable
from typing import Any

from loopscan.ingest.formats.api.calls import arguments_of
from loopscan.ingest.formats.cline.history import blocks_of, text_in
from loopscan.ingest.formats.outcome import Outcome, flagged
from loopscan.ingest.formats.transcripts import Transcript, inclusive_usage
from loopscan.model.payloads import (
    Json,
    dig,
    flatten,
    obj,
    objects,
    parsed,
    stamp_of,
    string,
)

_KNOWN_BLOCKS = ("text", "thinking", "redacted_thinking", "image", "file")


def is_session(record: Json) -> bool:
    return record.keys() >= {"version", "updated_at", "messages"} and ("agent" in record or "sessionId" in record)


def write_message(chat: Transcript, at: int, message: Json, unknown: Callable[[int, Json], None]) -> None:
    time, text, metadata = stamp_of(message.get("ts")), text_in(message), obj(message.get("metadata"))
    blocks = blocks_of(message)
    if "content" not in message:
        unknown(at, message)
    elif string(metadata.get("kind")).startswith("compaction"):
        chat.builder.marker(at, time, "compaction")
    elif metadata.get("displayRole") == "error":
        chat.failure(at, time, text)
    elif message.get("role") == "assistant":
        chat.end_turn()
        chat.model = string(dig(message, "modelInfo", "id")) or chat.model
        turn = chat.turn(at, time)
        turn.said, turn.usage = text, inclusive_usage(obj(message.get("metrics")))
        turn.thinking = "".join(string(block.get("thinking")) for block in blocks)
    elif text and not metadata.get("displayOnly") and not text.startswith("Detected "):  # a warning of repeats
        chat.prompt(at, time, re.sub(r"^<user_input[^<>]{0,80}>", "", text).removesuffix("</user_input>"))
    for block in blocks:
        if block.get("type") == "tool_use":
            chat.call(at, time, string(block.get("name")), string(block.get("id")), arguments_of(block))
        elif block.get("type") == "tool_result":
            chat.answer(
                at, time, string(block.get("tool_use_id")), _outcome(block.get("content"), block.get("is_error"))
            )
        elif block.get("type") not in _KNOWN_BLOCKS:
            unknown(at, block)


def _outcome(content: Any, failed: Any) -> Outcome:
    """One call may run several commands or read several files, each with a result of its own."""
    value = parsed(content)
    entries = [entry for entry in objects(value) or [obj(value)] if "query" in entry and "success" in entry]
    if not entries:
        text = (string(dig(value, "error")) if failed else "") or flatten(content)
        return flagged(re.sub(r"^Tool call \S{1,120} was rejected before execution: ", "", text), failed)
    text = "\n".join(flatten(entry.get("result") or entry.get("error")) for entry in entries)
    exited = re.match(r"\[Command exited with code (-?[0-9]{1,9})\]\s*(?:\[stderr\]\n)?", text)
    failed = failed or not any(entry["success"] for entry in entries)
    return flagged(text[exited.end() :], True, int(exited[1])) if exited else flagged(text, failed)
