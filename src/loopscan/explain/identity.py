"""The names by which a finding is known again: in its own log as that grows, and in other sessions."""

import re
from collections import Counter

from xxhash import xxh3_64_hexdigest

from loopscan.detect.incident import Incident
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Event, Session
from loopscan.model.payloads import canonical, text_of

_WITH_A_DIGIT = r"[\w.:-]*\d[\w.:-]*"
_ERROR_HEAD = 200


def ids_of(incidents: list[Incident], session: Session) -> list[str]:
    """By where each began. Not by its line, which saving the file another way moves, or by anything that can grow."""
    seen: Counter[str] = Counter()
    ids = []
    for incident in incidents:
        first = incident.events[0]
        what = incident.kind if incident.category == "budget" else incident.category
        run = session.runs[incident.run]
        # Logs with no clock often share a name too, and then only their words and call ids tell them apart.
        when = first.time or f"{first.step} {first.id if isinstance(first, Call) else ''} {text_of(run.prompt)}"
        place = f"{session.id} {what} {when} {first.step - run.step}"
        ids.append(xxh3_64_hexdigest(f"{place} {seen[place]}".encode(errors="replace")))
        seen[place] += 1
    return ids


def group_of(incident: Incident, typical: Event, session: Session) -> str:
    what = f"{incident.detector} {incident.kind} {incident.tool}".encode(errors="replace")
    if incident.category == "loop" and isinstance(typical, Call):
        if incident.kind == "repeat":
            what += canonical(typical.decoded_arguments())
        elif verdict_on(typical, session.harness) == "failed":
            what += canonical(re.sub(_WITH_A_DIGIT, "", text_of(typical.result)[:_ERROR_HEAD]))
    elif incident.category == "loop":
        what += canonical(incident.causes)
    return xxh3_64_hexdigest(what)[:8]
