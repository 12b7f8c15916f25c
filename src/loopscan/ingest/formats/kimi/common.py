"""What Kimi Code kept of Kimi CLI: its messages, its results and its token counts."""

import re
from typing import Any

from loopscan.ingest.formats.api.chat import read_message
from loopscan.ingest.formats.outcome import Outcome, flagged
from loopscan.ingest.formats.transcripts import Transcript
from loopscan.model.events import Usage
from loopscan.model.payloads import Json, Stamp, count, flatten, obj, objects, string

_NOTHING_TO_ADD = ("Command executed successfully.", "Tool output is empty.")
_EXIT_CODE = r"Command failed with exit code: (-?[0-9]{1,9})\.?\s*$"


def read_usage(used: Json) -> Usage | None:
    used = {key.replace("_", "").lower(): count(value) for key, value in used.items()}
    read, written = used.get("inputcacheread", 0), used.get("inputcachecreation", 0)
    return Usage(used.get("inputother", 0) + read + written, used.get("output", 0), read, written) if used else None


def read_result(output: Any, message: str, failed: Any) -> Outcome:
    """`message` is the harness's word on the output. Either may end in a reminder not to repeat the call."""
    texts = [_without_reminder(flatten(output or "")), _without_reminder(message)]
    text = "\n".join(text for text in texts if text and text not in _NOTHING_TO_ADD)
    exited = re.search(_EXIT_CODE, text[-60:]) if failed else None
    return flagged(text[: -len(exited[0])].rstrip() if exited else text, failed, int(exited[1]) if exited else None)


def _without_reminder(text: str) -> str:
    above, found, _ = text.rpartition("<system-reminder>")
    return (above if found and text.rstrip().endswith("</system-reminder>") else text).rstrip()


def write_part(chat: Transcript, at: int, time: Stamp, part: Json) -> None:
    if part.get("type") == "think":
        chat.turn(at, time).thinking = string(part.get("think")) or " "
    else:
        chat.turn(at, time).say(string(part.get("text")))


def write_message(chat: Transcript, at: int, time: Stamp, message: Json) -> None:
    """One of the context, as the model is sent it."""
    content = message.get("content")
    parts = objects(content) or [{"type": "text", "text": string(content)}]
    if message.get("role") == "assistant":
        chat.end_turn()
        for part in parts:
            write_part(chat, at, time, part)
        for item in read_message(message | {"content": ""})[1:]:
            chat.write(item, at, time)
    elif message.get("role") == "tool":
        note, closed, output = flatten(parts).removeprefix("<system>").partition("</system>")
        failed = note.startswith("ERROR: ") or message.get("isError")
        note, output = (note.removeprefix("ERROR: "), output.lstrip("\n")) if closed else ("", note)
        id = string(message.get("tool_call_id") or message.get("toolCallId"))
        chat.answer(at, time, id, read_result(output, note, failed))
    elif message.get("role") == "user":
        text = flatten(parts)
        if text.startswith("<system>Previous context has been compacted"):
            chat.builder.marker(at, time, "compaction")
        elif not text.startswith("<system") and obj(message.get("origin")).get("kind", "user") == "user":
            chat.prompt(at, time, text)
