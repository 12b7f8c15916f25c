"""OGX's server log, in its console, file and JSON layouts. It shows only what went wrong, and names no response."""

import re
from collections.abc import Iterator

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api.harness import HARNESS
from loopscan.model.events import Offer, Session, Turn
from loopscan.model.payloads import NOTHING, Json, string

_LOGGER = re.compile(r"\b(?:ogx|llama_stack)\.[\w.]{1,200}:\d")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?Z?")
_NAME = re.compile(r"unrecognized tool '([^']{1,200})'|Unsupported tool call: (\S{1,200})|\bname=(\S{1,200})")
_NOTHING_LISTED = Offer(complete=True, server_loop=True)


def recognises(record: Json) -> bool:
    if "plain_text" in record:
        text = string(record["plain_text"])[:600]
        return bool(_LOGGER.search(text)) or "Model called unrecognized tool" in text
    return "event" in record and string(record.get("logger")).startswith(("ogx", "llama_stack"))


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    for document in documents:
        document.noisy = True
        session = Session(document.origin.source, document.origin.source, "ogx-log")
        session.gaps = ["a server log shows only unknown tools and caps; add the response dump to see loops"]
        builder = SessionBuilder(session, document.origin)
        for at, message in _messages(document):
            _read_message(message, at, builder)
        yield session


def _messages(document: Document) -> Iterator[tuple[int, str]]:
    """The console wraps in mid-phrase, and indents what it wrapped."""
    start, parts = 0, [""]
    for at, record in document.objects():
        text = record.get("plain_text")
        if not isinstance(text, str):
            text = " ".join([string(record.get("event")), *(f"{key}={value}" for key, value in record.items())])
        if text.startswith("    "):
            parts.append(text.strip())
        elif text:
            yield start, " ".join(parts)
            start, parts = at, [text]
    yield start, " ".join(parts)


def _read_message(message: str, at: int, builder: SessionBuilder) -> None:
    if "tool" not in message and "inference" not in message:
        return
    time = found[0] if (found := _TIME.search(message)) else None
    named = _NAME.search(message)
    name = next(filter(None, named.groups())) if named else "(unnamed)"
    if "treating as a client-side" in message or "Unsupported tool call:" in message:
        builder.prompt(at, time, NOTHING)
        builder.call(builder.turn(Turn(builder.origin, at, time, offer=_NOTHING_LISTED)), at, name, "", NOTHING)
    elif "returning error to model" in message:
        runs = builder.session.runs
        if not runs or runs[-1].markers or runs[-1].calls[-1].status == "unanswered":  # that response is over
            builder.prompt(at, time, NOTHING)
        builder.rejected(at, time, name, f"Error: tool '{name}' is not available.")
    elif "keeps hallucinating tool names" in message:
        builder.marker(at, time, "budget", "the model keeps hallucinating tool names", "steps")
    elif "since iteration count" in message:
        builder.prompt(at, time, NOTHING)
        builder.marker(at, time, "budget", "the iteration count exceeds max_infer_iters", "steps")
    elif "since max_output_tokens reached" in message:
        builder.prompt(at, time, NOTHING)
        builder.marker(at, time, "budget", "the response reached max_output_tokens", "output-tokens")
    elif "tool call since reached the limit" in message:
        builder.marker(at, time, "budget", "a call was ignored at the max_tool_calls limit", "tool-calls")


FORMAT = Format(
    id="ogx-log",
    label="OGX server log",
    recognises=recognises,
    reader=at_once(read),
    harness=HARNESS,
    carries_any_harness=True,
    explains="responses",
)
