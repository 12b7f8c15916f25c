"""From a harness's event to the guard's answer."""

from loopscan.detect.loops.noise import digest
from loopscan.live.decision import decision_on
from loopscan.live.hooks.protocol import Event, Protocol
from loopscan.live.hooks.state import State, forget, state_of
from loopscan.live.policy import Policy, Ruling
from loopscan.model.events import Call
from loopscan.model.payloads import Json, text_of
from loopscan.model.settings import Settings

_MOST_CALLS = 256
_SEVERITY = {"warn": 0, "refuse": 1, "end": 2}


def answer_to(data: Json, protocol: Protocol, settings: Settings, observe: bool) -> Json | None:
    event = protocol.read(data)
    if event is None:
        return None
    if event.stage in ("prompt", "close"):  # a person may ask for a retry
        forget(event.session)
        return None
    with state_of(event.session, event.agent, event.run) as state:
        policy = Policy(protocol.harness, settings, state.memory)
        rulings = [(ruling, call) for call, ruling in _judge(event, policy, state, protocol) if ruling]
        del state.judged[:-_MOST_CALLS], state.awaited[:-_MOST_CALLS]
    if not rulings:
        return None
    decision = decision_on(*max(rulings, key=lambda pair: _SEVERITY[pair[0].action]), settings, observe)
    return {"systemMessage": decision.message} if observe else protocol.answer(decision, data)


def _judge(event: Event, policy: Policy, state: State, protocol: Protocol) -> list[tuple[Call, Ruling | None]]:
    if event.stage == "batch":
        calls = [call for call in event.calls if digest(call.id) not in state.judged]
        state.judged.clear()
        policy.begin(len(calls))
        rulings = [(call, policy.after(call)) for call in calls]
        policy.end_turn()
        endings, state.endings = state.endings, {}
        return rulings + [(call, endings.get(digest(call.id))) for call in event.calls]
    [call] = event.calls
    key = digest(call.name + text_of(call.arguments))
    was_awaited = key in state.awaited
    state.awaited = [each for each in state.awaited if each != key]
    if event.stage == "after":
        state.judged.append(digest(call.id))
        if (ruling := policy.after(call)) and ruling.action == "end":
            state.endings = {digest(call.id): ruling}
        return [(call, ruling)]
    # That the same call comes again shows that the last one is over, though no event said so.
    earlier = policy.after(call) if was_awaited else None
    if ruling := None if earlier else policy.before(call):
        state.judged.append(digest(call.id))
    elif protocol.hides_failures:
        state.awaited.append(key)
    return [(call, earlier or ruling)]
