"""The rows that the extension shows in its panel (`ui_messages.json`).

They have the usage and the errors, which the history may lack. Their calls have other names and fewer arguments, and a
call that failed may have no row: only its result, in the next request, tells of it.
"""

from collections.abc import Callable

from loopscan.ingest.formats.cline.harness import HARNESS
from loopscan.ingest.formats.cline.requests import read_result, split_request, write_lone_result
from loopscan.ingest.formats.outcome import Outcome
from loopscan.ingest.formats.transcripts import Transcript
from loopscan.model.events import Call, Usage
from loopscan.model.payloads import (
    Json,
    Stamp,
    amount,
    as_arguments,
    count,
    dig,
    obj,
    parsed,
    stamp_of,
    string,
)

_TOOLS = {
    "readFile": "read_file",
    "newFileCreated": "write_to_file",
    "editedExistingFile": "replace_in_file",
    "appliedDiff": "apply_diff",
    "insertContent": "insert_content",
    "searchAndReplace": "search_and_replace",
    "listFilesTopLevel": "list_files",
    "listFilesRecursive": "list_files",
    "listCodeDefinitionNames": "list_code_definition_names",
    "searchFiles": "search_files",
    "codebaseSearch": "codebase_search",
    "webFetch": "web_fetch",
    "webSearch": "web_search",
    "updateTodoList": "update_todo_list",
}
_CALL_ROWS = {
    "command": ("execute_command", "command"),
    "use_mcp_server": ("use_mcp_tool", "request"),
    "browser_action_launch": ("browser_action", "url"),
    "browser_action": ("browser_action", "action"),
    "followup": ("ask_followup_question", "question"),
    "completion_result": ("attempt_completion", "result"),
    **{name: (name, "text") for name in ("plan_mode_respond", "plan_mode_response", "act_mode_respond", "new_task")},
    **{name: (name, "text") for name in ("load_mcp_documentation", "condense", "report_bug", "use_subagents")},
}
"""For each kind of row, the tool and the argument that the row's text is."""
_OUTPUT_ROWS = ("command_output", "mcp_server_response", "browser_action_result", "codebase_search_result")
_ERROR_ROWS = ("error", "diff_error", "clineignore_error", "rooignore_error", "command_permission_denied")
_NOT_ARGUMENTS = ("tool", "operationIsLocatedInWorkspace", "isOutsideWorkspace", "isProtected", "startLineNumbers")
_LOOKS = ("read_file", "list_files", "list_code_definition_names", "search_files", "web_fetch", "web_search")
METERED_ROWS = ("api_req_started", "api_req_finished", "deleted_api_reqs", "subagent_usage")


def is_row(record: Json) -> bool:
    return "ts" in record and record.get("type") in ("say", "ask") and record["type"] in record


def kind_of(row: Json) -> str:
    return string(row.get("say") or row.get("ask"))


def details_of(row: Json) -> Json:
    return obj(parsed(row.get("text")))


def usage_of(details: Json) -> Usage | None:
    """`tokensIn` is as the provider gave it: Anthropic's leaves out what was cached, and the others include it."""
    fresh, output, read, written = (
        count(details.get(key)) for key in ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")
    )
    prompt = fresh if fresh >= read + written else fresh + read + written
    return Usage(prompt, output, read, written, amount(details.get("cost"))) if prompt or output else None


def write_trouble(chat: Transcript, at: int, row: Json) -> None:
    """If the row tells of a request that failed, or of a stop."""
    kind, text, time = kind_of(row), string(row.get("text")), stamp_of(row.get("ts"))
    request = details_of(row) if kind == "api_req_started" else {}
    if kind == "api_req_failed" or request.get("streamingFailedMessage"):
        error, last = string(request.get("streamingFailedMessage")) or text, chat.builder.last_turn
        if not (kind == "api_req_failed" and last and last.error == error):  # the request's own row has told it
            chat.failure(at, time, error)
    elif request.get("cancelReason") == "user_cancelled":
        chat.builder.marker(at, time, "abort")
    elif kind == "mistake_limit_reached" or (kind == "error" and HARNESS.says("guard-stop").within(text)):
        chat.builder.marker(at, time, "guard-stop", text)
    elif kind == "auto_approval_max_req_reached":
        chat.builder.marker(at, time, "budget", text, "steps")


class Panel:
    """Reads the rows where there is no history."""

    def __init__(self, chat: Transcript, unknown: Callable[[int, Json], None]) -> None:
        self._chat, self._unknown = chat, unknown
        self._calls: list[Call] = []
        """Those since the last request."""
        self._may_resend = False
        """The last request was cut short, so the next may hold the same results."""

    def read(self, at: int, row: Json) -> None:
        chat, kind, text, time = self._chat, kind_of(row), string(row.get("text")), stamp_of(row.get("ts"))
        chat.model = string(dig(row, "modelInfo", "modelId")) or chat.model
        if kind == "api_req_started":
            self._request(at, time, details_of(row))
        elif kind in METERED_ROWS:
            chat.charge_aside(usage_of(details_of(row)))
        elif kind in ("task", "user_feedback") or (kind == "text" and not chat.session.runs):
            chat.prompt(at, time, text)
        elif kind == "text":
            chat.turn(at, time).say(text)
        elif kind == "reasoning":
            chat.turn(at, time).thinking = text
        elif kind in ("tool", "command") and "text" not in row:
            chat.builder.unread(at, "a call whose arguments are missing or under an unknown key")
        elif kind == "tool":
            self._tool(at, time, details_of(row))
        elif kind in _CALL_ROWS and (kind, row.get("type")) != ("completion_result", "ask"):
            name, argument = _CALL_ROWS[kind]
            self._call(at, time, name, details_of(row) or {argument: text.removesuffix("REQ_APP")})
        elif kind in _OUTPUT_ROWS + _ERROR_ROWS and self._calls:
            call = self._calls[-1]
            more = (string(call.result) + text)[:100_000]
            self._answer(call, at, time, Outcome(more, "error" if kind in _ERROR_ROWS else "answered"))
        elif kind in ("resume_task", "api_req_failed", "api_req_retried"):
            self._may_resend = True
        elif kind == "condense_context":
            chat.builder.marker(at, time, "compaction")
        elif "tool" in kind or not kind:
            self._unknown(at, row | {"type": kind})
        write_trouble(chat, at, row)

    def _request(self, at: int, time: Stamp, request: Json) -> None:
        chat = self._chat
        lead, results = split_request(string(request.get("request")))
        for index, result in enumerate(results):
            if index < len(self._calls):
                self._answer(self._calls[index], at, time, read_result(result.text))
            elif chat.builder.last_turn and not self._may_resend:
                write_lone_result(chat, at, time, result)
        if lead.startswith("[ERROR]"):
            chat.prompt(at, time, lead)
        self._calls, self._may_resend = [], "cancelReason" in request or "streamingFailedMessage" in request
        chat.end_turn()
        if usage := usage_of(request):
            chat.turn(at, time).usage = usage

    def _tool(self, at: int, time: Stamp, details: Json) -> None:
        name = _TOOLS.get(string(details.get("tool")), string(details.get("tool")))
        shown = details.pop("content", None) if name in _LOOKS else None
        call = self._call(at, time, name, {key: details[key] for key in details if key not in _NOT_ARGUMENTS})
        if name != "read_file" and isinstance(shown, str):  # of a file, the row shows only the path
            self._answer(call, at, time, Outcome(shown, "answered"))

    def _call(self, at: int, time: Stamp, name: str, arguments: Json) -> Call:
        self._calls.append(self._chat.call(at, time, name, f"{at}.{len(self._calls)}", as_arguments(arguments)))
        return self._calls[-1]

    def _answer(self, call: Call, at: int, time: Stamp, outcome: Outcome) -> None:
        """What the panel showed gives way to what the model was sent."""
        if call.status == "unanswered":
            self._chat.builder.result(at, time, call.id, "", *outcome)
        else:
            call.result, call.status, call.exit_code = outcome
