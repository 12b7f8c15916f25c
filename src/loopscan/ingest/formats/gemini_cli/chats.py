"""Gemini CLI's chats, as one object or as lines, and its `--output-format stream-json`.

A message is appended again whenever it changes, and holds its calls with their results. Newer versions repeat each
result in a user message. Older ones add the calls of responses with no text to the message before.
"""

from loopscan.ingest.format import Format
from loopscan.ingest.formats.gemini.parts import parts_of, read_call, read_response, read_usage
from loopscan.ingest.formats.gemini.shell_output import read_output
from loopscan.ingest.formats.gemini_cli.harness import HARNESS
from loopscan.ingest.formats.outcome import Outcome
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.ingest.locations import folder
from loopscan.model.events import Call, Turn, Usage
from loopscan.model.payloads import Json, Stamp, count, dig, epoch, flatten, obj, objects, stamp_of, string

_TOKEN_NAMES = {
    "input": "promptTokenCount",
    "output": "candidatesTokenCount",
    "cached": "cachedContentTokenCount",
    "thoughts": "thoughtsTokenCount",
    "tool": "toolUsePromptTokenCount",
    "total": "totalTokenCount",
}
_MESSAGE_KEYS = frozenset(
    {"id", "timestamp", "type", "model", "content", "displayContent", "thoughts", "tokens", "toolCalls"}
)
_NOT_PROMPTS = ("<session_context>", "<hook_context>", "This is the Gemini CLI. We are setting up")
_BATCH_SECONDS = 0.003
"""The calls of one response are stamped together."""


def _begins(record: Json) -> bool:
    is_chat = "sessionId" in record and ("projectHash" in record or ("startTime" in record and "kind" in record))
    return is_chat or (record.get("type") == "init" and "session_id" in record and "model" in record)


def _recognises(record: Json) -> bool:
    messages = objects(record["messages"][:20]) if isinstance(record.get("messages"), list) else [record]
    is_update = len(record) == 1 and not obj(record.get("$set")).keys().isdisjoint(("lastUpdated", "messages"))
    return (
        is_update or _begins(record) or any(message.get("type") == "gemini" and "id" in message for message in messages)
    )


class _Reader(TranscriptReader):
    format = "gemini-cli"

    def begin(self) -> None:
        super().begin()
        self._chat: Transcript | None = None
        self._responses: dict[str, tuple[Turn, list[Call]]] = {}
        self._seen: set[str] = set()
        """The ids of other messages, and of calls."""

    def read(self, at: int, record: Json) -> None:
        if "sessionId" in record or record.get("type") == "init" or ("messages" in record and _recognises(record)):
            self.begin()
            id = string(record.get("sessionId") or record.get("session_id"))
            messages = self.numbered(at, record.get("messages"))
            self._chat = self.transcript(id, record.get("kind") == "subagent")
            self._chat.model = string(record.get("model"))
            self.document.noisy |= "session_id" in record
            self._read_all(at, record, messages)
        elif "$set" in record:
            update = obj(record["$set"])
            self._read_all(at, update, [(at, message) for message in objects(update.get("messages"))])
        elif "$patch" not in record and "$rewindTo" not in record:  # what they take back was still run and paid for
            self._message(at, record)

    def _read_all(self, at: int, chat: Json, messages: list[tuple[int, Json]]) -> None:
        for place, message in messages:
            self._message(place, message)
        if "messages" not in chat and len(chat) > 1:
            self.unknown(at, chat)

    def _message(self, at: int, message: Json) -> None:
        chat = self._chat = self._chat or self.transcript(string(message.get("id")))
        kind, id, time = message.get("type"), string(message.get("id")), stamp_of(message.get("timestamp"))
        if kind in ("gemini", "qwen"):
            if kind == "qwen":  # Qwen Code began as a fork, and kept this layout at first
                chat.session.format = "qwen-code"
            self._response(chat, at, time, id, message)
        elif not id:
            self._stream_event(chat, at, time, message)
        elif id not in self._seen:
            self._seen.add(id)
            parts = parts_of(message.get("content"))
            if kind == "user":
                self._user(chat, at, time, parts)
            elif kind in ("error", "info", "warning"):
                _notice(chat, at, time, _text(parts), kind == "error")
            else:
                self.unknown_block(at, message)

    def _user(self, chat: Transcript, at: int, time: Stamp, parts: list[Json]) -> None:
        results = _results(parts)
        for result in results:
            if chat.builder.is_waiting(id := string(result.get("id"))) or (id and id not in self._seen):
                chat.answer(at, time, id, _outcome([{"functionResponse": result}], False))
        text = _text(parts)
        if "<state_snapshot>" in text[:2000]:
            chat.builder.marker(at, time, "compaction")
        elif not results and not text.startswith(_NOT_PROMPTS):
            chat.prompt(at, time, text)
        if any("response" in obj(value) for part in parts for key, value in part.items() if key != "functionResponse"):
            self.document.unread(at, "a message holds a block of an unknown kind that looks like a result")

    def _response(self, chat: Transcript, at: int, time: Stamp, id: str, message: Json) -> None:
        parts, listed = parts_of(message.get("content")), objects(message.get("toolCalls"))
        inline = [obj(part["functionCall"]) for part in parts if "functionCall" in part and not listed]
        inline = [call for call in inline if string(call.get("id")) not in self._seen]
        if id not in self._responses or not id:
            if isinstance(message.get("content"), list) and not (inline or listed or message.get("model")):
                return  # put into the history by the CLI
            chat.end_turn()
            chat.model = string(message.get("model")) or chat.model
            self._responses[id] = chat.turn(at, time), []
        turn, calls = self._responses[id]
        turn.said = _text(parts) or turn.said
        turn.thinking = "\n".join(string(each.get("description")) for each in objects(message.get("thoughts")))
        if turn.usage is None and (tokens := obj(message.get("tokens"))):
            turn.usage = read_usage({name: tokens.get(key) for key, name in _TOKEN_NAMES.items()})
        for index, entry in enumerate(listed):
            if index == len(calls):
                calls.append(self._call(chat, at, _turn_of(chat, at, listed, calls) if calls else turn, entry))
            if calls[index].status == "unanswered" and entry.get("status") in ("success", "error", "cancelled", None):
                _answer(chat, at, calls[index].id, entry)
        for entry in inline:
            self._call(chat, at, turn, entry)
        turn.stop = "tools" if turn.calls else "end" if turn.said else None
        for key in message.keys() - _MESSAGE_KEYS:
            for block in objects(message[key]):
                self.unknown_block(at, block)

    def _call(self, chat: Transcript, at: int, turn: Turn, entry: Json) -> Call:
        item = read_call(entry)
        self._seen.add(item.id)
        return chat.builder.call(turn, at, item.name, item.id, item.arguments)

    def _stream_event(self, chat: Transcript, at: int, time: Stamp, event: Json) -> None:
        kind, id, error = event.get("type"), string(event.get("tool_id")), string(dig(event, "error", "message"))
        if kind == "user" or (kind == "message" and event.get("role") == "user"):
            chat.prompt(at, time, flatten(event.get("content")))
        elif kind == "message":
            chat.turn(at, time).say(string(event.get("content")))
        elif kind == "tool_use":
            call = {"id": id, "name": event.get("tool_name"), "args": event.get("parameters")}
            self._call(chat, at, chat.turn(at, time), call)
        elif kind == "tool_result":
            chat.answer(at, time, id, read_output(error or string(event.get("output")), event.get("status") == "error"))
        elif kind == "error":
            _notice(chat, at, time, string(event.get("message")), event.get("severity") == "error")
        elif kind == "result":
            used = [count(dig(event, "stats", name)) for name in ("input_tokens", "output_tokens", "cached")]
            chat.session.total = Usage(used[0], used[1], used[2]) if any(used) else None
            if error:
                _notice(chat, at, time, error, True)
        else:
            self.unknown_block(at, event)


def _text(parts: list[Json]) -> str:
    return "".join(string(part.get("text")) for part in parts if not part.get("thought"))


def _turn_of(chat: Transcript, at: int, listed: list[Json], calls: list[Call]) -> Turn:
    """The response that made the next of a message's calls."""
    before, time = (stamp_of(entry.get("timestamp")) for entry in listed[len(calls) - 1 : len(calls) + 1])
    if (epoch(time) or 0) - (epoch(before) or 0) < _BATCH_SECONDS:
        return calls[-1].turn
    chat.end_turn()
    return chat.turn(at, time)


def _answer(chat: Transcript, at: int, id: str, entry: Json) -> None:
    status, shown = entry.get("status"), string(entry.get("resultDisplay"))
    parts = parts_of(entry.get("result")) or [{"text": shown}]
    if status == "cancelled":
        outcome = Outcome(_outcome(parts, True).text, "skipped")
    elif status or entry.get("result"):
        # Some versions give each call of a batch the results of all.
        own = [part for part in parts if dig(part, "functionResponse", "id") == id]
        outcome = _outcome(own if own and len(parts) > 1 and len(_results(parts)) > 1 else parts, status == "error")
    else:
        return
    chat.builder.result(at, stamp_of(entry.get("timestamp")), id, "", *outcome)


def _results(parts: list[Json]) -> list[Json]:
    return [obj(part["functionResponse"]) for part in parts if "functionResponse" in part]


def _outcome(parts: list[Json], failed: bool) -> Outcome:
    """Beside the response may stand the content itself: the text of many files, or an image."""
    results = [read_response(result) for result in _results(parts)]
    media = [{"type": "image", "source": part} for part in parts if "inlineData" in part]
    texts = [*(flatten(result.content) for result in results), _text(parts), flatten(media or "")]
    return read_output("\n".join(filter(None, texts)), failed or any(each.status == "error" for each in results))


def _notice(chat: Transcript, at: int, time: Stamp, text: str, is_error: bool) -> None:
    if HARNESS.says("guard-stop").within(text):
        chat.builder.marker(at, time, "guard-stop", text)
    elif text.startswith("Request cancelled"):
        chat.builder.marker(at, time, "abort", text)
    elif text.startswith(("The session has reached the maximum", "Sending this message (", "Maximum session turns")):
        chat.builder.marker(at, time, "budget", text, HARNESS.budget_in(text))
    elif is_error and chat.session.runs:  # the others are about settings and slash commands
        chat.builder.marker(at, time, "error", text)


FORMAT = Format(
    id=_Reader.format,
    label="Gemini CLI",
    recognises=_recognises,
    begins=_begins,
    begins_mark=b'"projectHash"',
    reader=_Reader,
    appends=True,
    harness=HARNESS,
    locations=lambda: {folder("GEMINI_CLI_HOME", "") / ".gemini": ("tmp/*/chats",)},
)
