"""The wording that the terminal, Markdown and HTML reports share."""

from loopscan.model.costs import Cost
from loopscan.model.findings import NO_TOOL, Finding, Outcome, Quote, worst_first
from loopscan.model.payloads import Json
from loopscan.model.problems import Problem
from loopscan.model.summaries import SessionResult, SessionSummary
from loopscan.redact.redactor import inert

UNKNOWN = "unknown"

_ENDINGS: dict[Outcome, tuple[str, str]] = {
    "recovered": ("the agent recovered", "The agent got past it and went on."),
    "answered": ("the agent stopped and answered", "The agent stopped trying and answered."),
    "failed": ("the run ended on an error", "The run ended on the provider's error, with no answer."),
    "interrupted": ("the run was interrupted", "An abort, an error or a new message ended the run."),
    "blocked": ("a loop guard blocked it", "A loop guard blocked the call, and no answer followed."),
    "budget": ("the run ended on a limit", "The run ended on a limit, with no full answer."),
    "silent": ("nobody got an answer", "The run ended without an error, and nobody got an answer."),
    "unfinished": ("the agent never answered", "The log ends with no answer."),
    "ongoing": ("the run is still going", "Not yet."),
}
_EXPECTED = {
    "loop": "The agent uses each result and moves on, or stops and says that it is stuck.",
    "unknown-tool": "The model calls only tools that are on offer, and a wrong name is reported back to it.",
    "budget": "The run finishes within its limits, or says what is left undone.",
    "provider-error": "The provider answers each request, or the run waits and tries again.",
    "leaked-call": "A tool call arrives as a call and is run.",
    "silent-exit": "Every run ends with an answer or an error.",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tokens(count: int | None) -> str:
    if count is None:
        return UNKNOWN
    return f"{count / 1e9:.2f}B" if count >= 1e9 else f"{count / 1e6:.2f}M" if count >= 1e6 else f"{count:,}"


def dollars(usd: float | None, estimated: bool = False) -> str:
    if not usd:
        return UNKNOWN if usd is None else "$0"
    if usd < 0.001:
        return "<$0.001"
    return ("~" if estimated else "") + (f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.3f}")


def spent(row: Json) -> str:
    """Of a row of any table, as are the next two."""
    return _sum(row["spent_usd"], row["spent_estimated"], row["spent_partial"])


def wasted(row: Json) -> str:
    return _sum(row["wasted_usd"], row["estimated"], row["partial"]) if _wastes(row) else "$0"


def wasted_tokens(row: Json) -> str:
    if not _wastes(row):
        return "0"
    return "-" if row["wasted_tokens"] is None else tokens(row["wasted_tokens"]) + "+" * row["tokens_partial"]


def _wastes(row: Json) -> bool:
    return bool(row["wasted_calls"] or row["wasted_weight"])


def _sum(usd: float | None, estimated: bool, partial: bool) -> str:
    return "-" if usd is None else dollars(usd, estimated) + "+" * partial


def interval(low: float, high: float) -> str:
    digits = 1 if high < 0.1 else 0
    return f"{low * 100:.{digits}f}-{high:.{digits}%}"


def group_name(row: Json) -> str:
    return str(row["kind"] if row["tool"] == NO_TOOL else f"{row['kind']} on {row['tool']}")


def near_misses(count: int) -> str:
    return f"{count:,} near miss{'' if count == 1 else 'es'}"


def spending(cost: Cost) -> str:
    """Empty where the log records neither tokens nor cost."""
    parts = [money(cost)] if cost.cost_usd else []
    if cost.input_tokens or cost.output_tokens:
        more = "+" * any(row.unmeasured_turns for row in cost.subtotals)
        parts.insert(0, f"{tokens(cost.input_tokens)}{more} tokens in, {tokens(cost.output_tokens)}{more} out")
    if unpriced := cost.unpriced:
        names = ", ".join(model or "an unnamed model" for model in unpriced[:3]) + (" and more" if unpriced[3:] else "")
        parts.append(f"no price for {names}")
    return " · ".join(parts)


def carried(count: int | None, usd: float | None) -> str:
    """What loops added to the context, counted each time that a later turn read it."""
    cost = f" · {dollars(usd, estimated=True)}" if usd else ""
    return f"{tokens(count)} tokens of context, read again by later turns{cost}" if count else ""


def steps(finding: Finding) -> str:
    return steps_between(finding.first_call, finding.last_call) if finding.first_call and finding.last_call else ""


def steps_between(first: int, last: int) -> str:
    return f"step {first:,}" if first == last else f"steps {first:,}\N{EN DASH}{last:,}"


def reasons(finding: Finding) -> str:
    text = "; ".join(reason.rstrip(".") for reason in finding.reasons)
    return f"{text[:1].upper()}{text[1:]}." if text else ""


def problem(problem: Problem) -> str:
    return f"{inert(problem.source)}{f':{problem.line}' if problem.line else ''}: {problem.message}"


def money(cost: Cost) -> str:
    return dollars(cost.cost_usd, cost.cost_estimated) + ("+" if cost.cost_usd and cost.partial else "")


def duration(seconds: float | None) -> str:
    if seconds is None:
        return UNKNOWN
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s" if minutes else f"{rest} s"


def clock(time: str | None) -> str:
    return f"{time[:10]} {time[11:19]} UTC" if time else UNKNOWN


def label(finding: Finding) -> str:
    return finding.category if finding.kind == finding.category else f"{finding.category}/{finding.kind}"


def counted(finding: Finding) -> str:
    """What the finding's `count` counts."""
    units = {"text": "repeats", "storm": "runs", "silent-exit": "runs", "leaked-call": "messages"}
    by_category = {"budget": "stops", "provider-error": "requests"}
    return by_category.get(finding.category) or units.get(finding.kind, "calls")


def verdict(finding: Finding) -> str:
    """One sentence. A leading tool name keeps its spelling."""
    summary = finding.summary
    if not (finding.tool and summary.startswith((f"{finding.tool} ", f"{finding.tool},"))):
        summary = summary[:1].upper() + summary[1:]
    says_it_already = finding.category == "provider-error" or (finding.category, finding.outcome) == (
        "budget",
        "budget",
    )
    says_it_already = says_it_already or finding.severity == "info"
    return f"{summary}." if says_it_already else f"{summary}; {_ending(finding)[0]}."


def also(stop: Finding) -> str:
    """A budget stop within another finding's story, which tells the ending itself."""
    return f"{stop.summary[:1].upper()}{stop.summary[1:]}."


def ending(finding: Finding) -> str:
    return _ending(finding)[1]


def _ending(finding: Finding) -> tuple[str, str]:
    """A loop of replies or of runs is made of answers, so it cannot be said to lack one."""
    if finding.outcome == "unfinished" and finding.kind in ("text", "storm"):
        return "the log ends there", "It was still going on where the log ends."
    return _ENDINGS[finding.outcome]


def expected(finding: Finding) -> str:
    return _EXPECTED[finding.category]


def waste(finding: Finding) -> str | None:
    """None where nothing came after the first occurrence."""
    wasted = finding.wasted
    parts = [plural(wasted.calls, "call")] if wasted.calls else []
    if parts or spending(wasted):
        parts.append(spending(wasted) or "tokens and cost unknown")
    if wasted.seconds:
        parts.append(duration(wasted.seconds))
    if finding.duplicates:
        parts.append(plural(finding.duplicates, "duplicate side effect"))
    return " · ".join(parts) or None


def harness(summary: SessionSummary) -> str:
    return " ".join(filter(None, (summary.label, summary.version)))


def quotes(finding: Finding) -> list[tuple[str, Quote]]:
    """The evidence in reading order, each piece with its caption."""
    evidence = finding.evidence
    is_call = evidence.result is not None or (finding.tool is not None and finding.category != "leaked-call")
    pieces = [
        ("Last useful", evidence.last_useful),
        ("Largest", evidence.filled_context),
        ("Call" if is_call else "Logged", evidence.call),
        ("Result", evidence.result),
        *(("Then", quote) for quote in evidence.varied[1:] if finding.kind == "cycle"),
        *(("Varied", quote) for quote in evidence.varied if finding.kind != "cycle"),
        ("Server log", evidence.server_log),
    ]
    return [(caption, quote) for caption, quote in pieces if quote is not None]


def phases(finding: Finding) -> str:
    return " → ".join(
        f"{phase.calls:,} {phase.name.replace('-', ' ')} (from {phase.where})" for phase in finding.phases
    )


def stories(result: SessionResult) -> list[tuple[Finding, list[Finding]]]:
    """Each finding, worst first, with the budget stops that belong to its story."""
    by_id = {finding.id: finding for finding in result.findings}
    told: set[str] = set()
    found = []
    for finding in sorted(result.findings, key=lambda f: (f.category == "budget", worst_first(f))):
        if finding.id not in told:
            stops = [
                by_id[id] for id in finding.related if id in by_id and id not in told and finding.category != "budget"
            ]
            told.update(stop.id for stop in stops)
            found.append((finding, stops))
    return sorted(found, key=lambda story: worst_first(story[0]))
