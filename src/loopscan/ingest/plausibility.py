"""A last check of what a reader made of its records, which needs no knowledge of their format.

It catches what the reader could not know of, such as a key that a later release renamed.
"""

from collections.abc import Callable
from functools import partial

from loopscan.ingest.containers.marks import holds_a_call, holds_a_result, holds_a_turn, quotes_a_call
from loopscan.ingest.document import Document
from loopscan.model.events import Session
from loopscan.model.payloads import Buffer, head_of

_FEWEST_IN_A_LOOP = 3


def check_reading(documents: list[Document], sessions: list[Session], signs: tuple[str, ...]) -> None:
    if with_calls := [session for session in sessions if session.calls]:
        for session in with_calls:
            if len(session.calls) >= _FEWEST_IN_A_LOOP and not session.calls[0].arguments and _lacks_arguments(session):
                documents[0].unread(None, "the arguments of its tool calls are missing or were not understood")
        if all(map(_lacks_results, with_calls)):
            _report(documents, holds_a_result, "tool results")
    elif not any(session.turns or session.markers for session in sessions):
        _report(documents, partial(holds_a_turn, signs=signs), "turns")
    else:
        _report(documents, quotes_a_call if any(map(_says_nothing, sessions)) else holds_a_call, "tool calls")


def _report(documents: list[Document], holds: Callable[[Buffer], bool], what: str) -> None:
    for document in documents:
        if document.blocks is None or any(holds(block) for _, _, block in document.blocks()):
            for at, record in document.records():
                if holds(record):
                    document.unread(at, f"it holds {what} in a form that was not understood")
                    return


def _lacks_results(session: Session) -> bool:
    return len(session.calls) >= _FEWEST_IN_A_LOOP and all(call.status == "unanswered" for call in session.calls)


def _says_nothing(session: Session) -> bool:
    """Whether several replies are empty, or are a message's blocks stored as text."""
    if len(session.turns) < _FEWEST_IN_A_LOOP:
        return False
    odd = (not turn.error and (not turn.said or "[{" in head_of(turn.said, 3)) for turn in session.turns)
    return sum(odd) >= _FEWEST_IN_A_LOOP


def _lacks_arguments(session: Session) -> bool:
    """A format that cannot show them says so among its gaps, and a refused call may have lost them."""
    calls = session.calls
    if session.gaps or any(call.arguments for call in calls):
        return False
    return sum(call.status != "error" and not call.hosted for call in calls) >= _FEWEST_IN_A_LOOP
