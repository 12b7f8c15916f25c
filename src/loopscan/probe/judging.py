"""What is wrong with one reply, by the detectors that judge logs."""

from loopscan.detect.incident import Case
from loopscan.detect.registry import incidents_in
from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.formats.api.items import Kind, Reply
from loopscan.model.events import Offer, Origin, Session, Turn
from loopscan.model.payloads import flatten, text_of, value_of
from loopscan.model.settings import Settings
from loopscan.probe.scenarios import Scenario


def text_in(reply: Reply, kind: Kind) -> str:
    return "".join(text_of(item.content) for item in reply.items if item.kind == kind).strip()


def shown(reply: Reply) -> str:
    """Its text and its calls, or else its reasoning."""
    calls = [f"{item.name} {flatten(value_of(item.arguments))}" for item in reply.items if item.kind == "call"]
    return "\n".join([text_in(reply, "text"), *calls]).strip() or text_in(reply, "thinking")


def fault_in(reply: Reply, scenario: Scenario) -> str:
    """Empty if the reply may count as an answer or as a call."""
    text, has_calls = text_in(reply, "text"), any(item.kind == "call" for item in reply.items)
    builder = SessionBuilder(Session("probe", "probe", "chat"), Origin("probe"))
    builder.prompt(1, None, next(message.text for message in reversed(scenario.history) if message.role == "user"))
    offer = Offer(frozenset(scenario.tools), complete=True)
    builder.turn(Turn(builder.origin, 2, said=text, stop=reply.stop, thinking=text_in(reply, "thinking"), offer=offer))
    for incident in incidents_in(Case(builder.session, Settings())):
        if incident.category == "loop" or (incident.category == "leaked-call" and not has_calls):
            return incident.summary
    return "the reply was still going at the output cap" if text and reply.stop == "length" else ""
