"""What every report says of the scan as a whole: what was read, spent and wasted, and what is left out."""

from loopscan.analytics.selection import described
from loopscan.model.costs import Cost
from loopscan.model.payloads import Json
from loopscan.model.results import Ceiling, Results
from loopscan.redact.redactor import inert
from loopscan.report import phrases
from loopscan.report.phrases import plural

Fact = tuple[str, str]
"""A caption and its text."""

SPLIT = {
    "input_usd": "input",
    "cache_read_usd": "cache reads",
    "cache_write_usd": "cache writes",
    "output_usd": "output",
}
_FAMILIES = {
    "loops": "loop",
    "budget_stops": "budget stop",
    "provider_errors": "provider error",
    "other_faults": "other fault",
}


def scope(results: Results) -> str:
    sessions = results.sessions
    runs, calls = sum([s.runs for s in sessions]), sum([s.calls for s in sessions])
    return f"{plural(len(sessions), 'session')} ({plural(runs, 'run')}, {plural(calls, 'tool call')})"


def incomplete(results: Results) -> str:
    return f"The scan is incomplete: {plural(sum(p.fatal for p in results.problems), 'problem')} with the input."


def conclusion(results: Results) -> str:
    """The headline of a report that has no tables."""
    if incidents := results.incidents:
        return f"{plural(len(incidents), 'incident')} in {scope(results)}."
    if any(result.continued for result in results.by_session):
        return f"No incident began in {scope(results)}, but one that began outside the filters went on."
    return f"No incidents in {'' if results.complete else 'the part that could be read: '}{scope(results)}."


def headline(results: Results, totals: Json) -> str:
    if totals["incidents"]:
        sessions = f"{totals['flagged_sessions']:,} of {plural(len(results.by_session), 'session')}"
        return f"{plural(totals['incidents'], 'incident')} in {sessions}, {totals['critical']:,} of them critical."
    if totals["continued"]:
        return f"No incident began, but {totals['continued']:,} that began outside the filters went on."
    return "No incidents." if results.complete else "No incidents in the part that could be read."


def overview(results: Results, totals: Json) -> list[Fact]:
    files = results.files
    cached = f" ({files.cached:,} unchanged)" if files.cached else ""
    found = [plural(totals[key], name) for key, name in _FAMILIES.items() if totals[key]]
    found += [phrases.near_misses(totals["near_misses"])] if totals["near_misses"] else []
    facts = [
        ("Files", f"{files.read:,} read{cached}, {files.passed_over:,} passed over, {files.failed:,} failed"),
        ("Scanned", scope(results)),
        ("Found", ", ".join(found)),
        ("Spent", _spent(totals)),
        ("Wasted", _wasted(totals) if totals["incidents"] or totals["continued"] else ""),
        ("Left behind", phrases.carried(totals["carried_tokens"], totals["carried_usd"])),
    ]
    return [fact for fact in facts if fact[1]] + conditions(results)


def brief_overview(results: Results) -> list[Fact]:
    """For a report that has no tables, and so need not wait for Polars."""
    spent, passed_over = Cost(), results.files.passed_over
    spent.add_up([row for result in results.by_session for row in result.summary.subtotals])
    facts = [
        ("Spent", phrases.spending(spent)),
        ("Passed over", f"{plural(passed_over, 'file')} with no agent log; --all lists them" if passed_over else ""),
    ]
    return [fact for fact in facts if fact[1]] + conditions(results)


def conditions(results: Results) -> list[Fact]:
    """The filters, dismissals and gates that shape the result."""
    facts = []
    if results.filters:
        untimed = results.without_clock
        left_out = f"; left out: {plural(untimed, 'session')} with no times" if untimed else ""
        facts.append(("Filters", inert(described(results.filters)) + left_out))
    settings = results.settings
    if chosen := {key: ",".join(names) for key in ("select", "ignore") if (names := getattr(settings, key))}:
        facts.append(("Detectors", described(chosen)))
    if results.dismissed:
        facts.append(("Dismissed", f"{plural(len(results.dismissed), 'finding')}, by the settings file"))
    if results.has_baseline:
        ids = [finding.id for finding in results.incidents]
        known, worse = sum(id in results.known for id in ids), sum(id in results.worse for id in ids)
        facts.append(("Baseline", f"{len(ids) - known - worse:,} new, {known:,} known, {worse:,} worse"))
    return facts + ([("Ceiling", ceiling_verdict(results.ceiling))] if results.ceiling else [])


def ceiling_verdict(ceiling: Ceiling) -> str:
    if ceiling.is_unjudged:
        return f"not met: the provider's errors ended {ceiling.lost_runs:,} of {plural(ceiling.runs, 'run')}"
    share = f"{ceiling.failing_runs:,} of {plural(ceiling.runs, 'run')} ({ceiling.rate:.1%}) would fail"
    return f"{'exceeded' if ceiling.exceeded else 'met'}: {share}, where {ceiling.max_rate * 100:g}% may"


def _spent(totals: Json) -> str:
    if totals["input_tokens"] is None and totals["spent_usd"] is None:
        return "unknown, as the logs record no tokens"
    parts = [phrases.spent(totals) if totals["spent_usd"] else "cost unknown"]
    if totals["input_tokens"] is not None:
        parts.append(
            f"{phrases.tokens(totals['input_tokens'])} tokens in, {phrases.tokens(totals['output_tokens'])} out"
        )
    gaps = [f"{phrases.tokens(totals['unpriced_tokens'])} tokens with no price"] if totals["unpriced_tokens"] else []
    gaps += [f"{plural(totals['unmeasured_turns'], 'turn')} with no usage"] if totals["unmeasured_turns"] else []
    return " · ".join(parts) + (f"; leaves out {' and '.join(gaps)}" if gaps else "")


def _wasted(totals: Json) -> str:
    parts = [plural(totals["wasted_calls"], "call")]
    if totals["wasted_tokens"]:
        parts.append(f"{phrases.wasted_tokens(totals)} tokens")
    if not totals["wasted_usd"]:
        return " · ".join([*parts, "cost unknown"] if totals["partial"] else parts)
    is_comparable = totals["spent_usd"] and not totals["partial"]
    share = f" ({totals['wasted_usd'] / totals['spent_usd']:.1%} of the spending)" if is_comparable else ""
    return " · ".join([*parts, phrases.wasted(totals) + share])


def main_part(row: Json) -> str:
    """Where most of a row's money went, such as "81% cache writes"."""
    if not (row["spent_usd"] and row["input_usd"] is not None):
        return ""
    key = max(SPLIT, key=lambda key: row[key])
    return f"{row[key] / row['spent_usd']:.0%} {SPLIT[key]}"
