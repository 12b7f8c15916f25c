"""The extension's `api_conversation_history.json`: Anthropic's messages, with calls as blocks or as XML in the text.

Even a call in a block may be answered by labelled text. Usage and errors come from the panel's rows, if they are there.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from itertools import accumulate

from loopscan.ingest.formats.api.calls import arguments_of
from loopscan.ingest.formats.api.text_actions import tool_tags
from loopscan.ingest.formats.api.usage import added
from loopscan.ingest.formats.cline.harness import HARNESS
from loopscan.ingest.formats.cline.requests import (
    read_result,
    split_request,
    words_of_person,
    write_lead,
    write_lone_result,
)
from loopscan.ingest.formats.cline.rows import METERED_ROWS, Panel, details_of, kind_of, usage_of, write_trouble
from loopscan.ingest.formats.transcripts import Transcript
from loopscan.model.events import Call, Usage
from loopscan.model.payloads import (
    Json,
    Stamp,
    amount,
    as_arguments,
    count,
    dig,
    epoch,
    flatten,
    objects,
    stamp_of,
    string,
)

_KNOWN_BLOCKS = ("text", "tool_use", "thinking", "redacted_thinking", "reasoning", "thoughtSignature", "image")
_NO_REPLY = "Failure: I did not provide a response."


def opens_history(record: Json) -> bool:
    text = text_in(record) if record.get("role") == "user" else ""
    return text.startswith(("<task>", "<user_message>", "[TASK RESUMPTION]")) and "<environment_details>" in text


def blocks_of(message: Json) -> list[Json]:
    return objects(message.get("content")) or [{"type": "text", "text": string(message.get("content"))}]


def text_in(message: Json) -> str:
    return "\n\n".join(string(block.get("text")) for block in blocks_of(message) if block.get("type") == "text")


def write_history(
    chat: Transcript, messages: list[tuple[int, Json]], rows: list[Json], unknown: Callable[[int, Json], None]
) -> None:
    placed, calls = deque(_placed(rows, [message for _, message in messages])), list[Call]()
    for index, (at, message) in enumerate(messages):
        time = stamp_of(message.get("ts"))
        if message.get("role") == "user":
            _write_user(chat, at, time, message, calls)
        elif message.get("role") != "assistant":
            unknown(at, message)
        elif message.get("isSummary"):
            chat.builder.marker(at, time, "compaction")
        else:
            request: Json = {}
            while placed and placed[0][0] < index:
                write_trouble(chat, at, row := placed.popleft()[1])
                request = row if kind_of(row) == "api_req_started" else request
            following = messages[index + 1][1] if index + 1 < len(messages) else {}
            usage = usage_of(details_of(request)) or _metrics(message)
            calls = _write_response(chat, at, time or stamp_of(request.get("ts")), message, following, usage)
            for block in blocks_of(message):
                if block.get("type") not in _KNOWN_BLOCKS:
                    unknown(at, block)
    _write_ending(chat, messages[-1][0], [row for _, row in placed], unknown)
    metered = [usage for row in rows if kind_of(row) in METERED_ROWS and (usage := usage_of(details_of(row)))]
    chat.session.total = added(metered) if metered else None


def _write_ending(chat: Transcript, at: int, rows: list[Json], unknown: Callable[[int, Json], None]) -> None:
    """The CLI can exit before the last response reaches the history. Then only the panel has it."""
    panel = None
    for row in rows:
        if panel:
            panel.read(at, row)
            continue
        write_trouble(chat, at, row)
        if kind_of(row) == "api_req_started" and (usage := usage_of(details_of(row))):
            chat.end_turn()
            chat.turn(at, stamp_of(row.get("ts"))).usage = usage
            panel = Panel(chat, unknown)


def _placed(rows: list[Json], messages: list[Json]) -> list[tuple[int, Json]]:
    """Each row with the index of the last message before it: as Cline notes it, or else by time, or by counting."""
    times = list(accumulate((epoch(stamp_of(message.get("ts"))) or 0 for message in messages), max))
    placed, answered = [], 0
    for row in rows:
        index = row.get("conversationHistoryIndex")
        if type(index) is not int:
            time = epoch(stamp_of(row.get("ts")))
            index = bisect_right(times, time) - 1 if time and times[-1] else 2 * answered
        placed.append((index, row))
        answered += kind_of(row) == "api_req_started" and usage_of(details_of(row)) is not None
    return placed


def _metrics(message: Json) -> Usage | None:
    tokens = [count(dig(message, "metrics", "tokens", name)) for name in ("prompt", "completion", "cached")]
    counts = {"tokensIn": tokens[0], "tokensOut": tokens[1], "cacheReads": tokens[2]}
    return usage_of(counts | {"cost": amount(dig(message, "metrics", "cost"))})


def _write_response(
    chat: Transcript, at: int, time: Stamp, message: Json, following: Json, usage: Usage | None
) -> list[Call]:
    chat.end_turn()
    chat.model = string(dig(message, "modelInfo", "modelId")) or chat.model
    turn, text, blocks = chat.turn(at, time), text_in(message), blocks_of(message)
    turn.thinking = "".join(string(block.get("thinking")) for block in blocks)
    asked = [
        (string(b.get("name")), string(b.get("id")), arguments_of(b)) for b in blocks if b.get("type") == "tool_use"
    ]
    if not asked and (actions := tool_tags(text)):
        # A tag that names no tool is only text to Cline.
        answered = {result.tool for result in split_request(text_in(following))[1]}
        actions = [action for action in actions if action.name in HARNESS.tools or action.name in answered]
        asked = [(action.name, f"{turn.step}.{n}", as_arguments(action.arguments)) for n, action in enumerate(actions)]
        text = text[: actions[0].start] if actions else text
    turn.said, turn.usage = "" if text == _NO_REPLY else text.strip(), usage
    turn.stop = "aborted" if text.endswith("[Response interrupted by user]") else None
    return [chat.call(at, time, name, id, arguments) for name, id, arguments in asked]


def _write_user(chat: Transcript, at: int, time: Stamp, message: Json, calls: list[Call]) -> None:
    texts = []
    for block in blocks_of(message):
        if block.get("type") == "tool_result":
            lead, labelled = split_request(flatten(block.get("content")))
            texts.append(text := labelled[0].text if labelled and not lead else lead)
            chat.answer(at, time, string(block.get("tool_use_id")), read_result(text, bool(block.get("is_error"))))
    lead, results = split_request(text_in(message))
    for result in results:
        waiting = [call for call in calls if call.status == "unanswered"]
        call = next((call for call in waiting if call.name == result.tool), waiting[0] if waiting else None)
        if call:
            chat.answer(at, time, call.id, read_result(result.text))
        elif not texts and not calls:  # Cline also runs a call whose tags were left open
            write_lone_result(chat, at, time, result)
    write_lead(chat, at, time, lead)
    for text in [*texts, *(result.text for result in results)]:
        # A file may hold such tags too.
        is_reply = bool(calls) and calls[-1].name in HARNESS.final_tools
        if (is_reply or text.startswith("The user")) and (words := words_of_person(text)) is not None:
            chat.prompt(at, time, words)
