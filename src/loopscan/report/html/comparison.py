"""The page of a comparison. It needs no script."""

from typing import TYPE_CHECKING

from loopscan.report.comparison import MEASURES, remarks, sheets
from loopscan.report.html.rendering import now, render
from loopscan.report.log_names import common_folder

if TYPE_CHECKING:
    from loopscan.analytics.comparison import Comparison

_GROUPS = 200


def render_comparison(comparison: Comparison) -> str:
    rates = {
        MEASURES[name]: difference
        for name, difference in comparison.rates.items()
        if name == "incidents" or difference.before.hits or difference.after.hits
    }
    figures, *groups = sheets(comparison, everything=True)
    sides = {"Before": comparison.before.results, "After": comparison.after.results}
    return render(
        "comparison.html",
        comparison=comparison,
        sides=[(name, each, common_folder([s.source for s in each.sessions])) for name, each in sides.items()],
        rates=rates,
        scale=max(rate.high for each in rates.values() for rate in (each.before, each.after)) or 1.0,
        figures=figures,
        groups=[sheet._replace(lines=sheet.lines[:_GROUPS], hidden=len(sheet.lines[_GROUPS:])) for sheet in groups],
        remarks=remarks(comparison),
        now=now(),
    )
