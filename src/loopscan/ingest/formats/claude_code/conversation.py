"""What each Claude Code record means for the conversation of one agent.

One response is written as one line per content block, each with the whole usage, and results may come between them.
"""

import re

from msgspec import Raw

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.document import Document
from loopscan.ingest.formats.claude_code.harness import HARNESS
from loopscan.ingest.formats.claude_code.records import Block, Message, Record
from loopscan.ingest.formats.unknown import account_for_arguments, account_for_block
from loopscan.model.events import Offer, Run, Session, Status, Stop, Trigger, Turn, Usage
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import (
    NOTHING,
    Json,
    Stamp,
    amount,
    canonical,
    count,
    dig,
    flatten,
    obj,
    stored,
    string,
    text_of,
    value_of,
)

_STOPS: dict[str | None, Stop] = {
    "end_turn": "end",
    "stop_sequence": "end",
    "tool_use": "tools",
    "max_tokens": "length",
}
_TRIGGERS: dict[str, Trigger] = {
    "task-notification": "schedule",
    "auto-continuation": "continuation",
    "peer": "agent",
    "coordinator": "agent",
    "observer": "agent",
}
_RESULT_BUDGETS: dict[str, BudgetKind] = {"error_max_turns": "steps", "error_max_budget_usd": "quota"}
_HOOK_ENDINGS = "hook_stopped", "stop_hook_prevented"
_NO_REQUEST = "<local-command-", "<bash-"
_NOT_PROMPTS = *_NO_REQUEST, "<command-name>", "<command-message>"
_NOT_RESULTS = "text", "image", "document", "tool_reference"
_LAUNCHERS = frozenset({"Bash", "PowerShell", "Agent", "Task", "Monitor"})
_LAUNCHED = re.compile(
    rb'(?:\[\{"(?:type": ?"text", ?")?text": ?)?"(?:Async agent launched|Monitor started'
    rb"|Command (?:running in background|was manually backgrounded|did not complete within.{0,60}the background))"
)
_OUR_ATTACHMENTS = re.compile(rb'"(?:max_turns_reached|hook_stopped_continuation|queued_command)"')


class Conversation:
    __slots__ = ("_offer", "builder", "compactions", "total")

    def __init__(self, session: Session, document: Document) -> None:
        self.builder = SessionBuilder(session, document.origin)
        self._offer: Offer | None = None
        self.compactions: list[Usage] = []
        self.total: Usage | None = None
        """A stream's own figure, which includes its subagents."""

    def begin_turn(self, record: Record[str], message: Message[str], at: int) -> Turn:
        return self.builder.turn(Turn(self.builder.origin, at, record.timestamp, message.model, offer=self._offer))

    def response(self, turn: Turn, message: Message[str], at: int, document: Document) -> None:
        if message.stop_reason is not None:
            turn.stop = _STOPS.get(message.stop_reason)
        used = message.usage
        if used is not None and (turn.usage is None or used.output_tokens > turn.usage.output or used.iterations):
            turn.usage = used.usage()
        for block in _blocks(message):
            kind = block.type
            if kind == "tool_use":
                self.builder.call(turn, at, block.name, block.id, block.input)
                if not block.input:
                    account_for_arguments(self.builder)
            elif kind == "text":
                turn.say(block.text)
            elif kind == "thinking":
                turn.thinking = block.thinking
            elif kind == "server_tool_use" or kind == "mcp_tool_use":
                call = self.builder.call(turn, at, block.name, block.id, block.input)
                call.hosted, call.opaque = True, block.name == "advisor"  # its question is the whole conversation
            elif block.tool_use_id:
                self._result(block, at, turn.time)
            else:
                account_for_block(document, at, kind, bool(block.name or block.input))

    def failure(self, record: Record[str], message: Message[str], at: int) -> None:
        """A message that the harness made up, which matters only if it stands for an error."""
        if record.is_api_error_message or record.error:
            error = " ".join(text_of(block.text) for block in _blocks(message))
            if not HARNESS.budget_in(error):  # a used-up plan is tagged rate_limit too, so its words count
                labels = str(record.api_error_status or ""), text_of(record.error)
                error = " ".join([*(label for label in labels if label not in error and label != "unknown"), error])
            self.builder.turn(Turn(self.builder.origin, at, record.timestamp, stop="error", error=error))

    def user(self, record: Record[str], message: Message[str], at: int, document: Document) -> None:
        content = message.content or ""
        if not isinstance(content, str):
            answered = False
            for block in content:
                if block.tool_use_id:
                    answered = True
                    self._result(block, at, record.timestamp)
                elif block.type not in _NOT_RESULTS:
                    account_for_block(document, at, block.type, False)
            if answered:
                return
            content = "\n".join(text_of(block.text) for block in content)
        if not record.is_compact_summary:
            self._message(record, content, at)

    def _result(self, block: Block[str], at: int, time: Stamp) -> None:
        status: Status = "error" if block.is_error else "ok"
        call = self.builder.result(at, time, block.tool_use_id, "", block.content, status)
        if call and call.name in _LAUNCHERS and _LAUNCHED.match(block.content):
            call.status = "running"

    def _message(self, record: Record[str], text: str, at: int) -> None:
        builder, time, turn = self.builder, record.timestamp, self.builder.last_turn
        is_idle = not builder.session.runs or (turn is not None and not _awaits_results(turn))
        origin = obj(value_of(record.origin))
        if text.startswith("[Request interrupted"):
            builder.marker(at, time, "abort", text)
        elif text.startswith("Output token limit hit") and (record.is_meta or record.is_synthetic):
            builder.marker(at, time, "budget", text, "output-tokens")
        elif string(origin.get("kind")) in _TRIGGERS or text.startswith("<task-notification"):
            if is_idle:
                _attribute(builder.prompt(at, time, text), origin)
            else:
                builder.marker(at, time, "nudge", text)
        elif not (record.parent_call or record.is_meta or record.is_synthetic or text.startswith(_NOT_PROMPTS)):
            builder.prompt(at, time, text)
        elif is_idle and not text.startswith(
            _NO_REQUEST
        ):  # a hook's feedback or a slash command; in mid-run it is a skill's text
            run = builder.prompt(at, time, text)
            if HARNESS.says("continuing-prompt").opens(text):
                run.trigger = "continuation"

    def notice(self, record: Record[str], at: int) -> None:
        builder, time = self.builder, record.timestamp
        if record.attachment:
            if _may_matter(record.attachment):
                self._attachment(obj(value_of(record.attachment)), at, time)
        elif record.subtype in ("compact_boundary", "microcompact_boundary"):
            builder.marker(at, time, "compaction")
        elif record.subtype == "init":
            self._offer = Offer(frozenset(record.tools), False, True)
            builder.prompt(at, time, NOTHING)
        elif record.type == "result":
            self._ending(record, at)

    def _attachment(self, attachment: Json, at: int, time: Stamp) -> None:
        kind = attachment.get("type")
        if kind == "max_turns_reached":
            self.builder.marker(at, time, "budget", kind, "steps")
        elif kind == "hook_stopped_continuation":
            self.builder.marker(at, time, "hook-stop", string(attachment.get("message")))
        elif kind == "queued_command":
            self.builder.marker(at, time, "nudge", flatten(attachment.get("prompt")))

    def _ending(self, result: Record[str], at: int) -> None:
        builder, reason = self.builder, result.terminal_reason or ""
        if reason in _HOOK_ENDINGS:
            builder.marker(at, None, "hook-stop", reason)
        elif budget := _RESULT_BUDGETS.get(result.subtype) or (reason != "completed" and HARNESS.budget_in(reason)):
            builder.marker(at, None, "budget", result.errors or result.subtype, budget)
        elif reason.startswith("aborted"):
            builder.marker(at, None, "abort", reason)
        elif result.subtype.startswith("error"):
            builder.marker(at, None, "error", result.errors or result.subtype)
        # Streamed lines keep the output count from the start of each response; only this total has the real one.
        models = list(obj(value_of(result.model_usage)).values())
        fresh, output, read, written, hour = (
            sum(count(dig(model, f"{name}Tokens")) for model in models)
            for name in ("input", "output", "cacheReadInput", "cacheCreationInput", "cacheCreationEphemeral1hInput")
        )
        if output:
            self.total = Usage(fresh + read + written, output, read, written, amount(result.total_cost), hour)


def _blocks(message: Message[str]) -> list[Block[str]]:
    content = message.content or []
    return [Block("text", Raw(canonical(content)))] if isinstance(content, str) else content


def _awaits_results(turn: Turn) -> bool:
    """A turn that ended with an answer may still hold calls, which the provider ran."""
    return turn.calls > 0 and turn.stop != "end"


def _may_matter(attachment: Raw) -> bool:
    return _OUR_ATTACHMENTS.search(stored(attachment, slice(200))) is not None


def _attribute(run: Run, origin: Json) -> None:
    run.trigger = _TRIGGERS.get(string(origin.get("kind")), "schedule")
    run.sender = string(origin.get("fromSession") or origin.get("from"))
