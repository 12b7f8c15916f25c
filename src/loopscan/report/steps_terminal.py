"""One session's steps, for a terminal."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from loopscan.model.findings import Finding, worst_first
from loopscan.model.payloads import epoch, iso
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import inert
from loopscan.report import phrases
from loopscan.report.phrases import plural
from loopscan.report.session_view import Entry, Row, SessionView, Variant
from loopscan.report.sheets import Line, Sheet
from loopscan.report.terminal import COLOURS

_STATES = {"failed": "red", "blocked": "red", "stopped": "yellow", "no result": "yellow", "not run": "yellow"}
_KINDS = {"prompt": "bold magenta", "call": "bold", "reply": "green", "note": "yellow"}
_GUTTER, _COST = 9, 9
_VARIANTS = 4
_FULL_TEXT = 4000
_OTHER_SESSIONS = 10


def print_steps(view: SessionView, console: Console, steps: range | None, everything: bool) -> None:
    """`everything` unfolds the repeats and lets long text wrap."""
    _print_heading(view, console)
    lines = _Lines(view, console, everything)
    entries = _within(view.entries, steps) if steps else view.entries
    wanted = {entry.index for entry in entries}
    rows = [Row([each]) for each in entries] if everything else view.rows
    for row in rows:
        if kept := [entry for entry in row.entries if entry.index in wanted]:
            console.print(Text("\n").join(lines.of(Row(kept))), soft_wrap=True)
    console.print()
    for finding in sorted(view.findings, key=worst_first):
        where = " · ".join(filter(None, (phrases.steps(finding) or finding.locator, f"id {finding.id}")))
        console.print(Text.assemble(_named(finding), f": {phrases.verdict(finding)} ", (f"({where})", "dim")))
    if not view.findings:
        console.print(Text("No incident and no near miss in these steps."))


def other_sessions(results: list[SessionResult]) -> Sheet:
    lines = [
        Line(
            result.summary.id,
            (
                f"{result.summary.calls:,}",
                f"{sum(finding.severity != 'info' for finding in result.findings):,}",
                phrases.money(result.summary) if result.summary.cost_usd else "-",
            ),
        )
        for result in results[:_OTHER_SESSIONS]
    ]
    title = f"{plural(len(results), 'other session')}; --session ID shows one"
    return Sheet(title, ("Session", "Steps", "Incidents", "Spent"), lines)


def _print_heading(view: SessionView, console: Console) -> None:
    summary = view.summary
    names = " · ".join([phrases.harness(summary), *summary.models])
    console.print(Text.assemble((f"Session {summary.id}", "bold"), (f" · {names}", "dim")))
    console.print(Text(inert(summary.source), "dim"), soft_wrap=True)
    failed = sum(entry.kind == "call" and entry.state == "failed" for entry in view.entries)
    sizes = [plural(summary.runs, "run"), plural(summary.calls, "step") + (f" ({failed:,} failed)" if failed else "")]
    sizes += [phrases.duration(summary.seconds)] if summary.seconds else []
    console.print(Text(" · ".join(filter(None, [*sizes, phrases.spending(summary)]))))


def _within(entries: list[Entry], steps: range) -> list[Entry]:
    """The calls with these numbers, and whatever else stands between the calls around them."""
    before = [entry.index for entry in entries if entry.step and entry.step < steps.start]
    after = [entry.index for entry in entries if entry.step and entry.step >= steps.stop]
    return entries[before[-1] + 1 if before else 0 : after[0] if after else None]


def _named(finding: Finding) -> Text:
    severity = "near miss" if finding.severity == "info" else finding.severity
    return Text(f"{severity} {phrases.label(finding)}", f"bold {COLOURS[finding.severity]}")


class _Lines:
    def __init__(self, view: SessionView, console: Console, everything: bool) -> None:
        self._view, self._console, self._everything = view, console, everything
        self._room = max(20, console.width - _GUTTER - _COST - 2)
        self._told: set[str] = set()
        self._is_first = True

    def of(self, row: Row) -> Iterator[Text]:
        first = row.entries[0]
        if first.kind == "prompt" or self._is_first:
            time = iso(epoch(first.event.time))
            yield Text(f"\n{'':{_GUTTER + 2}}{phrases.clock(time)}" if time else "", "dim")
        self._is_first = False
        for finding in row.findings:
            if finding.id not in self._told:
                self._told.add(finding.id)
                yield self._line("", Text.assemble(_named(finding), f", id {finding.id}"), row)
        cost, variants = self._view.cost(row.entries), row.variants()
        number, money = row.steps.rpartition(" ")[2].replace(",", ""), phrases.money(cost) if cost.cost_usd else ""
        if not money and cost.input_tokens:
            money = f"{(cost.input_tokens + (cost.output_tokens or 0)) / 1000:,.0f}k tok"
        for place, text in enumerate(text for variant in variants[:_VARIANTS] for text in self._variant(variant)):
            yield self._line("", text, row) if place else self._line(number, text, row, money)
        if rest := sum([len(variant.entries) for variant in variants[_VARIANTS:]]):
            yield self._line("", Text(f"and {rest:,} more like these; --all unfolds them", "dim"), row)

    def _variant(self, variant: Variant) -> Iterator[Text]:
        entry, times = variant.entries[0], len(variant.entries)
        has_failed, is_call = entry.state != "ok", entry.kind == "call"
        words = self._view.words(entry, _FULL_TEXT if self._everything else 4 * self._room)
        count = (f"\N{MULTIPLICATION SIGN}{times:,} ", "bold") if times > 1 else ""
        style = _STATES[entry.state] if has_failed and not is_call else _KINDS[entry.kind]
        yield from self._fitted(Text.assemble(count, (entry.title, style), " "), words.text, "", not is_call)
        if self._everything and words.said:
            yield from self._fitted(Text("  said ", "dim"), words.said, "dim", True)
        if is_call:
            state = Text.assemble(("  → ", "dim"), (f"{entry.state}: ", _STATES[entry.state]) if has_failed else "")
            yield from self._fitted(state, words.result or "", "" if has_failed else "dim", has_failed)

    def _fitted(self, start: Text, text: str, style: str, has_ending: bool) -> Iterator[Text]:
        """A message or an error gets a second line for its ending, where the point often is."""
        if self._everything:
            first, *more = start.append(text.strip(), style).wrap(self._console, self._room - 4, overflow="fold")
            yield from (first, *(Text("    ") + line for line in more))
            return
        text, room = _one_line(text), max(0, self._room - start.cell_len)
        if not has_ending or len(text) <= room:
            yield start.append(text, style)
            return
        head = text[: room + 1].rpartition(" ")[0] or text[:room]
        rest, room = text[len(head) :].lstrip(), self._room - 4
        yield start.append(head, style)
        yield Text(f"    {rest if len(rest) <= room else '…' + rest[1 - room :]}", style)

    def _line(self, number: str, text: Text, row: Row, money: str = "") -> Text:
        findings = row.findings
        bar = ("│", COLOURS[min(findings, key=worst_first).severity]) if findings else " "
        text.truncate(self._room, overflow="ellipsis", pad=bool(money))
        return Text.assemble((f"{number:>{_GUTTER}}", "dim"), bar, " ", text, (money and f"{money:>{_COST}}", "dim"))


def _one_line(text: str) -> str:
    return (" " if text.startswith(("{", "[\n")) else " ↵ ").join(
        " ".join(words) for line in text.splitlines() if (words := line.split())
    )
