"""The wording that the terminal, Markdown and HTML reports share."""

from loopscan.model.costs import Cost
from loopscan.model.findings import Finding, Outcome, Quote, worst_first
from loopscan.model.summaries import SessionResult, SessionSummary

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
    if usd is None:
        return UNKNOWN
    return ("~" if estimated else "") + (f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.3f}" if usd >= 0.001 else "<$0.001")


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
    if not (finding.tool and summary.startswith(finding.tool + " ")):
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
    if wasted.input_tokens or wasted.output_tokens:
        parts.append(f"{tokens(wasted.input_tokens)} tokens in, {tokens(wasted.output_tokens)} out")
        parts.append(
            money(wasted) + (" (estimated)" if wasted.cost_estimated else "") if wasted.cost_usd else "cost unknown"
        )
    elif parts:
        parts.append("tokens and cost unknown")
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
