"""What the extension sends as the user: labelled results and the person's words, amid text of its own."""

import re
from typing import NamedTuple

from loopscan.ingest.formats.outcome import Outcome, flagged
from loopscan.ingest.formats.transcripts import Transcript
from loopscan.model.payloads import Stamp, as_arguments, obj, parsed, string

_LABEL = r"(?s)\n\n\[([\w.-]{1,80})(?: (?:for|in|to) (.{0,20000}?))??\] Result:"
_OWN_TEXT = (
    r"\n(?:<environment_details>\n|[ \t]{0,9}# (?:task_progress|TODO LIST|Todo List \(Optional|Task Progress)"
    r"|Tool \[[^\n]{1,400}\] (?:was not executed|has been called \d)|Skipping tool )"
)
_PERSON = r"(?s)<(task|feedback|answer|user_message)>\n?(.*?)\n?</\1>"
_COMMAND = (
    r"Command (?:executed|failed with exit code (?P<cline>-?[0-9]{1,9})|terminated by signal)[^\n]*"
    r"(?:\n(?:Command execution was not successful[^\n]*\n)?Exit code: [^\n]*)?(?:\nOutput:\n?|\s*$)"
)
_FAILED = "The tool execution failed with the following error:"
_FAILURES = ("Error ", "Unable to apply diff", "<error_details>", "Access to ", '{"status":"error"')


class Labelled(NamedTuple):
    tool: str
    target: str
    text: str


def split_request(text: str) -> tuple[str, list[Labelled]]:
    """What stands before the first result, and the results."""
    lead, *fields = re.split(_LABEL, "\n\n" + text)
    results = zip(fields[::3], fields[1::3], fields[2::3], strict=True)
    return _cut(lead), [Labelled(tool, (target or "").strip("'"), _cut(body)) for tool, target, body in results]


def _cut(text: str) -> str:
    own = re.search(_OWN_TEXT, text := "\n" + text)
    return (text[: own.start()] if own else text).strip()


def words_of_person(text: str) -> str | None:
    found = re.search(_PERSON, text[:20_000]) if "</" in text else None
    return found[2] if found else None


def write_lead(chat: Transcript, at: int, time: Stamp, text: str) -> None:
    words = words_of_person(text)
    if words is not None or text.startswith(("<task>", "[TASK RESUMPTION]", "[ERROR]")):
        chat.prompt(at, time, text if words is None else words)
    elif text and not (chat.builder.last_turn and chat.builder.last_turn.calls):
        chat.prompt(at, time, text)


def write_lone_result(chat: Transcript, at: int, time: Stamp, result: Labelled) -> None:
    """The label is all that tells of its call."""
    key = "command" if result.tool == "execute_command" else "path"
    call = chat.call(at, time, result.tool, f"lone {at}", as_arguments({key: result.target} if result.target else {}))
    chat.builder.result(at, time, call.id, "", *read_result(result.text))


def read_result(text: str, failed: bool = False) -> Outcome:
    if text.startswith(_FAILED):
        error = text.removeprefix(_FAILED).strip().removeprefix("<error>").removesuffix("</error>")
        return Outcome(error.partition("\n# Reminder: Instructions for Tool Use")[0].strip(), "error")
    if text.startswith("Command is still running"):
        return Outcome(text.partition("output so far:\n")[2].partition("You will be updated")[0].strip(), "running")
    if head := re.match(_COMMAND, text):
        roo = re.search(r"Exit code: (-?[0-9]{1,9})", head[0])
        code = head["cline"] or (roo[1] if roo else "0" if "(exit code 0)" in head[0] else None)
        outcome = flagged(text[head.end() :], "by signal" in head[0], None if code is None else int(code))
        return outcome if code or outcome.status == "error" else Outcome(outcome.text, "answered")
    if text.startswith('{"status":"error"') and (error := string(obj(parsed(text)).get("error"))):
        return Outcome(error, "error")
    # After an edit comes the whole file, and advice.
    text = text.partition("\n\nHere is the full, updated content of the file")[0]
    return Outcome(text, "error" if failed or text.startswith(_FAILURES) else "answered")
