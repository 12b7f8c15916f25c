"""A comparison of two scans, with the reports that can be made of it."""

from loopscan.analytics import comparison
from loopscan.model.payloads import Json
from loopscan.report.comparison import as_data, figures, verdict
from loopscan.report.markdown import comparison_as_markdown
from loopscan.report.notebook import figures_html


class Comparison(comparison.Comparison):
    @property
    def verdict(self) -> str:
        return verdict(self)

    def to_dict(self) -> Json:
        return as_data(self)

    def to_markdown(self) -> str:
        return comparison_as_markdown(self)

    def to_html(self) -> str:
        from loopscan.report.html.comparison import render_comparison

        return render_comparison(self)

    def __repr__(self) -> str:
        return f"<Comparison: {self.verdict}>"

    def _repr_html_(self) -> str:
        return figures_html(self.verdict, [("", "Before", "After", "Change"), *figures(self)])
