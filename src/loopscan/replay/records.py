"""Each call as a given release of OpenClaw's guard would have hashed it."""

import re
from typing import Any

from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Session
from loopscan.model.harness import Harness
from loopscan.model.payloads import Buffer, Json, canonical, dig, obj, string, text_of, value_of
from loopscan.replay import releases
from loopscan.replay.releases import Version

_ALIASES = {"bash": "exec", "apply-patch": "apply_patch"}
_SEND_TOOLS = ("sessions_send", "conversations_send", "conversations_turn")
_SEND_ACTIONS = (
    "send",
    "broadcast",
    "reply",
    "thread-reply",
    "sendWithEffect",
    "sendAttachment",
    "upload-file",
    "sticker",
    "poll",
)
_DELIVERY_FIELDS = frozenset(
    "messageId message_id messageIds platformMessageId platformMessageIds fileId file_id fileKey pollId poll_id "  # noqa: SIM905
    "receipt runId idempotencyKey ts timestamp sentAt deliveredAt createdAt id".split()
)
_WRAPPER_ID = re.compile(rb'(?<=EXTERNAL_UNTRUSTED_CONTENT id=)\\{1,7}"[0-9a-f]{16}')
_FAILURE_NOISE = re.compile(
    r"\d{4}-\d\d-\d\d[t ]\d\d:\d\d:\d\d(?:\.\d{1,6})?(?:z|[+-]\d\d:\d\d)?|\d\d?:\d\d:\d\d(?:\.\d{1,6})?"
    r"|\b(?:attempt|retry|p?pid)\b[\s#:=]{0,9}\d+|\b\d{1,20}(?:\.\d{1,20})?\s?(?:[num]?s|seconds?|minutes?|hours?)\b",
    re.I,
)


class Record(Struct, gc=False):
    position: int
    """Among the session's calls, from 1."""
    run: int
    turn: int
    step: int
    tool: str
    signature: int
    outcome: int | None
    is_poll: bool
    is_missing_tool: bool
    is_fruitless: bool
    """It threw, or wrote nothing."""
    failure: int | None
    """For an exec that failed with some output: that output without clocks and counters."""
    is_refused: bool = False
    """By the replayed guard. So far as it knows, the same goes for the earlier calls of the message being judged."""


def records_of(session: Session, version: Version, runs: set[int] | None = None) -> list[Record]:
    numbered = enumerate(((index, call) for index, run in enumerate(session.runs) for call in run.calls), 1)
    logged = {origin: dict(read()) for origin, read in session.records.items()}
    return [
        _record(position, index, call, logged.get(call.origin, {}).get(call.result_at, b""), version, session.harness)
        for position, (index, call) in numbered
        if call.status != "skipped" and (runs is None or index in runs)
    ]


def _hashed(*parts: Any) -> int:
    return xxh3_64_intdigest(canonical(parts))


def _record(position: int, run: int, call: Call, logged: Buffer, version: Version, harness: Harness) -> Record:
    tool = _ALIASES.get(call.name.strip().lower(), call.name.strip().lower())
    arguments, text = value_of(call.arguments), text_of(call.result).partition("[System note: Tool-loop")[0].strip()
    details = obj(dig(value_of(Raw(logged)), "message", "details"))
    action = dig(arguments, "action")
    threw = details.get("status") == "error" or (call.status == "error" and not details)
    wrote_nothing = tool == "write" and details.get("changed") is False
    outcome: int | None = None
    if call.result_step and verdict_on(call, harness) != "blocked":
        parts = canonical(
            ("threw", details.get("error", text)) if threw else _outcome(tool, action, details, text, version)
        )
        outcome = xxh3_64_intdigest(_WRAPPER_ID.sub(b"", parts) if version >= releases.FIXED_THRESHOLDS else parts)
    output = string(details.get("aggregated")).strip() or text
    has_output = output not in ("", f"(Command exited with code {call.exit_code})")
    failed = tool == "exec" and call.exit_code and has_output and not details.get("timedOut")
    return Record(
        position,
        run,
        call.turn.step,
        call.step,
        tool,
        _hashed(tool, arguments),
        outcome,
        tool == "command_status" or (tool == "process" and action in ("poll", "log")),
        threw and harness.says("unknown-tool").opens(text) is not None,
        threw or wrote_nothing,
        _hashed(details.get("status"), call.exit_code, _FAILURE_NOISE.sub("#", output)) if failed else None,
    )


def _outcome(tool: str, action: Any, details: Json, text: str, version: Version) -> tuple[Any, ...]:
    status = details.get("status")

    def fields(*names: str) -> tuple[Any, ...]:
        return status, *(details.get(name) for name in names)

    if tool == "exec" and version >= releases.STABLE_EXEC_OUTCOMES:
        if status == "running":
            return fields("tail")
        if status in ("completed", "failed"):
            return *fields("exitCode", "timedOut"), string(details.get("aggregated")).strip() or text
        if status in ("approval-pending", "approval-unavailable"):
            return fields("reason", "host", "command", "warningText")
    if tool == "write" and details.get("changed") is False and version >= releases.FIXED_THRESHOLDS:
        return ("unchanged",)
    if tool == "process" and action == "poll":
        return action, *fields("exitCode", "exitSignal", "aggregated"), text
    if tool == "process" and action == "log":
        return action, *fields("totalLines", "totalChars", "truncated", "exitCode", "exitSignal"), text
    if version >= releases.STABLE_SEND_OUTCOMES and (
        tool in _SEND_TOOLS or (tool == "message" and action in _SEND_ACTIONS)
    ):
        return (_without_delivery_ids(details),)
    return details, text


def _without_delivery_ids(value: Any, depth: int = 0) -> Any:
    if isinstance(value, list) and depth < 50:
        return [_without_delivery_ids(item, depth + 1) for item in value]
    if isinstance(value, dict) and depth < 50:
        return {
            key: _without_delivery_ids(item, depth + 1) for key, item in value.items() if key not in _DELIVERY_FIELDS
        }
    return value
