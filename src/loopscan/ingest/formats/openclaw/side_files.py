"""What an OpenClaw transcript does not say: the tools on offer, the agent, the channel and the release."""

import re

from loopscan.ingest.context import Context
from loopscan.ingest.discover import File
from loopscan.ingest.document import Document
from loopscan.model.events import Offer, Session
from loopscan.model.payloads import Json, dig, head_of, obj, objects, parsed, string

_AGENT_FOLDER = re.compile(r"agents[/\\]([^/\\]+)[/\\](?:sessions|agent|session-sqlite-import-archive)[/\\]")
_RELEASE = re.compile(r"OpenClaw (20\d\d\.\d{1,2}\.\d{1,3})")
_RUN_DESCRIPTION = re.compile(rb'"type": ?"(?:trace\.metadata|context\.compiled)"')
# One index serves every transcript in its folder, and those are read one after another.
_last_index: dict[File, dict[str, Json]] = {}


def describe(session: Session, document: Document, context: Context) -> Offer | None:
    """Fill in the session's details, and return the tools of its latest run."""
    if "agents" in session.source and (folder := _AGENT_FOLDER.search(session.source)):
        session.agent = folder[1]
    hints = document.hints
    if not (hints or context.sides or context.members):
        return None
    if path := context.side_path(document, "sessions.json"):
        hints = _index(path, document, context).get(session.id, {}) | hints
    if path := context.side_path(document, ".trajectory.jsonl"):
        hints = hints | {"trajectory": _run_descriptions(context.side_data(path)[:])}

    key, tools = string(hints.get("key")), objects(dig(hints, "entry", "systemPromptReport", "tools", "entries"))
    for event in hints.get("trajectory", ()):
        key = key or string(event.get("sessionKey"))
        session.version = string(dig(event, "data", "harness", "version")) or session.version
        tools = objects(dig(event, "data", "tools")) or tools
    if key.startswith("agent:") and key.count(":") >= 2:
        _, session.agent, session.channel, *_ = key.split(":")
    return Offer(frozenset(string(tool.get("name")) for tool in tools), True, True) if tools else None


def printed_release(session: Session) -> str:
    """With no side file, the agent may still have asked its own status tool."""
    for call in session.calls:
        if call.name == "session_status" and (found := _RELEASE.search(head_of(call.result, 120))):
            return found[1]
    return ""


def _index(path: str, document: Document, context: Context) -> dict[str, Json]:
    file = context.sides.get(path) or File(path, 0, str(id(context.members[path])))
    if (index := _last_index.get(file)) is None:
        entries = context.side_object(document, "sessions.json").items()
        index = {string(dig(entry, "sessionId")): {"key": key, "entry": entry} for key, entry in entries}
        _last_index.clear()
        _last_index[file] = index
    return index


def _run_descriptions(data: bytes) -> list[Json]:
    """The other trajectory events repeat the transcript, and are by far the larger part."""
    lines = (line for line in data.split(b"\n") if _RUN_DESCRIPTION.search(line, 0, 1000))
    return [obj(parsed(line.decode(errors="replace"))) for line in lines]
