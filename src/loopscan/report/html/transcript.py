"""The data behind a session's timeline and transcript, at a size that does not grow with the session."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from loopscan.model.findings import Finding
from loopscan.model.payloads import Json, count, epoch
from loopscan.report import phrases
from loopscan.report.session_view import Entry, Row, SessionView, Variant

_TOOL_LANES = 8
_USER, _MODEL, _OTHER_TOOLS = "user", "model", "other tools"


class Detail(NamedTuple):
    points: int
    quotes: int
    characters: int


def transcript_of(view: SessionView, findings: list[Finding], detail: Detail) -> Json:
    """`findings` are those that the page tells of. Whatever the detail, each keeps its first and last entry."""
    members = {finding.id: view.entries_of(finding) for finding in findings}
    variants = [row.variants() for row in view.rows]
    firsts = {entries[0].index for entries in members.values()}
    edges = firsts | {entries[-1].index for entries in members.values()}
    quoted = _worth_quoting(view, variants, edges, detail.quotes)
    quoted |= {each.entries[0].index for own in variants for each in own if _holds_any(each, firsts)}
    lanes = _lanes(view.entries)
    bands = [_band(view, finding, members[finding.id]) for finding in findings]
    kept = _thinned(view.entries, lanes, detail.points) | edges | quoted
    kept |= {mark["index"] for band in bands for mark in band["marks"]}
    variant_of = {e.index: each.entries[0].index for own in variants for each in own for e in each.entries}
    return {
        "lanes": list(dict.fromkeys(lanes.values())),
        "points": list(_points(view, sorted(kept), lanes, variant_of)),
        "rows": list(_rows(view, variants, quoted, detail.characters)),
        "bands": bands,
        "thinned": len(kept) < len(view.entries),
        "steps": len(view.session.calls),
        "estimated": view.summary.cost_estimated,
    }


def _holds_any(variant: Variant, indexes: set[int]) -> bool:
    return any(entry.index in indexes for entry in variant.entries)


def _worth_quoting(view: SessionView, variants: list[list[Variant]], edges: set[int], most: int) -> set[int]:
    """What lies nearest to an incident's start or end, or to the session's. Of a long fold, both ends."""
    starts = [row.entries[0].index for row in view.rows]
    anchors = sorted({0, len(starts) - 1, *(bisect_left(starts, index + 1) - 1 for index in edges)})
    ranked = []
    for place, own in enumerate(variants):
        after = bisect_left(anchors, place)
        distance = min(anchors[after] - place, abs(place - anchors[after - 1]))
        ranked += [(distance + min(n, 4 * (len(own) - n)), each.entries[0].index) for n, each in enumerate(own)]
    return {index for _, index in sorted(ranked)[:most]}


def _lanes(entries: list[Entry]) -> dict[tuple[bool, str], str]:
    """From top to bottom. A tool that is part of an incident has a lane before a tool that is merely busy."""
    calls = [entry for entry in entries if entry.step]
    busy, flagged = Counter(e.title for e in calls), {e.title for e in calls if e.finding}
    tools = sorted(busy, key=lambda tool: (tool not in flagged, -busy[tool]))
    own = tools if len(tools) <= _TOOL_LANES + 1 else tools[:_TOOL_LANES]
    speakers = {_speaker(entry) for entry in entries if not entry.step}
    lanes = {(False, speaker): speaker for speaker in (_USER, _MODEL) if speaker in speakers}
    # The space keeps a tool called "user" or "model" out of those lanes.
    return lanes | {(True, tool): f" {tool}" if tool in own else _OTHER_TOOLS for tool in tools}


def _lane_of(entry: Entry, lanes: dict[tuple[bool, str], str]) -> str:
    return lanes[True, entry.title] if entry.step else _speaker(entry)


def _speaker(entry: Entry) -> str:
    return _USER if entry.kind == "prompt" else _MODEL


def _thinned(entries: list[Entry], lanes: dict[tuple[bool, str], str], most: int) -> set[int]:
    """In each stretch of the session, the first entry of every lane and state."""
    looks = [(_lane_of(entry, lanes), entry.kind, entry.state) for entry in entries]
    width = max(1, len(entries) // most)
    while True:
        kept = {(index // width, looks[index]): index for index in reversed(range(len(entries)))}
        if len(kept) <= most or width > len(entries):
            return {*kept.values(), *(entry.index for entry in entries[-1:])}
        width *= 2


def _points(
    view: SessionView, kept: list[int], lanes: dict[tuple[bool, str], str], variant_of: dict[int, int]
) -> Iterator[Json]:
    spent, counted = 0.0, 0
    for index in kept:
        entry = view.entries[index]
        spent += view.cost(view.entries[counted : index + 1]).cost_usd or 0.0
        counted, time = index + 1, epoch(entry.event.time)
        yield {
            "index": index,
            "step": entry.step,
            "kind": entry.kind,
            "title": entry.title,
            "state": entry.state,
            "lane": _lane_of(entry, lanes),
            "where": view.where(entry),
            "time": time and round(time, 1),
            "context": (count(entry.turn.usage.input) or None) if entry.turn and entry.turn.usage else None,
            "spent": float(f"{spent:.4g}"),
            "variant": variant_of[index],
        }


def _rows(view: SessionView, variants: list[list[Variant]], quoted: set[int], characters: int) -> Iterator[Json]:
    """Neighbouring rows of which nothing is quoted become one."""

    def is_quoted(pair: tuple[Row, list[Variant]]) -> bool:
        return any(each.entries[0].index in quoted for each in pair[1])

    for has_quotes, pairs in groupby(zip(view.rows, variants, strict=True), is_quoted):
        if has_quotes:
            for row, own in pairs:
                shown = [_variant(view, each, characters) for each in own if each.entries[0].index in quoted]
                yield _row(view, row) | {"variants": shown, "distinct": len(own)}
        else:
            yield _row(view, Row([entry for row, _ in pairs for entry in row.entries])) | {"variants": []}


def _row(view: SessionView, row: Row) -> Json:
    cost = view.cost(row.entries)
    return {
        "first": row.entries[0].index,
        "size": len(row.entries),
        "steps": row.steps,
        "holds": _counted(row.entries),
        "cost": phrases.money(cost) if cost.cost_usd else None,
        "findings": [finding.id for finding in row.findings],
    }


def _counted(entries: Iterable[Entry]) -> str:
    kinds = Counter(entry.kind for entry in entries)
    return ", ".join(
        f"{n:,} replies" if kind == "reply" and n > 1 else phrases.plural(n, kind) for kind, n in kinds.items()
    )


def _variant(view: SessionView, variant: Variant, characters: int) -> Json:
    first = variant.entries[0]
    shown = {
        "index": first.index,
        "times": len(variant.entries),
        **msgspec.structs.asdict(view.words(first, characters)),
    }
    if variant.like:
        text, result = view.changes(variant.like, first, characters)
        shown["changes"] = {"since": variant.like.step, "text": text, "result": result}
    return shown


def _band(view: SessionView, finding: Finding, entries: list[Entry]) -> Json:
    return {
        "id": finding.id,
        "first": entries[0].index,
        "last": entries[-1].index,
        "severity": finding.severity,
        "label": ("near miss" if finding.severity == "info" and finding.category == "loop" else finding.kind)
        + (f" \N{MULTIPLICATION SIGN}{finding.count:,}" if finding.count > 1 else ""),
        "marks": list(_marks(view, finding, entries)),
    }


def _marks(view: SessionView, finding: Finding, entries: list[Entry]) -> Iterator[Json]:
    """Steps within an incident at which something happened, or would have."""
    calls, done = [entry.index for entry in entries if entry.step], 0
    for phase in finding.phases:
        if 0 < done < len(calls):
            yield {"index": calls[done], "text": phase.name.replace("-", " "), "estimate": False}
        done += phase.calls
    for guard in finding.guards:
        if step := guard.blocked_at or guard.warned_at:
            index = view.entry_of(view.session.calls[step - 1]).index
            yield {
                "index": index,
                "text": f"{guard.guard} would {'block' if guard.blocked_at else 'warn'}",
                "estimate": True,
            }
