"""One of opencode's messages with its parts, in the layouts of versions 1 and 2.

A tool part holds the call and its result. Tokens stand on the message and again on each `step-finish` part; older
versions put many steps in one message, which then has only the last step's.
"""

from collections.abc import Callable

from loopscan.ingest.formats.outcome import Outcome, flagged
from loopscan.ingest.formats.transcripts import Transcript
from loopscan.model.events import Stop, Turn, Usage
from loopscan.model.payloads import Json, Stamp, amount, as_arguments, count, dig, flatten, obj, stamp_of, string

_STOPS: dict[str, Stop] = {"stop": "end", "tool-calls": "tools", "length": "length"}
_BOOKKEEPING = frozenset({"snapshot", "patch", "file", "agent", "subtask"})
NOTICES = frozenset({"agent-switched", "model-switched", "location-switched", "system", "shell", "skill"})
"""Messages of version 2 that are no turn."""


def write_user(chat: Transcript, at: int, info: Json, parts: list[Json]) -> None:
    time = stamp_of(dig(info, "time", "created"))
    texts = [part for part in parts if part.get("type") == "text"]
    typed = [part for part in texts if not part.get("synthetic")]
    text = "\n".join(string(part.get("text")) for part in typed or texts or [info])
    if info.get("type") == "compaction" or any(part.get("type") == "compaction" for part in parts):
        chat.end_turn()
        chat.builder.marker(at, time, "compaction")
    elif info.get("type") == "synthetic" or (texts and not typed):
        chat.prompt(at, time, text, "continuation" if text.startswith("Continue if you") else "schedule")
    else:
        chat.prompt(at, time, text)


def write_response(chat: Transcript, at: int, info: Json, parts: list[Json], unknown: Callable[[Json], None]) -> None:
    time = stamp_of(dig(info, "time", "created"))
    if info.get("summary") is True and not info.get("error"):  # of the session so far, for a compaction
        chat.charge_aside(_usage(info))
        return
    chat.end_turn()
    chat.model = string(info.get("modelID") or dig(info, "model", "id")) or chat.model
    chat.session.provider = string(info.get("providerID") or dig(info, "model", "providerID")) or chat.session.provider
    turn: Turn | None = None
    is_finished = False
    for part in parts:
        kind = string(part.get("type"))
        if kind == "step-start" and turn:
            chat.end_turn()
            turn, time = None, None
        elif kind == "retry":
            chat.failure(at, stamp_of(dig(part, "time", "created")), _error_text(obj(part.get("error"))))
        elif kind in ("text", "reasoning", "step-finish") or (kind == "tool" and "input" in obj(part.get("state"))):
            turn = turn or chat.turn(at, time or _times(part)[0])
            is_finished |= kind == "step-finish"
            _write_part(chat, at, turn, kind, part)
        elif kind not in _BOOKKEEPING and kind != "step-start":
            unknown(part | {"type": "tool"} if "state" in part else part)
    if not is_finished and (turn or info.get("finish")):
        _finish(turn or chat.turn(at, time), info)
    if info.get("error"):
        write_error(chat, at, stamp_of(dig(info, "time", "completed")) or time, obj(info["error"]))


def write_error(chat: Transcript, at: int, time: Stamp, error: Json) -> None:
    text, last = _error_text(error), chat.builder.last_turn
    if "abort" in string(error.get("name") or error.get("type")).lower():
        chat.builder.marker(at, time, "abort", text)
    elif not (last and last.error == text):  # version 2 tells it again when the run ends
        chat.failure(at, time, text)


def _write_part(chat: Transcript, at: int, turn: Turn, kind: str, part: Json) -> None:
    if kind == "text":
        turn.say(string(part.get("text")))
    elif kind == "reasoning":
        turn.thinking = string(part.get("text")) or " "
    elif kind == "step-finish":
        _finish(turn, part)
    else:
        state, name, id = (
            obj(part.get("state")),
            part.get("tool") or part.get("name"),
            part.get("callID", part.get("id")),
        )
        arguments, outcome = state.get("input"), _outcome(state)
        if name == "invalid":  # stands in for a call that could not be made, and keeps only its name and the error
            name, outcome = dig(arguments, "tool") or name, Outcome(string(dig(arguments, "error")), "error")
            arguments = {}
        call = chat.builder.call(turn, at, string(name), string(id), as_arguments(arguments))
        if outcome:
            chat.builder.result(at, _times(part)[1], call.id, "", *outcome)


def _times(part: Json) -> tuple[Stamp, Stamp]:
    time = obj(part.get("time") or dig(part, "state", "time"))
    return stamp_of(time.get("start") or time.get("created")), stamp_of(time.get("end") or time.get("completed"))


def _outcome(state: Json) -> Outcome | None:
    if state.get("status") == "error":
        return Outcome(flatten(dig(state, "error", "message") or state.get("error")), "error")
    if state.get("status") in ("pending", "running", "streaming"):
        return None
    code = dig(state, "metadata", "exit") or dig(state, "structured", "exit")
    images = [{"type": "image", "url": dig(each, "url")} for each in state.get("attachments") or () if obj(each)]
    return flagged(flatten(state.get("output", state.get("content"))) + flatten(images or ""), False, code)


def _finish(turn: Turn, source: Json) -> None:
    turn.usage = _usage(source)
    turn.stop = _STOPS.get(string(source.get("reason") or source.get("finish")))


def _usage(source: Json) -> Usage | None:
    """Older versions count reasoning in the output as well. Those that do not, have a total or are version 2."""
    tokens = obj(source.get("tokens"))
    read, written = count(dig(tokens, "cache", "read")), count(dig(tokens, "cache", "write"))
    prompt, output = count(tokens.get("input")) + read + written, count(tokens.get("output"))
    if source.get("type") == "assistant" or count(tokens.get("total")) > prompt + output:
        output += count(tokens.get("reasoning"))
    return Usage(prompt, output, read, written, amount(source.get("cost"))) if prompt or output else None


def _error_text(error: Json) -> str:
    details = obj(error.get("data")) or error
    status = count(details.get("statusCode") or details.get("status"))
    message = f"{status or ''} {string(details.get('message'))}".strip()
    return f"{string(error.get('name') or error.get('type'))}: {message}"
