"""Which findings an earlier report has already accepted, and which have outgrown it."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from loopscan.analytics.gates import Accept
from loopscan.model.findings import SEVERITY_RANK, Finding
from loopscan.model.results import Results
from loopscan.model.summaries import SessionSummary

_GROWTH, _LEAST_GROWTH = 2, 5
"""An incident is worse once it is twice as long, and longer by this many."""
_STOPS = "budget", "provider-error"


class _Entry(NamedTuple):
    finding: Finding
    session: SessionSummary


def apply_baseline(results: Results, baseline: Results, accept: Accept) -> None:
    accepted = list(_entries(baseline))
    is_old = not any(finding.first_call for finding, _ in accepted)
    by_place: dict[Hashable, list[_Entry]] = {}
    for entry in accepted:
        for key in _place_keys(entry, is_old):
            by_place.setdefault(key, []).append(entry)
    known, met, elsewhere = set[str](), set[int](), list[Finding]()

    def judge(finding: Finding, before: list[Finding]) -> None:
        if growth := _growth(finding, before):
            results.worse[finding.id] = growth
        else:
            known.add(finding.id)

    for finding, session in _entries(results):
        keys = _place_keys(_Entry(finding, session), is_old)
        nearby = {id(entry): entry for key in keys for entry in by_place.get(key, ())}
        same = [entry for entry in nearby.values() if _is_same(finding, entry.finding)]
        met.update(id(entry.finding) for entry in same)
        if not same:
            elsewhere.append(finding)
        elif _is_unchanged(same[0].session, session, is_old):
            known.add(finding.id)  # the log is as it was, though a newer loopscan may measure it otherwise
        else:
            judge(finding, [entry.finding for entry in same])
    if accept == "group" or (accept == "count" and not _is_same_archive(results, baseline)):
        spare = [finding for finding, _ in accepted if accept == "group" or id(finding) not in met]
        for finding, longest in _recurrences(elsewhere, spare, once_each=accept == "count"):
            judge(finding, [longest])
    results.has_baseline, results.known = True, frozenset(known)


def group_keys(finding: Finding) -> list[Hashable]:
    """Group ids differ between versions of loopscan, and the quoted call does not."""
    call = finding.evidence.call
    return [finding.group, *([(finding.category, finding.kind, finding.tool, call.text)] if call else [])]


def _is_same_archive(results: Results, baseline: Results) -> bool:
    """There, an incident that is gone was deleted or filtered out. Only a new round of runs replaces incidents."""

    def marks(scan: Results) -> set[Hashable]:
        return {
            (each.id, each.started or each.input_tokens) for each in scan.sessions if each.start or each.input_tokens
        }

    return not results.filters.keys() <= {"model", "agent"} or not marks(results).isdisjoint(marks(baseline))


def _entries(results: Results) -> Iterator[_Entry]:
    return (_Entry(finding, result.summary) for result in results.by_session for finding in result.findings)


def _place_keys(entry: _Entry, is_old: bool) -> list[Hashable]:
    """Version 0.1 gave some sessions other ids, so there a session is also known by its file and its size."""
    finding, session = entry
    marks = {"started": finding.started}
    sizes = {"calls": session.calls, "tokens": session.input_tokens, "turns": session.turns} if is_old else {}
    return [finding.id, (finding.session,), *((finding.source, *mark) for mark in (marks | sizes).items() if mark[1])]


def _is_unchanged(before: SessionSummary, now: SessionSummary, is_old: bool) -> bool:
    """Version 0.1 missed calls, turns or times in some formats."""
    if before.ended and now.ended and before.ended != now.ended:
        return False
    return (any if is_old else all)((before.calls == now.calls, before.turns == now.turns))


def _is_same(one: Finding, other: Finding) -> bool:
    """Ids and extents differ between versions of loopscan, so findings that overlap are one incident."""
    if one.id == other.id:
        return True
    if (one.category in _STOPS) != (other.category in _STOPS):
        return False
    if one.first_call and one.last_call and other.first_call and other.last_call:
        return one.first_call <= other.last_call and other.first_call <= one.last_call and _is_alike(one, other)
    if one.first_line and one.last_line and other.first_line and other.last_line:
        return one.first_line <= other.last_line and other.first_line <= one.last_line and _is_alike(one, other)
    return one.category == other.category and _is_alike(one, other) and (one.run == other.run or not other.first_call)


def _is_alike(one: Finding, other: Finding) -> bool:
    """An evaluation may reuse a session's id, and another incident may then stand in the same place."""
    if one.started and other.started and one.started == other.started and one.category == other.category:
        return True
    if one.category in _STOPS:
        return one.kind == other.kind or one.category != other.category
    return one.tool == other.tool or (one.category == other.category and "cycle" in (one.kind, other.kind))


def _recurrences(findings: list[Finding], spare: list[Finding], once_each: bool) -> Iterator[tuple[Finding, Finding]]:
    """Each finding that one of the spare ones stands for, with the worst of that group."""
    groups = {key: finding.group for finding in spare for key in group_keys(finding)}
    room: dict[str, list[Finding]] = {}
    for finding in sorted(spare, key=_size):
        room.setdefault(finding.group, []).append(finding)
    worst = {group: members[-1] for group, members in room.items()}
    for finding in sorted(findings, key=_size, reverse=True):
        group = next((groups[key] for key in group_keys(finding) if key in groups), None)
        if group and (members := room[group]) and (members[-1].severity != "info" or finding.severity == "info"):
            yield finding, worst[group]
            if once_each:
                members.pop()


def _size(finding: Finding) -> tuple[int, int]:
    return SEVERITY_RANK[finding.severity], finding.count


def _growth(finding: Finding, before: list[Finding]) -> str | None:
    count, severity = sum([each.count for each in before]), max(before, key=_size).severity
    if finding.count >= max(count * _GROWTH, count + _LEAST_GROWTH):
        return f"grew from {count:,} to {finding.count:,}"
    if SEVERITY_RANK[finding.severity] > SEVERITY_RANK[severity]:
        return f"rose from {severity} to {finding.severity}"
    return None
