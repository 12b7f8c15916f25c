"""The error texts of harnesses and providers, in one place.

Agents read logs and source code that quote these very words. So result patterns match only at the start of a result,
and budget patterns are applied only to error fields. Callers pass a bounded head of the text.
"""

import re
from functools import cached_property, lru_cache

from loopscan.events import BudgetKind

HEAD = 600


class Wording:
    """Alternative phrases in any case, compiled on first use: most runs need few of the tables."""

    def __init__(self, *phrases: str, prefix: str = "") -> None:
        self._source = f"{prefix}(?:{'|'.join(phrases)})"

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source, re.IGNORECASE)

    @cached_property
    def _lower_case(self) -> re.Pattern[str]:
        """Searching lowered text is several times faster than ignoring case."""
        return re.compile(re.sub(r"(?<!\\)[A-Z]", lambda letter: letter[0].lower(), self._source))

    def opens(self, text: str) -> re.Match[str] | None:
        return self._pattern.match(text, 0, HEAD)

    def find(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(text, 0, HEAD)

    def within(self, text: str) -> bool:
        return self._lower_case.search(text[:HEAD].lower()) is not None


# What harnesses put in front of their own message.
_WRAPPER = (
    r"\s{0,9}(?:\{[^{}]{0,120}?\"(?:error|message)\":\s?\"|<tool_use_error>|\[?error\]?:?\s|MCP error -?\d{1,6}: "
    r"|Error executing tool \S{1,80}: |An error occurred while running the tool\.(?: Please try again\.)?\s"
    r"|The arguments provided to the tool are invalid: |[\w.]{1,60}(?:Error|Exception): ){0,4}"
)
_NAME = r"\\?['\"`]?([^\s'\"`\\,]{0,120}?)\\?['\"`]?"
_NAME_END = r"(?=[.,;:]?(?:\s|$|[\"'<](?!\|)))"

UNKNOWN_TOOL = Wording(
    r"Tool ([^'\"`\n]{0,120}?) not found\s{0,9}$",
    rf"(?:The |Requested )?(?:Tool|Function) {_NAME} "
    r"(?:not found|does not exist|is not (?:registered|available|defined)|disabled)",
    rf"(?:Unknown|Unrecognized|Invalid) (?:tool|function)(?: name| id)?:? {_NAME}{_NAME_END}",
    rf"(?:(?:Tool|Function) not found:|No tool named) {_NAME}{_NAME_END}",
    rf"No such (?:tool|function)(?: available| name)?: {_NAME}{_NAME_END}",
    rf"unsupported (?:custom tool |tool )?call: {_NAME}{_NAME_END}",
    rf"{_NAME} is not a valid tool",
    rf"Model tried to call unavailable tool {_NAME}{_NAME_END}",
    rf"Action {_NAME} don't exist",
    rf"You tried to use the tool {_NAME}, but it doesn't exist",
    rf"Forbidden function evaluation: {_NAME}{_NAME_END}",
    rf"I can't use the tool {_NAME} here because it isn't available",
    prefix=_WRAPPER,
)
REFUSED_TOOL = Wording(rf"attempted to call tool {_NAME} which was not in request", rf"Tool {_NAME} not found in agent")
AVAILABLE_TOOLS = Wording(
    r"(?:available(?: tools| actions)?(?: are)?:|one of:?(?! these)|did you mean:?) ?\[?([^\n\]]{1,550})"
)

FAILURE = Wording(
    r"<tool_use_error>",
    r"\[?(?:error|fatal|failed|exception)\b(?!s| ?[=_])",
    r"[\w.]{1,60}(?:Error|Exception):",
    r"Traceback \(most recent call last\)",
    r"An error occurred",
    r"MCP error",
    r"failed to parse function arguments",
    r"Tool (?:'[^']{1,120}'|call) timed out",
    r"\{[^{}]{0,120}?\"(?:error\":\s?(?:\"[^\"]|\{|true)|(?:ok|success)\":\s?false|status\":\s?\"(?:error|failed))",
    prefix=r"\s{0,9}",
)
INVALID_ARGUMENTS = Wording(
    r"validation (?:failed|error)",
    r"InputValidationError",
    r"Error validating",
    r"missing (?:\d{1,2} )?required",
    r" required(?:(?<=is required)|(?<=are required)|\W{0,9}$)",
    r"requires an? \w",
    r"required (?:property|parameter|argument|field)",
    r"invalid[ _](?:json|arguments?|input|param|tool_params)",
    r"failed to parse (?:function|tool) arguments",
    r"unexpected (?:keyword )?argument",
    r"Action Input is not a valid",
    r"Previous response had parsing errors",
)
NOT_RUN = Wording(
    r"Skipped(?: due to queued| to process|: another tool call)",
    r"Operation aborted",
    r"aborted by user",
    r"\[openclaw\] missing tool result",
    r"The user doesn't want to proceed",
    r"\[Request interrupted",
    r"Sibling tool call errored",
    r"Cancelled: parallel tool call",
    r"Tool `[^`]{1,120}` was deferred",
    prefix=_WRAPPER,
)
GUARD_BLOCK = Wording(
    r"CRITICAL: .{0,300}?(?:identical|stuck|loop|unavailable tool)",
    r"This tool was not executed because another call",
    r"Roo appears to be stuck in a loop",
    r"I tried reusing the same input",
    prefix=_WRAPPER,
)
GUARD_STOP = Wording(
    r"tool-loop recovery encountered",
    r"compaction_loop_persisted",
    r"AgentStuckInLoopError",
    r"Loop detected, stopping",
    r"stopping to avoid a loop",
)
SAME_AS_BEFORE = re.compile("File unchanged since last read|Wasted call")
MISSING_TARGET = Wording(r"No (?:active )?session found", r"unknown (?:session|process)", r"No (?:shell|task) found")
NOT_FOUND = Wording(r"not found", r"no (?:such|results?|match)", r"does not exist", r"404\b(?<!\w404)")
ACKNOWLEDGEMENT = Wording(
    r"$",
    r"no output",
    r"(?:ok|done|true|success|clicked|pressed|scrolled|replaced|wrote|updated)",
    r"status\W{1,5}(?:ok|success)",
    prefix=r"\W{0,9}",
)
HTTP_ERROR = Wording(
    r"HTTP/[\d.]{1,3} [45]\d\d", r"\"(?:status|code|status_?code)\":\s?[45]\d\d\b", r"\"errors?\":\s?[\"{]\W?\w"
)
EMPTY_RESULT = Wording(r"\":\s?\[\]", r"\bno (?:results?|match|files)", r"nothing found")
RATE_LIMIT = Wording(r"429\b(?<!\w429)", r"rate[ _-]?limit", r"too many requests", r"overloaded")
OUTAGE = Wording(
    r"\b50[234]\b", r"unavailable", r"bad gateway", r"connection (?:refused|reset)", r"ECONN(?:REFUSED|RESET)"
)
STILL_WAITING = Wording(
    r"\b(?:status|state|phase)\W{1,6}(?:pending|running|queued|in.progress|processing|building|starting|waiting)\b",
    r"^\W{0,3}(?:pending|running|queued|in.progress|processing|not ready|waiting)\W{0,5}$",
    r"\b(?:still (?:running|processing|pending|in progress)|not (?:yet ready|ready yet|finished yet))",
    r"\"timed_out\":\s?true",
    r" running \d{1,3}[a-z]",
    r"\b(?:ContainerCreating|PodInitializing|health: starting)\b|\b0/\d {1,9}(?:Pending|Running|Init:)",
)
JOB_ENDED = Wording(r"\b(?:status|state)\W{1,6}(?:completed|failed|killed|exited|done|finished)\b", r"Process exited")
APPROVAL_PENDING = Wording(r"Approval required \(id ")

MACHINE_PROMPT = Wording(
    r"\[cron:",
    r"Read HEARTBEAT\.md",
    r"\[OpenClaw heartbeat poll\]",
    r"System: \[[^\]\n]{1,60}\] (?:Exec|Cron|Hook)",
    r"Pre-compaction memory flush",
    r"\[Inter-session message\]",
    r"<task-notification",
)
QUIET_ANSWERS = frozenset({"HEARTBEAT_OK", "NO_REPLY", "ANNOUNCE_SKIP", "REPLY_SKIP"})

_BUDGET_ERRORS: dict[BudgetKind, Wording] = {
    "context": Wording(
        r"context[ _]?(?:overflow|(?:length|window)[ _]?exceed)",
        r"(?:prompt|input)[ _](?:is )?too[ _](?:long|large)",
        r"exceeds? (?:the )?(?:available )?context (?:window|size|limit)",
        r"input token count.{0,40}exceeds",
        r"maximum (?:prompt|context) length",
        r"reduce the length of the messages",
        r"token count of \d{1,9} exceeds the limit",
        r"greater than the context length",
        r"exceeded (?:model token limit|max context length)",
        r"too many tokens(?!,? please wait| per)",
        r"token limit exceeded",
        r"input tokens exceed the configured limit",
        r"exceeds the maximum number of tokens",
        r"reached its context window limit",
        r"ran out of room in the model's context",
        r"Autocompact is thrashing",
        r"request_too_large",
        r"Range of input length should be",
        r"^4(?:00|13) (?:status code )?\(no body\)",
    ),
    "quota": Wording(
        r"usage[ _]?limit",
        r"exceeded your current quota",
        r"insufficient[ _](?:quota|balance|credits)",
        r"quota (?:exceeded|exhausted)(?!.{0,120}per.minute)",
        r"out of extra usage|billing hard limit|Arrearage|余额不足",
        r"spending limit",
        r"requires more credits",
        r"Key limit exceeded",
        r"Credit balance is too low",
        r"billing_error",
        r"hit your limit",
        r"(?:session|weekly|\d-hour) limit reached",
        r"budget[ _](?:has been )?(?:exceeded|limited)",
        r"token budget exhausted|^budget_exhausted",
        r"max(?:imum)?[ _]?budget",
        r"Exceeded USD budget",
        r"Exceeded the (?:total_tokens_limit|input_tokens_limit|`cost_limit`)",
    ),
    "output-tokens": Wording(
        r"output token maximum", r"^max_output_tokens|^length$", r"Output(?:Length|Token)(?:Exceeded)?Error"
    ),
    "tool-calls": Wording(
        r"maximum tool calls limit",
        r"exceeded the \d{1,3}-call safety limit",
        r"tool[ _]calls?[ _]limit",
        r"max_uses_exceeded",
    ),
    "steps": Wording(
        r"max(?:imum)?[ _]?(?:number of |session |model )?(?:turns|iterations?|steps|messages)",
        r"exceeded the bounded tool-call loop",
        r"Recursion limit of",
        r"exceed the request_limit",
        r"Model call limits exceeded",
        r"Iteration budget exhausted|stopped due to iteration limit",
    ),
    "time": Wording(
        r"^request timed out(?: \||$| before a response)",
        r"LLM idle timeout",
        r"(?:job execution|Agent|Model call) timed out",
        r"AgentTimeoutError",
        r"reasoning_deadline_exceeded",
    ),
}

# A harness that ends a run by speaking in a result, as the user or as the model.
BUDGET_RESULTS: dict[BudgetKind, Wording] = {
    "steps": Wording(r"Kimi \w{1,9} web search exceeded the bounded tool-call loop", prefix=_WRAPPER),
    "tool-calls": Wording(
        r"Kimi \w{1,9} web search exceeded the \d{1,3}-call safety limit",
        r"Tool call skipped: maximum tool calls limit",
        r"Tool call limit exceeded",
        r"Tool \S{1,120} has reached its usage limit",
        r"\{[^{}]{0,80}\"error_code\":\s?\"max_uses_exceeded",
        prefix=_WRAPPER,
    ),
    "context": Wording(r"Prompt is too long\W{0,3}$", prefix=_WRAPPER),
}
NOTICE_HINTS = (
    *(" not found", " not exist", " not regis", " not avail", " not defined", " not a valid", " don't exist"),
    *(" disabled", " tool", " function", " call:", " web search exc", " limit", " too long", "_uses_exc"),
)
"""Every text in UNKNOWN_TOOL and BUDGET_RESULTS holds one. They are far cheaper to find in a result's raw bytes."""
STEP_CAP_NOTICE = Wording(
    r"You've reached the maximum number of tool-calling iterations",
    r"Now it's time you MUST give your absolute best final answer",
    r"CRITICAL - MAXIMUM STEPS REACHED",
    r"Sorry, need more steps to process this request\.$",
    r"Agent stopped due to (?:iteration limit or time limit|max iterations)\.$",
    r"Model call limits exceeded: ",
    prefix=r"\s{0,9}",
)


@lru_cache(maxsize=512)
def budget_in(error: str) -> BudgetKind | None:
    """Which budget an error text says ran out."""
    return next((kind for kind, wording in _BUDGET_ERRORS.items() if wording.within(error)), None)


def named_tool(match: re.Match[str] | None) -> str | None:
    return None if match is None else next(name for name in match.groups() if name is not None)
