"""What came back from a call, and what kind of answer that is."""

import re
from typing import Literal

from msgspec import Struct

from loopscan.detect.effects import action_of, shell_command
from loopscan.detect.loops.attempts import Attempt
from loopscan.detect.loops.noise import ends_of, fingerprint, steady, without_notes, without_numbers, words_in
from loopscan.detect.verdict import Verdict
from loopscan.model import wording
from loopscan.model.events import Call
from loopscan.model.harness import Harness
from loopscan.model.payloads import text_of, utf8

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
    "final",  # the call was the agent's answer, so the run should have ended
    "withheld",  # the harness gave no answer of its own: blocked, or the same as before
    "unrecorded",
    "not-run",
]
FAILURES = frozenset({"error", "malformed", "outage", "rate-limit"})

_STEPPING = re.compile(r"(?<![a-z])(?:press|keypress|scroll|send.keys)(?![a-z])| key$")
_MEASURING = re.compile(r"(?<![\w-])-?bench|timeit|(?:^|[;&|(] ?)(?:time|hyperfine|perf|ping|wrk|ab) |%\{time_")
_CRASH = re.compile(r"Traceback \(most|[\w.]*(?:Error|Exception): |(?:error|fatal|ERROR|FAILED)\b|\S*sh: ")
_SEARCH = re.compile(r"\b(?:e?grep|rg|ag) ")
_PROGRAMS_ERROR = re.compile(r"(?:grep|rg|ag|sh|cd): |time(?:d )?out")
_NOTHING = re.compile(
    r"\W{0,9}(?:(?:no output|null|none)\W{0,4})?(?:(?:Command exited with|Exit) code:? \d{1,3}\W{0,5})?", re.I
)
_BRIEF, _SHORT, _LAST_LINES = 200, 400, 5


class Outcome(Struct, gc=False, array_like=True):
    answer: Answer
    key: int
    """Equal for results that differ only in noise."""
    failed: bool
    wording: bytes | frozenset[int] = frozenset()
    """Masked text until its words are asked for."""
    tool: str = ""
    launched: bool = False
    forced: bool = False

    @property
    def words(self) -> frozenset[int]:
        """Without those of the tool's name."""
        if isinstance(text := self.wording, bytes):
            text = self.wording = words_in(text) - words_in(utf8(self.tool))
            self.tool = ""
        return text


def outcome_of(call: Call, attempt: Attempt, verdict: Verdict, harness: Harness) -> Outcome:
    turn, text = call.turn, without_notes(text_of(call.result))
    forced = turn.offer is not None and turn.offer.forced == call.name
    answer = _answer(call, attempt, verdict, text, harness)
    if harness.is_final(call.name) and answer not in FAILURES and verdict != "not-run":
        return Outcome("final", 0, False)
    if turn.stop == "length" and attempt.target and answer == "receipt":  # cut off, though the tool took what was left
        return Outcome("malformed", sum(attempt.target) % 2**64, True)
    ends = ends_of(text)
    masked = without_numbers(ends) if answer in FAILURES or _is_self_report(call, harness) else steady(ends)
    if answer == "waiting" and forced:
        answer = "brief"
    elif answer in ("brief", "receipt", "content") and not forced and _is_reading(call, attempt, answer, masked):
        answer = "reading"
    found_nothing = answer == "miss" and attempt.effect == "read"
    return Outcome(
        answer,
        fingerprint(text, ends, masked) ^ (0 if found_nothing else (call.exit_code or 0) % 256),
        verdict == "failed" or answer in FAILURES,
        masked,
        call.name,
        call.status == "running" and attempt.effect in ("run", "change"),
        forced,
    )


def _answer(call: Call, attempt: Attempt, verdict: Verdict, text: str, harness: Harness) -> Answer:
    if verdict in ("blocked", "unchanged"):
        return "withheld"
    if verdict in ("unknown", "not-run"):
        return "unrecorded" if verdict == "unknown" or call.status == "skipped" else "not-run"
    is_short, effect = len(text) < _SHORT, attempt.effect
    # A pipe hides a command's exit code, and many formats have no flag for errors.
    if verdict == "failed" or ((is_short or effect != "read") and _ends_in_a_crash(text)):
        return _failure(call, attempt, text, harness)
    if len(text) < 3 * _SHORT and (wording.HTTP_ERROR if effect == "send" else wording.WRAPPED_ERROR).within(text):
        return _failure(call, attempt, text, harness)
    if call.status == "running" or effect == "wait" or (is_short and harness.says("still-waiting").within(text)):
        return "waiting"
    if effect == "poll" and call.exit_code is None and not harness.says("job-ended").within(text):
        return "waiting"
    if effect in ("change", "send"):
        return "receipt"
    if _is_empty(text):
        return "receipt" if effect == "run" else "miss"
    if is_short and wording.EMPTY_RESULT.within(text):
        return "miss"
    if len(text) < _BRIEF:
        return "receipt" if effect == "run" and wording.ACKNOWLEDGEMENT.opens(text) else "brief"
    return "content"


def _failure(call: Call, attempt: Attempt, text: str, harness: Harness) -> Answer:
    if harness.says("rate-limit").within(text):
        return "rate-limit"
    if len(text) < _SHORT and wording.OUTAGE.within(text):
        return "outage"
    # Further down in a command's output, such words come from the program that it ran.
    head = text.partition("\n")[0] if attempt.is_command else text
    if not call.exit_code and (
        harness.says("invalid-arguments").within(head) or harness.says("unknown-tool").opens(text)
    ):
        return "malformed"
    if attempt.effect == "read" and _is_fruitless_search(call, text):
        return "miss"
    return "miss" if _is_empty(text) or (len(text) < _SHORT and wording.NOT_FOUND.within(text)) else "error"


def _is_self_report(call: Call, harness: Harness) -> bool:
    unpack = harness.inner_calls.get(call.name)
    names = [name for name, _ in unpack(call.decoded_arguments())] if unpack else [call.name]
    return not harness.self_reports.isdisjoint(names)


def _is_fruitless_search(call: Call, text: str) -> bool:
    """grep fails when it finds nothing, and each harness has its own words for that."""
    command = shell_command(call.decoded_arguments())
    return bool(command and len(text) < _SHORT and _SEARCH.search(command) and not _PROGRAMS_ERROR.search(text))


def _ends_in_a_crash(text: str) -> bool:
    return any(map(_CRASH.match, text[-_SHORT:].split("\n")[-_LAST_LINES:]))


def _is_empty(text: str) -> bool:
    return _NOTHING.fullmatch(text) is not None


def _is_reading(call: Call, attempt: Attempt, answer: Answer, masked: bytes) -> bool:
    """A key press or a scroll too moves one step further each time, whatever it answers."""
    if masked.strip(b'"Z') == b"#":
        return True
    if attempt.is_command and attempt.effect != "change" and b"#" in masked:
        return _MEASURING.search(shell_command(call.decoded_arguments()) or "", 0, 2000) is not None
    if answer == "content":
        return False
    return _STEPPING.search(f"{call.name[:100]} {action_of(call.decoded_arguments())}".lower()) is not None
