"""What an OpenClaw transcript does not say: the tools on offer, the agent, the channel and the release."""

import re

from msgspec import Struct

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.model.events import Offer, Session
from loopscan.model.payloads import Json, Payload, dig, epoch, head_of, obj, objects, parsed, stamp_of, string

_AGENT_FOLDER = r"agents[/\\]([^/\\]+)[/\\](?:sessions|agent|session-sqlite-import-archive)[/\\]"
_RELEASE = r"OpenClaw (20\d\d\.\d{1,2}\.\d{1,3})"
RUN_DESCRIPTIONS = "trace.metadata", "context.compiled", "session.ended"
"""The trajectory events that are read. The others repeat the transcript, and are by far the larger part."""


class Description(Struct, frozen=True, gc=False):
    offer: Offer | None = None
    """The tools of the latest run."""
    time_limits: tuple[float, ...] = ()
    """When runs hit their time limit in the middle of a call, of which the transcript keeps only "Aborted"."""


NO_DESCRIPTION = Description()


def describe(session: Session, document: Document, context: Context) -> Description:
    """Also fills in the session's details."""
    if "agents" in session.source and (folder := re.search(_AGENT_FOLDER, session.source)):
        session.agent = folder[1]
    hints = document.hints
    if not (hints or context.sides or context.members):
        return NO_DESCRIPTION
    if path := context.side_path(document, "sessions.json"):
        hints = context.side_parsed(path, _index).get(session.id, {}) | hints
    if path := context.side_path(document, ".trajectory.jsonl"):
        hints = hints | {"trajectory": _run_descriptions(context.side_data(path)[:])}

    key, tools = string(hints.get("key")), objects(dig(hints, "entry", "systemPromptReport", "tools", "entries"))
    time_limits = []
    for event in hints.get("trajectory", ()):
        if dig(event, "data", "timedOutDuringToolExecution") and (time := epoch(stamp_of(event.get("ts")))):
            time_limits.append(time)
        key = key or string(event.get("sessionKey"))
        session.version = string(dig(event, "data", "harness", "version")) or session.version
        listed = dig(event, "data", "tools")
        if objects(listed) and objects(listed) == listed:  # a long list ends in "[Truncated]"
            tools = listed
    if key.startswith("agent:") and key.count(":") >= 2:
        _, session.agent, session.channel, *_ = key.split(":")
    offer = Offer(frozenset(string(tool.get("name")) for tool in tools), True, True) if tools else None
    return Description(offer, tuple(time_limits))


def printed_release(status: Payload) -> str:
    """With no side file, the agent may still have asked its own status tool."""
    return found[1] if (found := re.search(_RELEASE, head_of(status, 120))) else ""


def _index(data: bytes) -> dict[str, Json]:
    entries = obj(parsed(data.decode(errors="replace"))).items()
    return {string(dig(entry, "sessionId")): {"key": key, "entry": entry} for key, entry in entries}


def _run_descriptions(data: bytes) -> list[Json]:
    wanted = re.compile(rf'"type": ?"(?:{"|".join(RUN_DESCRIPTIONS)})"'.encode())
    lines = (line for line in data.split(b"\n") if wanted.search(line, 0, 1000))
    return [obj(parsed(line.decode(errors="replace"))) for line in lines]
