"""Calls to tools that do not exist, are misspelt, or were not on offer."""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from loopscan.detect.incident import Case, Incident, times
from loopscan.detect.verdict import verdict_on
from loopscan.model import wording
from loopscan.model.events import Call, Event, Offer, Turn
from loopscan.model.harness import Harness
from loopscan.model.payloads import obj, text_of

_ALIASES = {"bash": "exec", "shell": "exec"}
_DECORATION = re.compile(r"^(?:functions?|tools?|default_api)[.:/_]|<\|.*|:\d+$", re.S)
_NAME = re.compile(r"[\w.$-]{1,120}")
# Fields in which a dispatcher tool takes the name of the tool to run.
_DISPATCH_FIELDS = ("tool", "tool_name", "toolName", "name", "id", "tool_slug")


def detect(case: Case) -> Iterator[Incident]:
    given = Offer(frozenset(case.settings.tools), complete=True) if case.settings.tools else None
    harness = case.session.harness
    attempts: dict[str, list[Event]] = {}
    notices = {call.step for call in case.possible_refusals} if case.possible_refusals else ()
    for call in case.unconfirmed:
        if (call.status == "ok" and call.step not in notices) or call.status == "running" or call.exit_code:
            continue
        if (name := _unknown_name(call, given, call.step in notices, harness)) is not None:
            attempts.setdefault(name, []).append(call)
        elif call.name in attempts and verdict_on(call, harness) == "blocked":
            attempts[call.name].append(call)
    for turn in case.cut:
        if "tool" in turn.error.lower() and (name := wording.named_tool(harness.says("refused-tool").find(turn.error))):
            attempts.setdefault(name, []).append(turn)
    for name, events in attempts.items():
        yield _incident(name, sorted(events, key=lambda event: event.step), case)


def _unknown_name(call: Call, given: Offer | None, is_notice: bool, harness: Harness) -> str | None:
    if is_notice:
        # "Not found" is usually about the task, so the text must name the very tool that was called.
        named = wording.named_tool(harness.says("unknown-tool").opens(text_of(call.result)))
        if named is not None and named.strip() in (call.name.strip(), call.name.rpartition(".")[2]):
            return call.name
        if named and named in (obj(call.decoded_arguments()).get(field) for field in _DISPATCH_FIELDS):
            return named
    offer = call.turn.offer if call.turn.offer and call.turn.offer.complete else given
    if offer is None or call.hosted or call.name in offer.names or (given and call.name in given.names):
        return None
    if not offer.inherited:
        return None if call.name.startswith("(") else call.name
    # The list may have been different then, so the call must also have come to nothing.
    return (
        call.name
        if call.arguments and call.status in ("unanswered", "answered") and verdict_on(call, harness) != "ok"
        else None
    )


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", _DECORATION.sub("", name.strip()[:200]).lower())


def _incident(name: str, events: list[Event], case: Case) -> Incident:
    session, last = case.session, events[-1]
    offer = last.turn.offer if isinstance(last, Call) else last.offer if isinstance(last, Turn) else None
    offers = {id(turn.offer): turn.offer for turn in session.turns}.values()
    failed = {event.step for event in events}
    worked = {c.name for c in session.calls if c.step not in failed and c.status in ("ok", "running")}
    on_offer = set(offer.names if offer else ()) | set(case.settings.tools) | _listed_in_error(last, session.harness)
    real = on_offer.union(worked, session.harness.tools, session.known_tools, *(each.names for each in offers if each))

    candidates = sorted((on_offer | worked if on_offer else real) - {name})
    spellings = {_plain(candidate): candidate for candidate in candidates}
    plain = _plain(name)
    meant = (
        spellings.get(plain)
        or spellings.get(_ALIASES.get(plain, ""))
        or spellings.get(_plain(re.split(r"\.|__", name)[-1]))
    )
    nearest = [spellings[close] for close in get_close_matches(plain, spellings, 3, 0.5 if on_offer else 0.7)]
    nearest = list(dict.fromkeys([meant, *nearest] if meant else nearest))[:3]
    calls = f"the model called {name or 'a tool with no name'} {times(len(events))}"
    if name in real:
        kind, summary, nearest = "unavailable", f"{calls}, a real tool that was not on offer", []
    elif meant:
        kind, summary = "mangled", f"{calls}, a misspelling of {meant}"
    else:
        kind, summary = "invented", f"{calls}, a tool that does not exist"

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


def _listed_in_error(event: Event, harness: Harness) -> set[str]:
    listed = harness.says("available-tools").find(text_of(event.result)) if isinstance(event, Call) else None
    if listed is None:
        return set()
    entries = (entry.strip(" '\"`\\?.") for entry in listed[1].partition(". ")[0].split(","))
    return {entry for entry in entries if _NAME.fullmatch(entry)}
