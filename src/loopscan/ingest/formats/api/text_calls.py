"""Turns the actions that an agent wrote as text, and the messages that answered them, into calls and results.

A chat about shell commands also has fenced blocks, and a model may leak a call that nothing runs. So an action is a
call only if its answer is marked as a tool's output, or if the conversation as a whole proceeds by such actions.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from loopscan.ingest.formats.api import observations
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.literals import Action, pattern
from loopscan.ingest.formats.api.text_actions import (
    NOTATIONS,
    Notation,
    fences,
    function_tags,
    react,
    tool_call_tags,
)
from loopscan.model.payloads import as_arguments, text_of

_FEWEST_UNTAUGHT = 5
_FEWEST_MISSED = 3
_ABOUT_ACTING = r"(?i)\b(?:executed|observation|interact|exactly one|action|function call|tool call)"
_FINAL_ANSWERS = ("respond", "Final Answer")


class _Reply(NamedTuple):
    """A model's text that no structured call accompanies, and the message after it."""

    said: Item
    answer: Item | None

    def is_marked(self) -> bool:
        answer = self.answer
        return answer is not None and (answer.kind == "result" or observations.is_observation(text_of(answer.content)))


def find_text_calls(items: list[Item], notations: Sequence[Notation] | None = None, has_tools: bool = False) -> None:
    """Rewrites the items of one conversation in place.

    A reader that knows its harness gives the `notations`, and then every action in them counts. `has_tools` says
    that the model was offered structured calls, so that only a marked answer shows that a text ran.
    """
    replies = _replies(items)
    has_tools = has_tools or any(item.kind == "call" for item in items)
    if notations is None and has_tools:
        replies = [reply for reply in replies if reply.is_marked()]
    written = [(reply, *_actions(text_of(reply.said.content), notations or NOTATIONS)) for reply in replies]
    in_use = set(notations or ()) or _notations_in_use(written, items)
    _account_for_answers(written)
    marked_names = {action.name for reply, _, actions in written if reply.is_marked() for action in actions}
    for reply, notation, actions in written if in_use else ():
        if reply.answer and observations.is_rejection(text_of(reply.answer.content)):
            reply.answer.kind = "continuation"
            continue
        if notation is not None and notation not in in_use:
            notation, actions = _actions(text_of(reply.said.content), [each for each in NOTATIONS if each in in_use])
        if notation is fences and not notations and actions and marked_names and actions[0].name not in marked_names:
            continue  # a block in another language than the one that is run
        if actions:
            _carry_out(reply, actions)
        elif reply.answer and reply.answer.kind == "user" and reply.is_marked():
            reply.answer.kind = "continuation"  # the harness could not parse the reply either
    _unwrap_results(items)


def _unwrap_results(items: list[Item]) -> None:
    """Of structured calls, which some frameworks also answer in the user's name."""
    for before, item in pairwise(items):
        text = item.content
        if not isinstance(text, str):
            continue
        if item.kind == "user" and before.kind == "call" and not before.served and observations.is_observation(text):
            item.kind = "result"
            observations.unwrap(item, text)
        elif item.kind == "result" and observations.is_wrapped(text):
            observations.unwrap(item, text)


def _replies(items: list[Item]) -> list[_Reply]:
    replies, said, called = [], None, False
    for item in items:
        if item.kind == "instructions" and said and observations.is_observation(text_of(item.content)):
            item.kind = "user"  # some agents get a tool's output as a system message
        kind = item.kind
        if kind == "text":
            called = called and not item.opens_turn
            said = item if item.content else said
        elif kind == "call":
            called = True
        elif kind == "result" or kind == "user":
            if said and not called:
                replies.append(_Reply(said, item))
            said, called = None, False
    return [*replies, _Reply(said, None)] if said and not called else replies


def _actions(text: str, notations: Sequence[Notation]) -> tuple[Notation | None, list[Action]]:
    for notation in notations:
        if actions := notation(text):
            return notation, [action for action in actions if action.name not in _FINAL_ANSWERS]
    return None, []


def _account_for_answers(written: list[tuple[_Reply, Notation | None, list[Action]]]) -> None:
    """If most of a tool's outputs answer replies in which no action was found, the notation is not known."""
    answered = [(reply, notation) for reply, notation, _ in written if reply.is_marked()]
    missed = [
        reply.said
        for reply, notation in answered
        if notation is None and reply.answer and not observations.is_rejection(text_of(reply.answer.content))
    ]
    if len(missed) >= _FEWEST_MISSED and 2 * len(missed) > len(answered):
        missed[0].then = [Item("unread", "replies that a tool answered, whose actions are written in an unknown way")]


def _notations_in_use(written: list[tuple[_Reply, Notation | None, list[Action]]], items: list[Item]) -> set[Notation]:
    marked = {notation for reply, notation, _ in written if notation and reply.is_marked()}
    answered = Counter(notation for reply, notation, _ in written if notation and reply.answer)
    if marked or not answered:
        return marked
    # With bare output for answers, the sign is that nearly every reply acts, in a way that the instructions ask for.
    [(notation, uses)] = answered.most_common(1)
    is_usual = uses >= 0.8 * sum(reply.answer is not None for reply, _, _ in written)
    instructions = [text_of(item.content) for item in items[:3] if item.kind in ("instructions", "user")]
    is_taught = any(notation(text) and pattern(_ABOUT_ACTING).search(text) for text in instructions)
    is_distinctive = notation in (function_tags, tool_call_tags, react) and uses >= _FEWEST_UNTAUGHT
    return {notation} if is_usual and (is_taught or is_distinctive) else set()


def _carry_out(reply: _Reply, actions: list[Action]) -> None:
    said, answer = reply
    said.content = text_of(said.content)[: actions[0].start].removesuffix("<tool_call>\n").strip()
    said.then = [Item("call", name=action.name, arguments=as_arguments(action.arguments)) for action in actions]
    if answer is None:
        return
    first, *others = observations.split_observations(text_of(answer.content))
    if len(others) >= len(actions):  # the output itself has such tags
        first, others = text_of(answer.content), []
    answer.kind, answer.then = "result", [Item("result") for _ in others]
    for result, text in zip([answer, *answer.then], [first, *others], strict=True):
        observations.unwrap(result, text)
