"""A last check of what a reader made of its records, which needs no knowledge of their format.

It catches what the reader could not know of, such as a key that a later release renamed.
"""

from loopscan.ingest.containers.marks import holds_a_call, holds_a_turn
from loopscan.ingest.document import Document
from loopscan.model.events import Session

_FEWEST_IN_A_LOOP = 3


def check_reading(documents: list[Document], sessions: list[Session]) -> None:
    has_calls = has_turns = False
    for session in sessions:
        has_turns = has_turns or bool(session.turns or session.markers)
        if calls := session.calls:
            has_calls = True
            if len(calls) >= _FEWEST_IN_A_LOOP and not calls[0].arguments and _lacks_arguments(session):
                documents[0].unread(None, "the arguments of its tool calls are missing or were not understood")
    if has_calls:
        return
    holds = holds_a_call if has_turns else holds_a_turn
    for document in documents:
        if document.blocks is None or any(holds(block) for _, _, block in document.blocks()):
            for at, record in document.records():
                if holds(record):
                    document.unread(at, "it holds tool calls or turns in a form that was not understood")
                    return


def _lacks_arguments(session: Session) -> bool:
    """A format that cannot show them says so among its gaps, and a refused call may have lost them."""
    calls = session.calls
    if session.gaps or any(call.arguments for call in calls):
        return False
    return sum(call.status != "error" and not call.hosted for call in calls) >= _FEWEST_IN_A_LOOP
