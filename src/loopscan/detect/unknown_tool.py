"""Calls to tools that do not exist, are misspelt, or were not on offer."""

import re
from collections.abc import Iterator
from functools import lru_cache

from loopscan.detect.effects import DISPATCH_FIELDS
from loopscan.detect.errors import error_text
from loopscan.detect.incident import Case, Incident, times
from loopscan.detect.verdict import verdict_on
from loopscan.model import wording
from loopscan.model.events import Call, Event, Offer, Turn
from loopscan.model.harness import Harness
from loopscan.model.payloads import obj, text_of

_ALIASES = {"bash": "exec", "shell": "exec"}
_DECORATION = r"(?s)^(?:functions?|tools?|default_api)[.:/_]|<\|.*|:\d+$"
_NAME = r"[\w.$-]{1,120}"
_NEAREST = 3
_NEAR_ON_OFFER, _NEAR_OTHERWISE = 50, 70
"""Percent alike. A name that may not have been on offer has to be closer."""


def detect(case: Case) -> Iterator[Incident]:
    attempts = _attempts(case)
    if attempts:
        tools = _KnownTools(case, {event.step for events in attempts.values() for event in events})
        for name, events in attempts.items():
            yield _incident(name, sorted(events, key=lambda event: event.step), tools, case)


def _attempts(case: Case) -> dict[str, list[Event]]:
    given = Offer(frozenset(case.settings.tools), complete=True) if case.settings.tools else None
    harness = case.session.harness
    attempts: dict[str, list[Event]] = {}
    refusals = {call.step for call in case.possible_refusals}
    for call in case.unconfirmed:
        if call.status == "running" or call.exit_code:
            continue
        name = _refused_name(call, harness) if call.step in refusals else None
        if name is None and _is_not_on_offer(call, given, harness):
            name = call.name
        if name is not None:
            attempts.setdefault(name, []).append(call)
        elif call.name in attempts and verdict_on(call, harness) == "blocked":
            attempts[call.name].append(call)
    for _, event in case.errors:
        if name := wording.named_tool(harness.says("refused-tool").find(error_text(event))):
            attempts.setdefault(name, []).append(event)
    return attempts


def _refused_name(call: Call, harness: Harness) -> str | None:
    """A "not found" is usually about the task, so the text must name the very tool that was called."""
    named = wording.named_tool(harness.says("unknown-tool").opens(text_of(call.result)))
    if named is not None and named.strip() in (call.name.strip(), call.name.rpartition(".")[2]):
        return call.name
    if named and named in (obj(call.decoded_arguments()).get(field) for field in (*DISPATCH_FIELDS, "name", "id")):
        return named
    return None


def _is_not_on_offer(call: Call, given: Offer | None, harness: Harness) -> bool:
    offer = call.turn.offer if call.turn.offer and call.turn.offer.complete else given
    if offer is None or call.hosted or call.name in offer.names or (given and call.name in given.names):
        return False
    if not offer.inherited:
        return not call.name.startswith("(")
    # The list may have been different then, so the call must also have come to nothing.
    return bool(call.arguments) and call.status in ("unanswered", "answered") and verdict_on(call, harness) != "ok"


class _KnownTools:
    """The names that a session shows to be real, gathered once however many wrong ones it has."""

    def __init__(self, case: Case, failed: set[int]) -> None:
        session = case.session
        offers = {turn.offer for turn in session.turns if turn.offer}
        self._given = frozenset(case.settings.tools)
        self._worked = {c.name for c in session.calls if c.status in ("ok", "running") and c.step not in failed}
        self.real = self._given.union(
            self._worked, session.harness.tools, session.known_tools, *(offer.names for offer in offers)
        )
        self._spellings = lru_cache(maxsize=8)(self._spell)

    def like(self, name: str, offered: frozenset[str], listed: frozenset[str]) -> tuple[str | None, list[str]]:
        """The tool of which this is another spelling, and the nearest names."""
        from rapidfuzz import fuzz, process

        spellings, plain = self._spellings(offered, listed), _plain(name)
        forms = plain, _ALIASES.get(plain), _plain(re.split(r"\.|__", name)[-1])
        meant = next((spellings[form] for form in forms if form and form in spellings), None)
        cutoff = _NEAR_ON_OFFER if offered or listed or self._given else _NEAR_OTHERWISE
        close = process.extract(plain, spellings.keys(), scorer=fuzz.ratio, limit=_NEAREST, score_cutoff=cutoff)
        nearest = [spellings[spelling] for spelling, _, _ in close]
        return meant, list(dict.fromkeys([meant, *nearest] if meant else nearest))[:_NEAREST]

    def _spell(self, offered: frozenset[str], listed: frozenset[str]) -> dict[str, str]:
        on_offer = offered | listed | self._given
        return {_plain(name): name for name in sorted(on_offer | self._worked if on_offer else self.real)}


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(_DECORATION, "", name.strip()[:200]).lower())


def _incident(name: str, events: list[Event], tools: _KnownTools, case: Case) -> Incident:
    session, last = case.session, events[-1]
    offer = last.turn.offer if isinstance(last, Call) else last.offer if isinstance(last, Turn) else None
    listed = listed_in_error(last, session.harness)
    calls = f"the model called {name or 'a tool with no name'} {times(len(events))}"
    nearest: list[str] = []
    if name in tools.real or name in listed:
        kind, summary = "unavailable", f"{calls}, a real tool that was not on offer"
    else:
        meant, nearest = tools.like(name, offer.names if offer else frozenset(), listed)
        kind = "mangled" if meant else "invented"
        summary = f"{calls}, a misspelling of {meant}" if meant else f"{calls}, a tool that does not exist"

    run = session.runs[session.run_of(last)]
    is_dead_end = isinstance(last, Call) and last.status == "unanswered" and last.turn is run.turns[-1]
    is_dead_end = is_dead_end and offer is not None and offer.server_loop
    return Incident(
        detector="unknown-tool",
        category="unknown-tool",
        kind=kind,
        run=session.run_of(events[0]),
        last_run=session.run_of(last),
        events=events,
        count=len(events),
        summary=summary,
        tool=name,
        suggestion=nearest[0] if nearest else None,
        nearest=nearest,
        outcome="silent" if is_dead_end else None,
        causes=["unlisted-name-ends-response"] if is_dead_end else [],
    )


def listed_in_error(event: Event, harness: Harness) -> frozenset[str]:
    listed = harness.says("available-tools").find(text_of(event.result)) if isinstance(event, Call) else None
    if listed is None:
        return frozenset()
    entries = (entry.strip(" '\"`\\?.") for entry in listed[1].partition(". ")[0].split(","))
    return frozenset(entry for entry in entries if re.fullmatch(_NAME, entry))
