"""Cursor's agent transcripts, as JSON lines or as the text files of older versions.

They hold prompts, replies and calls. They have no results, ids, times, model or usage.
"""

import re
from pathlib import Path, PurePath

from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.api.anthropic import read_message
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, as_arguments, dig, flatten, objects, string, text_of

HARNESS = Harness(
    tools=frozenset(
        """Shell Read ReadFile Write StrReplace ApplyPatch Delete Grep Glob LS SemanticSearch ReadLints EditNotebook
    TodoWrite WebSearch WebFetch Task Await AwaitShell AskQuestion CallMcpTool SwitchMode CreatePlan""".split()  # noqa: SIM905
    ),
    effects={"Await": "wait", "AwaitShell": "wait", "rg": "read", "UpdateCurrentStep": "read"},
    remedies={"cap": "A preToolUse hook in .cursor/hooks.json can refuse a repeated call."},
)
_KNOWN_BLOCKS = ("text", "tool_use", "tool_result", "thinking", "image")


def _recognises(record: Json) -> bool:
    is_message = record.get("role") in ("user", "assistant") and "type" not in record
    is_message = is_message and dig(record, "message", "role") is None
    return (is_message and isinstance(dig(record, "message", "content"), list)) or (
        record.get("plain_text") == "<user_query>"
    )


class _Reader(TranscriptReader):
    format = "cursor"

    def begin(self) -> None:
        super().begin()
        path = PurePath(self.document.origin.source)
        is_subagent = path.parent.name == "subagents"
        self._chat = self.transcript(
            f"{path.parent.parent.name}/{path.stem}" if is_subagent else path.stem, is_subagent
        )
        self._text = _TextTranscript(self._chat)

    def read(self, at: int, record: Json) -> None:
        chat, content = self._chat, dig(record, "message", "content")
        if "plain_text" in record:
            self._text.read(at, string(record["plain_text"]))
        elif record.get("role") in ("user", "assistant") and content is not None:
            blocks = objects(content) or [{"type": "text", "text": string(content)}]
            for item in read_message({"role": record["role"], "content": [b for b in blocks if self._is_known(at, b)]}):
                if item.kind == "user":
                    chat.prompt(at, None, _query(text_of(item.content)))
                elif item.kind == "text":  # where the reasoning was, Cursor leaves this word
                    item.content = text_of(item.content).removesuffix("[REDACTED]").rstrip()
                    chat.write(item, at, None)
                else:
                    chat.write(item, at, None)
        elif record.get("type") != "turn_ended":
            self.unknown(at, record)
        elif record.get("status") == "aborted" or "User aborted" in (error := flatten(record.get("error"))):
            chat.builder.marker(at, None, "abort")
        elif error:
            chat.failure(at, None, error)

    def feed(self, document: Document) -> None:
        super().feed(document)
        self._text.flush()

    def _is_known(self, at: int, block: Json) -> bool:
        if not (is_known := block.get("type") in _KNOWN_BLOCKS):
            self.unknown_block(at, block)
        return is_known


def _query(text: str) -> str:
    """Without the time and the attachments that stand around it."""
    return text.partition("<user_query>")[2].partition("</user_query>")[0].strip() or text


class _TextTranscript:
    """`user:` and `assistant:` head the sections. A call's arguments are indented below it."""

    def __init__(self, chat: Transcript) -> None:
        self._chat, self._section, self._at = chat, "", 0
        self._lines: list[str] = []

    def read(self, at: int, line: str) -> None:
        chat = self._chat
        if line in ("user:", "assistant:", "A:") or line.startswith(("[Tool call] ", "[Tool result]", "[Thinking]")):
            self.flush()
            self._section, self._at, self._lines = line.partition("]")[0], at, []
            if self._section == "[Tool call":
                chat.call(at, None, line.partition("]")[2].strip(), str(at), as_arguments({}))
            elif self._section != "[Thinking":
                chat.end_turn()
        elif self._section == "user:":
            self._lines.append(line)
            if line == "</user_query>":
                chat.prompt(at, None, _query("\n".join(self._lines)))
        else:
            self._lines.append(line)

    def flush(self) -> None:
        """Writes the section as far as it goes."""
        text = "\n".join(self._lines)
        if self._section == "[Tool call":
            _, *fields = re.split(r"(?m)^  ([\w-]{1,60}): ?", text)
            arguments = dict(zip(fields[::2], map(str.strip, fields[1::2]), strict=True))
            self._chat.session.calls[-1].arguments = as_arguments(arguments)
        elif self._section in ("assistant:", "A:", "[Thinking") and text.strip():
            self._chat.turn(self._at, None).said = text.strip()


FORMAT = Format(
    id=_Reader.format,
    label="Cursor",
    recognises=_recognises,
    reader=_Reader,
    signs=("[Tool call] ",),
    appends=True,
    harness=HARNESS,
    locations=lambda: {Path.home() / ".cursor": ("projects/*/agent-transcripts",)},
)
