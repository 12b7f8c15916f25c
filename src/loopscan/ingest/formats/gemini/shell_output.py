"""The report in which Gemini CLI and Qwen Code wrap a command's output. Its process ids differ each time."""

import re

from loopscan.ingest.formats.outcome import Outcome, flagged

_HEAD = r"(?:Command: .*?\n)?(?:Directory: [^\n]*\n)?(?:Output(?: \(stdout and stderr combined\))?|Stdout): "
_LAST_FIELDS = ("Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: ")
_PROCESS_ID, _TAIL = r"(?<=Process Group PGID: )[0-9]+", 200
_BACKGROUND = ("Command is running in background", "Command moved to background", "Background shell started")


def read_output(text: str, failed: bool = False) -> Outcome:
    """Takes the result of any tool."""
    if text.startswith("<untrusted_context>\n"):
        inner, closing, _ = text.removeprefix("<untrusted_context>\n").rpartition("\n</untrusted_context>")
        text = inner if closing else text
    if text.startswith(_BACKGROUND):
        return Outcome(text, "running")
    head = re.match(_HEAD, text, re.S) if text.startswith(("Command: ", "Directory: ", "Output", "Stdout: ")) else None
    if head is None:  # a report in another form must not hide a loop either
        return flagged(text[:-_TAIL] + re.sub(_PROCESS_ID, "", text[-_TAIL:]), failed)
    output, fields = text[head.end() :], {}
    for label in _LAST_FIELDS:
        above, found, value = output.rpartition("\n" + label)
        # Advice for the model may follow the last field.
        if found and (label == _LAST_FIELDS[0] or "\n" not in value):
            output, fields[label] = above, value
    if not fields:
        return flagged(text, failed)
    output = output.removesuffix("\nExecution Error: (none)").removesuffix("\nError: (none)")
    output = output.removesuffix("\nStderr: (empty)").removeprefix("(empty)").removeprefix("\nStderr: ")
    was_killed = fields.get("Signal: ", "(none)") not in ("(none)", "0")
    code = fields.get("Exit Code: ", "" if was_killed else "0")
    return flagged(output, failed or was_killed, int(code) if re.fullmatch(r"-?[0-9]{1,9}", code) else None)
