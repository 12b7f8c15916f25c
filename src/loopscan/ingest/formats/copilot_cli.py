"""GitHub Copilot CLI's events, as it keeps them and as `--output-format json` prints them.

A subagent's events lie among its parent's. Each call is announced again when it starts. Newer versions record the
usage of each request ahead of its message; older ones only its output, with the totals when the session shuts down.
"""

import re
from pathlib import PurePath

from loopscan.ingest.format import Format
from loopscan.ingest.formats.api.usage import added
from loopscan.ingest.formats.outcome import Outcome, flagged
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader, inclusive_usage
from loopscan.ingest.locations import folder
from loopscan.model.events import Trigger, Usage
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, Stamp, as_arguments, count, dig, flatten, obj, objects, stamp_of, string

HARNESS = Harness(
    tools=frozenset(
        """bash read_bash write_bash stop_bash list_bash powershell read_powershell view create edit apply_patch grep rg
    glob task read_agent write_agent list_agents skill sql web_fetch report_intent update_todo ask_user store_memory
    task_complete str_replace_editor fetch_copilot_cli_documentation""".split()  # noqa: SIM905
    ),
    effects={
        **dict.fromkeys(("read_bash", "read_powershell", "read_agent", "list_bash", "list_agents"), "poll"),
        **dict.fromkeys(("report_intent", "update_todo", "skill", "rg"), "read"),
        "create": "change",
        "write_bash": "run",
        "write_powershell": "run",
    },
    final_tools=frozenset({"task_complete"}),
    texts={
        "not-run": (r"The user rejected this tool call",),
        "invalid-arguments": (r"^(?:Multiple validation errors|\"\w{1,60}\": (?:Required|Expected|Invalid))",),
        "context": (r"^context_limit:",),
        "quota": (r"^quota:",),
        "auth": (r"^auth(?:entic|oriz)ation:",),
    },
    remedies={
        "cap": "Bound unattended runs with --max-ai-credits and --max-autopilot-continues.",
        "context": "Run /compact earlier, or hand large reads to a subagent.",
        "unavailable": "Check --available-tools and --excluded-tools, and that /mcp lists the tool's server.",
        "auth": "Sign in again with /login, or check COPILOT_GITHUB_TOKEN.",
    },
)
_PROOFS = {"session.start": "sessionId", "assistant.message": "messageId", "user.message": "transformedContent"}
_BOOKKEEPING = (
    "session.",
    "hook.",
    "permission.",
    "subagent.",
    "skill.",
    "external_tool.",
    "system.",
    "assistant.turn",
)
_FOOTER = (
    r"<[^<>\n]{0,80}?(?:with exit code (-?[0-9]{1,9})|(still running|started in (?:detached )?background))[^<>\n]*>"
)


def _recognises(record: Json) -> bool:
    return _PROOFS.get(string(record.get("type"))) in obj(record.get("data"))


class _Reader(TranscriptReader):
    format = "copilot-cli"

    def begin(self) -> None:
        super().begin()
        path = PurePath(self.document.origin.source)
        self._id = path.parent.name if path.stem == "events" else path.stem
        self._subagents: dict[str, Transcript] = {}
        self._coming: dict[str, Usage] = {}
        """For each agent, the usage of the response that it is about to record."""
        self._run_by_user: set[str] = set()
        self._is_metered = False

    def read(self, at: int, record: Json) -> None:
        kind, data, time = string(record.get("type")), obj(record.get("data")), stamp_of(record.get("timestamp"))
        if kind == "session.start":
            self.begin()
            self._id = string(data.get("sessionId")) or self._id
            self.transcript(self._id).session.version = string(data.get("copilotVersion"))
        agent = string(record.get("agentId") or data.get("parentToolCallId"))
        chat, id = self.transcript(f"{self._id}/{agent}" if agent else self._id, bool(agent)), data.get("toolCallId")
        if agent:
            self._subagents[agent] = chat
        if kind == "assistant.message":
            self._message(chat, at, time, data)
        elif kind == "tool.execution_start":
            if not chat.builder.is_waiting(string(id)) and string(id) not in self._run_by_user:
                chat.call(at, time, string(data.get("toolName")), string(id), as_arguments(data.get("arguments")))
        elif kind == "tool.execution_complete":
            is_recorded = "result" in data or not data.get("success")  # VS Code's transcripts keep only the flag
            if is_recorded and string(id) not in self._run_by_user and not data.get("isUserRequested"):
                chat.answer(at, time, string(id), _outcome(data))
        elif kind == "tool.user_requested":
            self._run_by_user.add(string(id))
        elif kind == "session.usage_record":
            self._is_metered = True
            earlier = self._coming.get(chat.session.id, Usage())
            self._coming[chat.session.id] = added([earlier, _usage(obj(data.get("usage")))])
        elif kind == "session.shutdown":
            self._shut_down(chat, list(map(obj, obj(data.get("modelMetrics")).values())))
        elif not _notice(chat, at, time, kind, data) and not (kind.startswith(_BOOKKEEPING) or record.get("ephemeral")):
            self.unknown(at, record)

    def _message(self, chat: Transcript, at: int, time: Stamp, data: Json) -> None:
        if not data.get("chunkIndex"):
            chat.end_turn()
        chat.model = string(data.get("model")) or chat.model
        turn = chat.turn(at, time)
        turn.say(string(data.get("content")))
        turn.thinking = string(data.get("reasoningText")) or turn.thinking
        output = Usage(output=count(data["outputTokens"])) if "outputTokens" in data else None
        turn.usage = self._coming.pop(chat.session.id, None) or turn.usage or output
        for request in objects(data.get("toolRequests")):
            name, id = string(request.get("name")), string(request.get("toolCallId"))
            chat.call(at, time, name, id, as_arguments(request.get("arguments", {})))
        turn.stop = "tools" if turn.calls else "end"

    def _shut_down(self, chat: Transcript, models: list[Json]) -> None:
        """After a resume, some versions count on and others begin at zero. The number of requests tells which."""
        for each in (chat, *self._subagents.values()):
            each.charge_aside(self._coming.pop(each.session.id, None))
        if self._is_metered or not models:
            return
        requests = sum(count(dig(model, "requests", "count")) for model in models)
        responses = sum(len(each.session.turns) for each in (chat, *self._subagents.values()))
        earlier = [chat.session.total] if chat.session.total and requests < responses else []
        chat.session.total = added([*earlier, *(_usage(obj(model.get("usage"))) for model in models)])
        for subagent in self._subagents.values():
            subagent.session.total = Usage()  # the parent's total includes it


def _usage(used: Json) -> Usage:
    """Its `cost` is in premium requests, not in dollars."""
    return inclusive_usage(used | {"cost": None}) or Usage()


def _outcome(data: Json) -> Outcome:
    result, error = data.get("result"), data.get("error")
    text = flatten(dig(result, "content") or dig(error, "message") or string(result) or string(error))
    output, _, last = text.rpartition("\n")
    footer = re.fullmatch(_FOOTER, last) if last.startswith("<") else None
    if footer and footer[2]:
        return Outcome(output or last, "running")
    code = int(footer[1]) if footer else dig(data, "shellExecution", "exitCode")
    return flagged(output if footer else text, data.get("success") is False, code)


def _notice(chat: Transcript, at: int, time: Stamp, kind: str, data: Json) -> bool:
    """False for an event of another kind."""
    text, source = string(data.get("content")), string(data.get("source"))
    if kind == "user.message" and (data.get("delivery") == "steering" or source.startswith("skill")):
        if not source:
            chat.builder.marker(at, time, "nudge", text)
    elif kind == "user.message":
        trigger: Trigger = "agent" if source.startswith("agent") else "schedule" if "schedule" in source else "person"
        chat.prompt(at, time, text, "continuation" if data.get("isAutopilotContinuation") else trigger)
    elif kind == "system.notification" and chat.builder.last_turn and not chat.builder.last_turn.calls:
        chat.prompt(at, time, text, "schedule")
    elif kind in ("session.start", "session.resume", "session.model_change"):
        chat.model = string(data.get("newModel") or data.get("selectedModel")) or chat.model
    elif kind == "session.error":
        chat.failure(at, time, f"{string(data.get('errorType'))}: {string(data.get('message'))}")
    elif kind == "subagent.failed" and chat.session.agent:
        chat.builder.marker(at, time, "error", string(data.get("error")))
    elif kind == "abort":
        chat.builder.marker(at, time, "abort", string(data.get("reason")))
    elif kind in ("session.compaction_complete", "session.truncation") and data.get("success") is not False:
        chat.builder.marker(at, time, "compaction")
    else:
        return False
    return True


FORMAT = Format(
    id=_Reader.format,
    label="GitHub Copilot CLI",
    recognises=_recognises,
    begins=lambda record: record.get("type") == "session.start",
    begins_mark=b'"session.start"',
    reader=_Reader,
    appends=True,
    harness=HARNESS,
    locations=lambda: {folder("COPILOT_HOME", ".copilot"): ("session-state/*/events.jsonl", "session-state/*.jsonl")},
)
