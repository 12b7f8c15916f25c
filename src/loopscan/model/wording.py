"""Error texts that providers and many harnesses share. A harness's own are in its format, under the same topics.

Agents read logs and source code that quote these very words. So result patterns match only at the start of a result,
and budget patterns are applied only to error fields.
"""

import re
from typing import Literal

from loopscan.model.phrases import Phrases

Topic = Literal[
    # How a tool's result opens
    "unknown-tool",  # with the name as a group
    "available-tools",  # with the list as a group
    "failure",
    "invalid-arguments",
    "names-argument",  # an error says which argument is wrong
    "not-run",  # cancelled, skipped or declined
    "guard-block",
    "unchanged",  # stands for the same result as last time
    "missing-target",
    "approval-pending",
    "still-waiting",
    "job-ended",
    "steps-result",
    "tool-calls-result",
    "context-result",
    # A prompt that no person wrote (see `Trigger`), and replies
    "scheduled-prompt",
    "continuing-prompt",
    "agent-prompt",
    "quiet-answer",  # means that there is nothing to say
    "step-cap-notice",
    "promise",  # announces an action
    "gives-up",
    "tool-answer",  # a prompt that carries the result of a call written as text
    # The error of a turn or a run
    "refused-tool",  # with the name as a group
    "guard-stop",
    "context",
    "quota",
    "output-tokens",
    "tool-calls",
    "steps",
    "time",
    "auth",
    "rate-limit",
    "timeout",
    "server",
    "rejected",
]

# What harnesses put in front of their own message.
_WRAPPER = (
    r"\s{0,9}(?:\{[^{}]{0,120}?\"(?:error|message)\":\s?\"|<tool_use_error>|\[?error\]?:?\s|MCP error -?\d{1,6}: "
    r"|Error executing tool \S{1,80}: |An error occurred while running the tool\.(?: Please try again\.)?\s"
    r"|The arguments provided to the tool are invalid: |[\w.]{1,60}(?:Error|Exception): ){0,4}"
)
_APOSTROPHE = "['\N{RIGHT SINGLE QUOTATION MARK}]"
TOOL_NAME = r"\\?['\"`]?([^\s'\"`\\,]{0,120}?)\\?['\"`]?"
TOOL_NAME_END = r"(?=[.,;:]?(?:\s|$|[\"'<](?!\|)))"


def _status(codes: str) -> str:
    """An HTTP status where one stands, and not any number."""
    return rf"(?:^\W{{0,2}}|(?:error|status|code|http)\W{{1,6}})(?:{codes})(?:[^\w.,]|[.,]\D|[.,]?$)"


GENERAL: dict[Topic, Phrases] = {
    "unknown-tool": Phrases(
        r"Tool ([^'\"`\n]{0,120}?) not found\s{0,9}$",
        rf"(?:The |Requested )?(?:Tool|Function) {TOOL_NAME} "
        r"(?:not found|does not exist|is not (?:registered|available|defined)|disabled)",
        rf"(?:Unknown|Unrecognized|Invalid) (?:tool|function)(?: name| id)?:? {TOOL_NAME}{TOOL_NAME_END}",
        rf"(?:(?:Tool|Function) not found:|No tool named) {TOOL_NAME}{TOOL_NAME_END}",
        rf"No such (?:tool|function)(?: available| name)?: {TOOL_NAME}{TOOL_NAME_END}",
        rf"{TOOL_NAME} is not a valid tool",
        rf"Model tried to call unavailable tool {TOOL_NAME}{TOOL_NAME_END}",
        rf"Action {TOOL_NAME} don't exist",
        rf"You tried to use the tool {TOOL_NAME}, but it doesn't exist",
        rf"Forbidden function evaluation: {TOOL_NAME}{TOOL_NAME_END}",
        prefix=_WRAPPER,
    ),
    "refused-tool": Phrases(
        rf"attempted to call tool {TOOL_NAME} which was not in request", rf"Tool {TOOL_NAME} not found in agent"
    ),
    "available-tools": Phrases(
        r"(?:available(?: tools| actions)?(?: are)?:|one of:?(?! these)|did you mean:?) ?\[?([^\n\]]{1,550})"
    ),
    "failure": Phrases(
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
    ),
    "invalid-arguments": Phrases(
        r"validation (?:failed|error)",
        r"InputValidationError",
        r"Error validating",
        r"missing (?:\d{1,2} )?required",
        r"(?:is|are) required| required\W{0,9}$",
        r"requires an? \w",
        r"required (?:property|parameter|argument|field)",
        r"invalid[ _](?:json|arguments?|input|param|tool_params)",
        r"failed to parse (?:function|tool) arguments",
        r"unexpected (?:keyword )?argument",
        r"Action Input is not a valid",
    ),
    "names-argument": Phrases(
        r"(?:propert(?:y|ies)|parameters?|arguments?|fields?|keys?)\b(?:\(s\))?[^'\"`{\n]{0,40}?\\?['\"`]\w{1,60}\\?['\"`]",
        r"(?:required|missing|invalid|unknown) (?:property|parameter|argument|field)s?: ?\w",
        r"\b(?!(?:field|parameter|argument|value|input|is|are|missing)\b)"
        r"\w{1,60}\W{0,3}\s(?:is |field )?required\W{0,9}(?:$|\[|\n)",
        r"requires an? \w",
        r"\"(?:path|loc)\":\s?\[\s{0,20}\"\w",
    ),
    "not-run": Phrases(
        r"Operation aborted",
        r"Tool `[^`]{1,120}` was deferred",
        prefix=_WRAPPER,
    ),
    "guard-block": Phrases(
        r"\w{1,20} appears to be stuck in a loop",
        r"I tried reusing the same input",
        r"(?:[^\n]{0,80}: )?\[loopscan\] (?:Refused|Stopped)",
        prefix=_WRAPPER,
    ),
    "guard-stop": Phrases(
        r"Loop detected, stopping",
        r"stopping to avoid a loop",
    ),
    "unchanged": Phrases(),
    "missing-target": Phrases(r"No (?:active )?session found", r"unknown (?:session|process)"),
    "approval-pending": Phrases(),
    "still-waiting": Phrases(
        r"\b(?:status|state|phase)\W{1,6}(?:pending|running|queued|in.progress|processing|building|starting|waiting)\b",
        r"^\W{0,3}(?:pending|running|queued|in.progress|processing|not ready|waiting)\W{0,5}$",
        r"\b(?:still (?:running|processing|pending|in progress)|not (?:yet ready|ready yet|finished yet))",
        r"\"timed_out\":\s?true",
        r" running \d{1,3}[a-z]",
        r"\b(?:ContainerCreating|PodInitializing|health: starting)\b|\b0/\d {1,9}(?:Pending|Running|Init:)",
    ),
    "job-ended": Phrases(
        r"\b(?:status|state)\W{1,6}(?:completed|failed|killed|exited|done|finished)\b", r"Process exited"
    ),
    "scheduled-prompt": Phrases(),
    "continuing-prompt": Phrases(),
    "agent-prompt": Phrases(),
    "quiet-answer": Phrases(),
    "promise": Phrases(
        rf"\b(?:I(?: will|{_APOSTROPHE}ll| am going to|{_APOSTROPHE}m going to| am about to)|let me) "
        r"(?!know|remember|keep|wait|be\b|stay|stand|leave|not\b|never|make a note|bear)",
        r"^\w{2,20}ing\b.{0,80}\b(?:now|right away)\W{0,3}$",
        r"让我|我现在就?|我来|我马上",
    ),
    "gives-up": Phrases(
        rf"\bI(?: have| am|{_APOSTROPHE}ve|{_APOSTROPHE}m| was)?(?: been| still)? "
        rf"(?:(?:could ?n|can ?n?)(?:o|{_APOSTROPHE})t|unable|not able|wasn{_APOSTROPHE}t able"
        r"|failed to|stuck|give up)",
        r"^\W{0,3}(?:unable to|could not|failed to)",
    ),
    "tool-answer": Phrases(
        r"<(?:tool_(?:response|result|output)|function_(?:results?|response)|observation)",
        r"\[?(?:Observation|(?:Tool|Function|Execution)[ _](?:results?|output|response))\b",
        r"```tool_output",
        prefix=r"\s{0,9}",
    ),
    "step-cap-notice": Phrases(
        r"You've reached the maximum number of tool-calling iterations",
        r"Now it's time you MUST give your absolute best final answer",
        r"CRITICAL - MAXIMUM STEPS REACHED",
        r"Sorry, need more steps to process this request\.$",
        r"Agent stopped due to (?:iteration limit or time limit|max iterations)\.$",
        r"Model call limits exceeded: ",
        prefix=r"\s{0,9}",
    ),
    "context": Phrases(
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
        r"token limit (?:exceeded|reached)",
        r"exceed context limit",
        r"input tokens exceed the configured limit",
        r"exceeds the maximum number of tokens",
        r"reached its context window limit",
        r"request_too_large",
        r"Range of input length should be",
        r"^4(?:00|13) (?:status code )?\(no body\)",
    ),
    "quota": Phrases(
        r"usage[ _]?limit",
        r"exceeded your current quota",
        r"insufficient[ _](?:quota|balance|credits)",
        r"quota (?:exceeded|exhausted)",
        r"out of extra usage|billing hard limit|Arrearage|余额不足",
        r"spending limit",
        r"requires more credits",
        r"Key limit exceeded",
        r"Credit balance is too low",
        r"billing_error",
        r"budget[ _](?:has been )?(?:exceeded|limited)",
        r"token budget exhausted",
        r"max(?:imum)?[ _]?budget",
        r"Exceeded USD budget",
        r"Exceeded the (?:total_tokens_limit|input_tokens_limit|`cost_limit`)",
    ),
    "output-tokens": Phrases(r"^max_output_tokens|^length$"),
    "tool-calls": Phrases(
        r"maximum tool calls limit",
        r"exceeded the \d{1,3}-call safety limit",
        r"tool[ _]calls?[ _]limit",
        r"max_uses_exceeded",
    ),
    "steps": Phrases(
        r"max(?:imum)?[ _]?(?:number of |session |model )?(?:turns|iterations?|steps|messages)",
        r"exceeded the bounded tool-call loop",
        r"Recursion limit of",
        r"exceed the request_limit",
        r"Model call limits exceeded",
        r"Iteration budget exhausted|stopped due to iteration limit",
    ),
    "time": Phrases(
        r"(?:job execution|Agent) timed out",
        r"AgentTimeoutError",
        r"reasoning_deadline_exceeded",
    ),
    "steps-result": Phrases(r"[\w ]{0,30}search exceeded the bounded tool-call loop", prefix=_WRAPPER),
    "tool-calls-result": Phrases(
        r"[\w ]{0,30}search exceeded the \d{1,3}-call safety limit",
        r"Tool call skipped: maximum tool calls limit",
        r"Tool call limit exceeded",
        r"Tool \S{1,120} has reached its usage limit",
        r"\{[^{}]{0,80}\"error_code\":\s?\"max_uses_exceeded",
        prefix=_WRAPPER,
    ),
    "context-result": Phrases(prefix=_WRAPPER),
    "auth": Phrases(
        _status("40[13]"),
        r"unauthori[sz]ed|unauthenticated|authentication[ _]?(?:error|failed)|permission_(?:error|denied)",
        r"(?:invalid|incorrect|missing|expired|no)[ _](?:x-)?api[ _-]?key|api[ _]key (?:not valid|expired|is invalid)",
        r"(?:OAuth|access|refresh|security) token.{0,40}(?:expired|revoked|invalid)|token refresh failed|invalid_grant",
    ),
    "rate-limit": Phrases(
        _status("429"),
        r"rate[ _-]?limit",
        r"too many (?:requests|tokens,? please wait)",
        r"throttl(?:ed|ing)",
        r"resource[ _](?:has been )?exhausted",
    ),
    "timeout": Phrases(
        _status("408|504|524"),
        r"(?:request|connection|read|stream|call|operation|response) (?:has )?timed out",
        r"(?:idle|gateway|request|read|connect|connection|headers|body|api)[ _]?time-?out|timeout[ _]?error",
        r"ETIMEDOUT|deadline[ _]exceeded",
    ),
    "server": Phrases(
        _status(r"5\d\d"),
        r"overloaded|at capacity|high demand|server[ _]?error|internal[ _]error|\bapi_error|bad gateway",
        r"(?:service|temporarily)[ _]?unavailable|upstream (?:connect )?error|provider returned (?:an )?error",
        r"(?:connection|network)[ _]?(?:error|refused|reset|closed|lost|failed)|unable to connect",
        r"ECONN(?:REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|fetch failed|socket hang up|^terminated$",
        r"stream (?:disconnected|closed|ended)",
    ),
    "rejected": Phrases(
        _status(r"4\d\d"), r"invalid_request|bad[ _]?request|not_found_error|model_not_found|content[ _]filter"
    ),
}

REQUESTED_TOKENS = (
    r"\((?P<input>\d{1,9}) (?:of text input|in the messages|in your prompt)\b[^()]{0,80}?\b(?P<output>\d{1,9}) "
    r"(?:in|for) the (?:output|completion)",
    r"exceed context limit: (?P<input>\d{1,9}) \+ (?P<output>\d{1,9})",
    r"is too large: (?P<output>\d{1,9})\..{0,120}? has (?P<input>\d{1,9}) input tokens",
    r"requested (?P<output>\d{1,9}) output tokens.{0,60}? (?P<input>\d{1,9}) input tokens",
)
"""How an overflow error divides the request between the prompt and the room for the reply."""

NOT_FOUND = Phrases(r"not found", r"no (?:such|results?|match)", r"does not exist", r"\b404\b")
ACKNOWLEDGEMENT = Phrases(
    r"$",
    r"no output",
    r"(?:ok|done|true|success|clicked|pressed|scrolled|replaced|wrote|updated)",
    r"status\W{1,5}(?:ok|success)",
    prefix=r"\W{0,9}",
)
WRAPPED_ERROR = Phrases(r"isError\W{1,4}true", r"\"errors?\\*\":\s?[\\\"{\[][\\\"{\[\s]{0,20}\w")
"""In JSON, also inside a string, as MCP clients often log a result."""
HTTP_ERROR = WRAPPED_ERROR.plus((r"HTTP/[\d.]{1,3} [45]\d\d", r"\"(?:status|code|status_?code)\":\s?[45]\d\d\b"))
EMPTY_RESULT = Phrases(r"\":\s?\[\]", r"\bno (?:results?|match|files)", r"nothing found")
OUTAGE = Phrases(
    r"\b50[234]\b", r"unavailable", r"bad gateway", r"connection (?:refused|reset)", r"ECONN(?:REFUSED|RESET)"
)


def named_tool(match: re.Match[str] | None) -> str | None:
    return None if match is None else next(name for name in match.groups() if name is not None)
