"""A call as the engine sees it: what was tried, what came back and what it did. A step holds hashes and no text."""

import re
from fnmatch import fnmatchcase
from typing import Any, Literal

from msgspec import Struct

from loopscan.detect.effects import action_of, effect_of, shell_command
from loopscan.detect.loops.noise import digest, fingerprint, steady, without_notes, words_in
from loopscan.detect.verdict import Verdict, verdict_on
from loopscan.model import wording
from loopscan.model.events import Call
from loopscan.model.harness import Effect, Harness
from loopscan.model.payloads import canonical, epoch, obj, text_of
from loopscan.model.settings import Settings

Answer = Literal[
    "content",
    "brief",  # too short to tell one call from another
    "receipt",  # says only that the call went through
    "reading",  # a time, an id or a measurement, which is new each time it is asked for
    "miss",  # nothing was found
    "error",
    "malformed",  # the call itself was rejected, whatever the state of the world
    "outage",  # an error that may pass
    "rate-limit",
    "waiting",  # a job is still under way
    "withheld",  # the harness gave no answer of its own: blocked, or the same as before
    "unrecorded",
    "not-run",
]
FAILURES = frozenset({"error", "malformed", "outage", "rate-limit"})

_CAPTIONS = frozenset(
    """description justification explanation reason reasoning thought thinking summary task_progress security_risk
    current_state evaluation_previous_goal memory next_goal timeout timeout_ms timeoutMs yieldMs yield_time_ms
    max_output_tokens""".split()  # noqa: SIM905
)
_SUBJECTS = frozenset(
    {"command", "cmd", "code", "action", "path", "file_path", "url", "query", "pattern", "cell_id", "session_id"}
)
"""Beside one of these a caption only tells about the call. With none it may be the call's whole point."""
_TARGETS = ("path", "file_path", "filePath", "file", "url", "targetUrl", "sessionId", "session_id", "task_id", "id")
_COMMENT = re.compile(r"^ *#(?!!).*\n", re.M)
_SLEEP = re.compile(r"\bsleep[ (]", re.I)
_STEPPING = re.compile(r"(?<![a-z])(?:press|keypress|scroll|send.keys)(?![a-z])| key$")
_MEASURING = re.compile(r"(?<![\w-])-?bench|timeit|(?:^|[;&|(] ?)(?:time|hyperfine|perf|ping|wrk|ab) |%\{time_")
_CRASH = re.compile(r"^(?:Traceback \(most|[\w.]*(?:Error|Exception): |(?:error|fatal|ERROR|FAILED)\b|\S*sh: )", re.M)
_BRIEF, _LONGEST_ARGUMENTS = 200, 8000


class Attempt(Struct, gc=False, array_like=True):
    """What is known of a call before it runs."""

    tool: int
    key: int
    """Equal for calls that differ only in spelling or captions. Zero if the log has no arguments."""
    words: frozenset[int]
    target: frozenset[int]
    """The parts of the path, address or id that it is aimed at."""
    effect: Effect
    is_command: bool
    pauses: bool
    may_repeat: bool


class Step(Struct, gc=False, array_like=True):
    attempt: Attempt
    answer: Answer
    outcome: int
    words: frozenset[int]
    failed: bool
    launched: bool
    forced: bool
    turn: int
    time: float | None
    # The engine fills in the rest.
    number: int = 0
    is_new: bool = True
    is_assumed: bool = False
    """It got no answer, and is taken to have come out as the last try did."""
    messages: int = 0
    """How many a person had sent by then."""
    previous: int = 0
    """The number of the step that this one repeats."""
    strength: float = 0.0
    """What that repeat adds to the evidence."""
    weight: float = 1.0
    """1 if there was no reason to expect another outcome this time, and down to 0 with every such reason."""
    evidence: float = 0.0
    """From 1, the agent is in a loop."""
    count: int = 1
    """The steps in this series of repeats."""


def attempt_of(name: str, arguments: Any, harness: Harness, settings: Settings) -> Attempt:
    is_send = any(fnmatchcase(name, pattern) for pattern in settings.side_effect_tools)
    effect = "send" if is_send else effect_of(name, arguments, harness)
    fields, command = obj(arguments), shell_command(name, arguments)
    values = [arguments] if arguments and not fields else []
    has_captions = command is not None or (effect != "send" and not _SUBJECTS.isdisjoint(fields))
    for key in sorted(fields):
        if not (has_captions and key in _CAPTIONS):
            value = fields[key]
            if isinstance(value, str):  # a string stands for itself, as tools take `path` and `file_path` alike
                values.append(_COMMENT.sub("", value).strip() if value is command and effect != "change" else value)
            elif value is not None:
                values.append(f"{key} {canonical(value).decode()}")
    text = "\0".join(map(str, values))
    target = next((str(fields[key]) for key in _TARGETS if fields.get(key)), "")
    return Attempt(
        tool=digest(name),
        key=0 if arguments is None else digest(f"{name}\0{text}"),
        words=words_in(text[:_LONGEST_ARGUMENTS]),
        target=frozenset(digest(part) for part in target[:_BRIEF].split("/") if part.strip(".")),
        effect=effect,
        is_command=command is not None,
        pauses=effect == "wait" or (effect != "change" and _SLEEP.search(text[:_LONGEST_ARGUMENTS]) is not None),
        may_repeat=call_may_repeat(name, settings),
    )


def call_may_repeat(name: str, settings: Settings) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in settings.repeatable_tools)


def step_of(call: Call, harness: Harness, settings: Settings) -> Step:
    arguments, turn = call.decoded_arguments(), call.turn
    attempt, verdict = attempt_of(call.name, arguments, harness, settings), verdict_on(call, harness)
    attempt.may_repeat |= call.opaque
    forced = turn.offer is not None and turn.offer.forced == call.name
    text = without_notes(text_of(call.result))
    answer = _answer(call, attempt, verdict, text, harness)
    masked = steady(text, answer in FAILURES or call.name in harness.self_reports)
    outcome = fingerprint(masked, text) ^ hash(call.exit_code or 0) % 256
    if turn.stop == "length" and attempt.target and answer == "receipt":
        answer, outcome, masked = (
            "malformed",
            sum(attempt.target) % 2**64,
            "",
        )  # cut off, though the tool took what was left
    elif answer in ("brief", "receipt") and not forced and _is_reading(call.name, arguments, masked):
        answer = "reading"
    elif answer == "waiting" and forced:
        answer = "brief"
    words = words_in(masked) - words_in(call.name)
    launched = call.status == "running" and attempt.effect in ("run", "change")
    time = epoch(call.result_time) or epoch(call.time)
    return Step(attempt, answer, outcome, words, verdict == "failed", launched, forced, turn.step, time)


def _answer(call: Call, attempt: Attempt, verdict: Verdict, text: str, harness: Harness) -> Answer:
    if verdict in ("blocked", "unchanged"):
        return "withheld"
    if verdict in ("unknown", "not-run"):
        return "unrecorded" if verdict == "unknown" or call.status == "skipped" else "not-run"
    is_short = len(text) < 5 * _BRIEF
    # A pipe hides a command's exit code, and many formats have no flag for errors.
    crashed = (is_short or attempt.effect != "read") and _CRASH.search(text, max(0, len(text) - 5 * _BRIEF))
    if verdict == "failed" or crashed or (is_short and attempt.effect == "send" and wording.HTTP_ERROR.within(text)):
        return _failure(call, text, harness)
    if (
        call.status == "running"
        or attempt.effect == "wait"
        or (is_short and harness.says("still-waiting").within(text))
    ):
        return "waiting"
    if attempt.effect == "poll" and call.exit_code is None and not harness.says("job-ended").within(text):
        return "waiting"
    if attempt.effect in ("change", "send"):
        return "receipt"
    if len(text) < 2 * _BRIEF and (_is_empty(text) or wording.EMPTY_RESULT.within(text)):
        return "receipt" if attempt.effect == "run" and _is_empty(text) else "miss"
    if len(text) < _BRIEF:
        return "receipt" if attempt.effect == "run" and wording.ACKNOWLEDGEMENT.opens(text) else "brief"
    return "content"


def _failure(call: Call, text: str, harness: Harness) -> Answer:
    if harness.says("rate-limit").within(text):
        return "rate-limit"
    if len(text) < 2 * _BRIEF and wording.OUTAGE.within(text):
        return "outage"
    if not call.exit_code and (
        harness.says("invalid-arguments").within(text) or harness.says("unknown-tool").opens(text)
    ):
        return "malformed"
    return "miss" if _is_empty(text) or (len(text) < 2 * _BRIEF and wording.NOT_FOUND.within(text)) else "error"


_NOTHING = re.compile(
    r"\W{0,9}(?:(?:no output|null|none)\W{0,4})?(?:(?:Command exited with|Exit) code:? \d{1,3}\W{0,5})?", re.I
)


def _is_empty(text: str) -> bool:
    return _NOTHING.fullmatch(text) is not None


def _is_reading(name: str, arguments: Any, masked: str) -> bool:
    """A key press or a scroll too moves one step further each time, whatever it answers."""
    command = shell_command(name, arguments)
    is_stepping = _STEPPING.search(f"{name[:100]} {action_of(arguments)}".lower())
    return bool(
        masked.strip('"Z') == "#" or is_stepping or (command and "#" in masked and _MEASURING.search(command[:2000]))
    )
