"""What each line of a rollout means for its thread.

Token totals are cumulative and often repeated, Codex itself writes as the user, and a fork or subagent may begin with
a replay of its parent.
"""

import re

from msgspec.structs import asdict

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.formats.api.items import ItemWriter
from loopscan.ingest.formats.api.responses import qualified, read_item
from loopscan.ingest.formats.codex.code_mode import SCRIPT_TOOL
from loopscan.ingest.formats.codex.lines import BOOKKEEPING, Body, TokenCount
from loopscan.ingest.formats.codex.results import outcome_of, status_of
from loopscan.ingest.formats.unknown import account_for_arguments
from loopscan.model.events import Trigger, Usage
from loopscan.model.payloads import (
    NOTHING,
    Payload,
    Stamp,
    as_arguments,
    dig,
    flatten,
    head_of,
    obj,
    objects,
    text_of,
    value_of,
)

History = frozenset[str | int]
"""The call ids and token totals of a thread, by which a replay of it is known where tasks have no ids."""

_UNDECODED = "arguments", "input"
_OUTPUTS = frozenset({"function_call_output", "custom_tool_call_output"})
_SCRIPT_TOOLS = SCRIPT_TOOL, "wait"
_OWN_NAMESPACES = None, "functions"
_SHORTEST_ARGUMENTS = 8
"""Anything shorter is one of the ways to write that there are none."""
_OPENING_TAG = re.compile(
    r'"?(?:\s|\\n){0,9}+(?:(?:<|\\u003[cC])(\w{1,40}(?: source=\\?"goal)?)|(# AGENTS\.md))'  # decoded or not
)
_CONTEXT = frozenset(
    {"environment_context", "user_instructions", "# AGENTS.md", "turn_aborted", "skill", "recommended_plugins"}
    | {"user_shell_command", "codex_internal_context"}
)
_TRIGGERS: dict[str, Trigger] = {
    "hook_prompt": "continuation",
    "goal_context": "continuation",
    'codex_internal_context source="goal': "continuation",
    "heartbeat": "schedule",
    "subagent_notification": "agent",
    "codex_delegation": "agent",
}
_Prompt = tuple[int, Stamp, Payload, Trigger, str]


class Thread:
    __slots__ = ("_exit_codes", "_inherited", "_prompt", "_totals", "builder", "writer")

    def __init__(self, builder: SessionBuilder, inherited: History) -> None:
        self.builder, self.writer = builder, ItemWriter(builder)
        self._inherited = inherited
        self._totals = [0]
        self._exit_codes: list[int] = []
        """Of the commands that ended since the last call was made."""
        self._prompt: _Prompt | None = None
        """What a task that has just started will be put down to, unless a person's message follows."""

    def history(self) -> History:
        return self._inherited.union(self._totals[1:], (call.id for call in self.builder.session.calls if call.id))

    def start_task(self, at: int, time: Stamp, is_known_new: bool) -> None:
        self._prompt = at, time, NOTHING, "continuation" if self.builder.session.runs else "person", ""
        if is_known_new:
            self._inherited = frozenset()

    def _begin_run(self) -> None:
        if self._prompt is not None:
            (at, time, text, trigger, sender), self._prompt = self._prompt, None
            run = self.builder.prompt(at, time, text)
            run.trigger, run.sender = trigger, sender
            self.writer.end_turn()

    def item(self, body: Body[str], at: int, time: Stamp) -> bool:
        """The items that fill a rollout are written in place, and the rest go the general way. False if unknown."""
        kind, writer = body.type, self.writer
        if body.role and body.role != "assistant":
            if body.role == "user":
                self._user(body, at, time)
            return kind == "message" or kind in BOOKKEEPING
        if kind == "agent_message":
            self.hear(body, at, time)
            return True
        if body.name and not body.call_id and kind in _OUTPUTS:  # Codex adds context in the shape of a result
            if self._prompt is not None:
                self._prompt = *self._prompt[:2], self._prompt[2] or body.output, *self._prompt[3:]
            return True
        if kind in BOOKKEEPING or (self._inherited and body.call_id in self._inherited):
            return True
        if self._prompt is not None:
            self._begin_run()
        if kind == "reasoning":
            writer.turn(at, time).thinking = " "
        elif kind == "function_call" or kind == "custom_tool_call":
            name = body.name if body.namespace in _OWN_NAMESPACES else qualified(body.namespace or "", body.name)
            arguments = body.arguments or body.input
            if len(arguments) < _SHORTEST_ARGUMENTS:
                arguments = as_arguments(value_of(arguments))
            if not writer.call(at, time, name, body.call_id or "", arguments).arguments:
                account_for_arguments(self.builder)
            self._exit_codes.clear()
        elif kind in _OUTPUTS:
            self._result(body, at, time)
        elif body.role:
            writer.turn(at, time).say(body.text)
        else:
            fields = {key: value for key, value in asdict(body).items() if value}
            items = read_item(fields | {key: value_of(fields[key]) for key in _UNDECODED if key in fields})
            for item in items:
                writer.write(item, at, time)
            return bool(items)
        return True

    def hear(self, message: Body[str], at: int, time: Stamp) -> None:
        self._automatic(message.text, at, time, "agent", message.author or "")

    def _result(self, body: Body[str], at: int, time: Stamp) -> None:
        id, calls = body.call_id or "", self.builder.session.calls
        if body.name == SCRIPT_TOOL and not self.builder.is_waiting(id):  # a script's further notice
            return
        output, status, code = outcome_of(body.output)
        codes = self._exit_codes
        if status == "answered" and codes and calls and calls[-1].id == id and calls[-1].name in _SCRIPT_TOOLS:
            status, code = status_of(codes)
        self.writer.result(at, time, id, "", output, status, code)

    def command_ended(self, exit_code: int | None) -> None:
        """A script completes though its command fails, and often prints no exit code. Only the event has it."""
        if exit_code is not None:
            self._exit_codes.append(exit_code)

    def _user(self, body: Body[str], at: int, time: Stamp) -> None:
        text = body.text
        opening = _OPENING_TAG.match(head_of(text, 100))
        tag = (opening[1] or opening[2]).replace("\\", "") if opening else ""
        if tag in _TRIGGERS:
            self._automatic(text, at, time, _TRIGGERS[tag])
        elif tag not in _CONTEXT and not _is_from_codex(body):
            self._prompt = *(self._prompt[:2] if self._prompt else (at, time)), text, "person", ""
            self._begin_run()

    def _automatic(self, text: Payload, at: int, time: Stamp, trigger: Trigger, sender: str = "") -> None:
        """It begins a run only if the agent has nothing in hand. A subagent's news in mid-run is no new prompt."""
        turn = self.builder.last_turn
        if self._prompt is not None:
            self._prompt = *self._prompt[:2], text, trigger, sender
        elif not self.builder.session.runs or (turn is not None and not turn.calls):
            self._prompt = at, time, text, trigger, sender
        elif trigger != "agent":
            self.builder.marker(at, time, "nudge", text)

    def ending(self, body: Body[str], at: int, time: Stamp) -> None:
        if body.type == "turn_aborted":
            self._begin_run()
            self.builder.marker(at, time, "error" if body.reason == "budget_limited" else "abort", body.reason)
        elif body.type == "error" or body.error:
            self._begin_run()
            error = obj(body.error)
            code = body.codex_error_info or error.get("codex_error_info")
            message = flatten(error.get("message")) or text_of(body.message)
            label = code if isinstance(code, str) and code != "other" else ""  # an object only repeats the status
            self.builder.marker(at, time, "error", f"{label} {message}".strip() or flatten(code))

    def tokens(self, info: TokenCount | None, at: int, time: Stamp) -> None:
        if info is None:
            return
        total, last = info.total_token_usage, info.last_token_usage
        if total is None or last is None or total.total_tokens == self._totals[-1]:
            return
        self._totals.append(total.total_tokens)
        if total.total_tokens in self._inherited:
            return
        if self._prompt is not None:
            self._begin_run()
        if total.input_tokens or total.output_tokens:
            usage = Usage(
                last.input_tokens, last.output_tokens, last.cached_input_tokens, last.cache_write_input_tokens
            )
            self.writer.bill(usage, at, time)
        elif total.total_tokens:  # on overflow the total is overwritten with the size of the window
            self.builder.marker(at, time, "budget", "the context window is full", "context")

    def skip_tokens(self, info: TokenCount | None) -> None:
        """A replayed total, which the first event after the replay may repeat."""
        if info and info.total_token_usage:
            self._totals.append(info.total_token_usage.total_tokens)


def _is_from_codex(message: Body[str]) -> bool:
    """Current releases say who wrote each part of a message, which also covers tags that are not known here."""
    parts = objects(dig(value_of(message.internal_chat_message_metadata_passthrough), "content_item_metadata"))
    return bool(parts) and all(dig(part, "provenance", "type") in ("harness", "skills") for part in parts)
