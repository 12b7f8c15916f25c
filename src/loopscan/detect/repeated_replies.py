"""Reply after reply that says nothing new, with no tool call in between."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from loopscan.detect.incident import Case, Incident, times
from loopscan.detect.words import Said, is_short
from loopscan.model.events import Trigger, Turn
from loopscan.model.harness import Harness

_SHORTEST_ANSWER = 40
"""A person's short questions may rightly get one short answer."""
_LONGEST_PROMISE = 300
_NOTHING_NEW = 0.5
_EARLIER_SENTENCES = re.compile(r"(?s).*(?:[.!?]\s|\n)\s*|")
_CONDITION = r"(?i)\?|\b(?:if|when|whenever|once|after|until|as soon as|from now on|next time|going forward)\b"


class _Reply(NamedTuple):
    turn: Turn
    run: int
    text: str
    trigger: Trigger


def detect(case: Case) -> Iterator[Incident]:
    for streak in _streaks(case):
        taken: set[int] = set()
        for rule in _sent_back, _promises, _same_message:
            for incident in rule(streak, case):
                steps = {event.step for event in incident.events}
                if taken.isdisjoint(steps):
                    taken |= steps
                    yield incident


def _streaks(case: Case) -> Iterator[list[_Reply]]:
    """A call, or the one reply to a schedule, is work done and starts the count again. A failed request is no reply."""
    needed, session = case.settings.thresholds.repeat, case.session
    if len(case.replies) < needed:
        return
    routine = {
        run.turns[0].step
        for run, by in zip(session.runs, case.triggers, strict=True)
        if by == "schedule" and len(run.turns) == 1
    }
    for is_reply, group in groupby(session.turns, lambda turn: not (turn.calls or turn.step in routine)):
        turns = [turn for turn in group if not turn.error and turn.step not in case.claimed] if is_reply else []
        if len(turns) >= needed:
            yield [_reply(turn, case) for turn in turns]


def _reply(turn: Turn, case: Case) -> _Reply:
    run = case.session.run_of(turn)
    return _Reply(turn, run, turn.text.strip(), case.triggers[run])


def _sent_back(streak: list[_Reply], case: Case) -> Iterator[Incident]:
    """The harness keeps sending the agent back to its task, and it only talks."""
    needed = case.settings.thresholds.repeat + 1
    for is_sent_back, group in groupby(streak, lambda reply: reply.trigger == "continuation"):
        for idle in _without_news(list(group), needed) if is_sent_back else ():
            summary = f"the agent was sent back to work {times(len(idle))}, and only replied with nothing new"
            yield _incident(idle, summary, "sent-back")


def _promises(streak: list[_Reply], case: Case) -> Iterator[Incident]:
    for is_promise, group in groupby(streak, lambda reply: _is_promise(reply.text, case.session.harness)):
        for idle in _without_news(list(group), case.settings.thresholds.repeat) if is_promise else ():
            if all(reply.trigger != "schedule" for reply in idle):
                summary = f"the model said {times(len(idle))} in a row that it was about to act, and made no call"
                yield _incident(idle, summary, "promises-only")


def _same_message(streak: list[_Reply], case: Case) -> Iterator[Incident]:
    needed = case.settings.thresholds.repeat
    for text, group in groupby(streak, lambda reply: reply.text):
        replies = list(group)
        if len(replies) < needed or not text or case.session.harness.says("quiet-answer").opens(text):
            continue
        ignores_person = (
            len(replies) > needed
            and len(text) >= _SHORTEST_ANSWER
            and all(reply.trigger == "person" for reply in replies)
        )
        if ignores_person or replies[0].run == replies[-1].run:
            yield _incident(replies, f"the model sent the same message {times(len(replies))} in a row")


def _without_news(replies: list[_Reply], needed: int) -> Iterator[list[_Reply]]:
    """The stretches in which most replies repeat earlier ones. A long, new reply is work, and ends a stretch."""
    if len(replies) < needed:
        return
    said = Said()
    stretches: list[list[tuple[_Reply, bool]]] = [[]]
    for reply in replies:
        is_old = said.share_of(reply.text) >= _NOTHING_NEW
        said.add(reply.text)
        if not is_old and not is_short(reply.text):
            stretches.append([])
        stretches[-1].append((reply, is_old))
    for stretch in stretches:
        if len(stretch) >= needed and 2 * sum(is_old for _, is_old in stretch) >= len(stretch):
            yield [reply for reply, _ in stretch]


def _is_promise(text: str, harness: Harness) -> bool:
    """A brief reply that ends by announcing an action, with no question or condition."""
    if len(text) > _LONGEST_PROMISE:
        return False
    ending = _EARLIER_SENTENCES.sub("", text, count=1)
    return harness.says("promise").within(ending) and not re.search(_CONDITION, text)


def _incident(replies: list[_Reply], summary: str, *causes: str) -> Incident:
    return Incident(
        detector="text",
        category="loop",
        kind="text",
        run=replies[0].run,
        last_run=replies[-1].run,
        events=[reply.turn for reply in replies],
        count=len(replies),
        summary=summary,
        causes=list(causes),
    )
