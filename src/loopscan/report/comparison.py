"""The words and the JSON of a comparison of two scans."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import msgspec

from loopscan.model.payloads import Json
from loopscan.report import phrases
from loopscan.report.overview import conditions, incomplete
from loopscan.report.phrases import dollars, plural
from loopscan.report.sheets import Line, Sheet
from loopscan.version import __version__

if TYPE_CHECKING:
    from loopscan.analytics.comparison import Comparison, Difference, Length, Rate

SCHEMA_VERSION = 1

MEASURES = {
    "incidents": "Runs with an incident",
    "loops": "Runs with a loop",
    "budget_stops": "Runs stopped by a limit",
    "provider_errors": "Runs lost to the provider",
}
_GROUPS = 5


def verdict(comparison: Comparison) -> str:
    change, decider, lost = comparison.change, comparison.decided_by, comparison.rates["provider_errors"]
    if decider == "length":
        length = comparison.length
        moved = "grew" if change == "worse" else "shrank"
        finding = f"incidents {moved} from {length.before:g} to {length.after:g} wasted calls at the median"
        sentence = f"{change.title()}: {finding} ({_p(length.p_value)})."
    else:
        rates = comparison.rates[decider]
        before, after, runs = rates.before, rates.after, MEASURES[decider].lower()
        if change != "same":
            moved = "rose" if change == "worse" else "fell"
            sentence = (
                f"{change.title()}: {runs} {moved} from {before.rate:.1%} to {after.rate:.1%} ({_p(rates.p_value)})."
            )
        elif before.hits or after.hits:
            counts = f"{before.hits:,} of {before.runs:,} before and {after.hits:,} of {after.runs:,} after"
            cause = "chance" if lost.change == "same" else "chance or the provider's errors"
            sentence = f"No clear change: {runs} were {counts}, which {cause} can explain ({_p(rates.p_value)})."
        else:
            sentence = f"No change: no incident in {plural(before.runs, 'run')} before or {after.runs:,} after."
    if lost.change != "same":
        sentence += f" The provider failed {lost.before.rate:.1%} of runs before and {lost.after.rate:.1%} after."
    return sentence if comparison.complete else f"{sentence} Part of the input could not be read."


def figures(comparison: Comparison) -> list[tuple[str, str, str, str]]:
    """A caption, the figure before and after, and the result of its test."""
    before, after, length = comparison.before.tables.totals, comparison.after.tables.totals, comparison.length
    both = before, after
    rows = [
        ("Sessions", *(f"{side['sessions']:,}" for side in both), ""),
        ("Runs", *(f"{s['runs']:,}" for s in both), ""),
    ]
    for name, rates in comparison.rates.items():
        if name == "incidents" or rates.before.hits or rates.after.hits:
            rows.append((MEASURES[name], _rate(rates.before), _rate(rates.after), _test(rates)))
    if before["wasted_calls"] or after["wasted_calls"]:
        medians = ("-" if median is None else f"{median:g}" for median in (length.before, length.after))
        rows.append(("Wasted calls", *(f"{side['wasted_calls']:,}" for side in both), ""))
        rows.append(("Median, where any", *medians, _test(length) if length.before and length.after else ""))
        rows.append(("Wasted tokens", *map(phrases.wasted_tokens, both), ""))
    if before["spent_usd"] or after["spent_usd"]:
        rows.append(("Wasted", *map(phrases.wasted, both), ""))
        rows.append(("Spent", *map(phrases.spent, both), ""))
        rows.append(("Spent a run", *map(_per_run, both), ""))
    return [(caption, old, new, test) for caption, old, new, test in rows]


def sheets(comparison: Comparison, everything: bool) -> Iterator[Sheet]:
    lines = [Line(caption, rest) for caption, *rest in figures(comparison)]
    yield Sheet("Figures, with 95% intervals", ("", "Before", "After", "Change"), lines)
    for key, title in ("new", "New incidents"), ("gone", "Incidents that are gone"), ("both", "Incidents in both"):
        pairs = comparison.groups[key]
        shown = list(map(_group, pairs if everything else pairs[:_GROUPS]))
        yield Sheet(title, ("Incident", "Before", "After"), shown, len(pairs) - len(shown))


def remarks(comparison: Comparison) -> list[str]:
    """What each side leaves out."""
    lines = []
    for name, side in ("Before", comparison.before), ("After", comparison.after):
        results, passed_over = side.results, side.results.files.passed_over
        facts = [f"{caption.lower()}: {text}" for caption, text in conditions(results)]
        facts += [f"{plural(passed_over, 'file')} passed over"] if passed_over else []
        lines += [f"{name}: {fact}" for fact in facts + ([] if results.complete else [incomplete(results)])]
    return lines


def as_data(comparison: Comparison) -> Json:
    sides = {
        name: {
            "complete": side.results.complete,
            "filters": side.results.filters,
            "passed_over": side.results.files.passed_over,
            "dismissed": len(side.results.dismissed),
            "totals": side.tables.totals,
        }
        for name, side in (("before", comparison.before), ("after", comparison.after))
    }
    return {
        "comparison_schema": SCHEMA_VERSION,
        "version": __version__,
        "verdict": verdict(comparison),
        "change": comparison.change,
        "complete": comparison.complete,
        "rates": msgspec.to_builtins(comparison.rates),
        "length": msgspec.to_builtins(comparison.length),
        **sides,
        **comparison.groups,
    }


def _group(pair: Json) -> Line:
    row = pair["after"] or pair["before"]
    sizes = list(map(_size, pair.values()))
    is_one = all(side["incidents"] == 1 for side in pair.values() if side) and not all(pair.values())
    name, notes = phrases.group_name(row), [f"the worst: {row['summary']}", f"group {row['group']}"]
    if is_one:
        name, notes = row["summary"], [f"{row['kind']} · group {row['group']}"]
    return Line(name, sizes, notes, ("critical" if row["critical"] else "warning") if pair["after"] else "")


def _size(row: Json | None) -> str:
    if row is None:
        return "-"
    return plural(row["incidents"], "time") + (
        f", {plural(row['wasted_calls'], 'call')}" if row["wasted_calls"] else ""
    )


def _rate(rate: Rate) -> str:
    return f"{rate.rate:.1%} ({phrases.interval(rate.low, rate.high)})"


def _test(result: Difference | Length) -> str:
    return _p(result.p_value) if result.change == "same" else f"{result.change}, {_p(result.p_value)}"


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}" if p < 0.1 else f"p = {p:.2f}"


def _per_run(totals: Json) -> str:
    if not (totals["spent_usd"] and totals["runs"]):
        return "-"
    return dollars(totals["spent_usd"] / totals["runs"], totals["spent_estimated"]) + "+" * bool(
        totals["spent_partial"]
    )
