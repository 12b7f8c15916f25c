"""Finds conversations under keys that no format defines: lists of messages, and lists of steps that acted."""

from typing import Any

from loopscan.ingest.formats.api.calls import first_of
from loopscan.ingest.formats.api.chat import role_of
from loopscan.ingest.formats.api.shapes import is_message, may_hold_turn, message_in
from loopscan.model.payloads import Json, flatten, obj, objects, parsed, string

_USUAL_KEYS = ("messages", "traj", "trajectory", "conversation", "conversations", "history", "items")
NOT_RUNS = frozenset({"examples", "demos", "demonstrations", "few_shot", "config", "tools", "tasks"})
_CARRIERS = ("message", "_source", "jsonPayload")
_FEWEST_HELD = 3
_ACTIONS = ("tool_calls", "action", "tool", "tool_name")
_INPUTS = ("action_input", "tool_input", "arguments", "args", "input", "parameters")
_OBSERVATIONS = ("observation", "observations", "tool_output", "tool_result", "obs", "result", "output")
_THOUGHTS = ("thought", "model_output", "reasoning", "response")
_TASKS = ("task", "question", "instruction", "query", "goal", "input", "prompt")


def usual_messages(record: Json) -> list[Any]:
    for value in record.values():  # steps say more than messages, in which a call may be mere text
        if isinstance(value, list) and value and "observation" in obj(value[0]) and is_step(value[0]):
            return messages_in(value, record)
    return next((found for key in _USUAL_KEYS if (found := messages_in(parsed(record.get(key)), record))), [])


def messages_in(value: Any, holder: Json) -> list[Any]:
    if not isinstance(value, list):
        return []
    first = objects([parsed(each) for each in value[:5]])
    if first and all(each.get("type") in ("text", "tool_use") and "role" not in each for each in first):
        return []  # the blocks of one message
    if any(map(is_message, first)):
        # A list with no word from the model is a prompt.
        return value if any(role_of(obj(parsed(each))) not in ("user", "system") for each in value) else []
    if any(map(is_step, first)):
        return steps_as_messages(objects(value), holder)
    return _held_messages(value)


def _held_messages(records: list[Any]) -> list[Any]:
    """Where each stands in a record of its own, as a log service returns them. Other records stay, to be reported."""
    if len(records) < _FEWEST_HELD or not any(map(_held, records[:10])):
        return []
    held = [(_held(record), record) for record in records]
    if not {"assistant", "call"}.intersection(role_of(message) for message, _ in held if message):
        return []
    return [message or record for message, record in held if message or may_hold_turn(record)]


def _held(record: Any) -> Json | None:
    record = obj(parsed(record))
    inner = (obj(parsed(record.get(key))) for key in _CARRIERS)
    return next(filter(None, map(message_in, (record, *inner))), None)


def is_step(value: Json) -> bool:
    """An action with what came of it. `result` and `output` are too common to tell, unless a tool is named."""
    if "observation" in value or "observations" in value or "obs" in value:
        return any(value.get(key) is not None for key in _ACTIONS)
    return isinstance(value.get("tool") or value.get("tool_name"), str) and all(
        any(key in value for key in keys) for keys in (_INPUTS, _OBSERVATIONS)
    )


def steps_as_messages(steps: list[Json], holder: Json) -> list[Json]:
    task = next((text for each in (holder, steps[0]) for key in _TASKS if (text := string(each.get(key)))), "")
    messages: list[Json] = [{"role": "user", "content": task}]
    for step in steps:
        action, thought = first_of(step, _ACTIONS), string(first_of(step, _THOUGHTS))
        if isinstance(action, str) and action.strip():
            action = _call(action.strip(), first_of(step, _INPUTS))
        elif isinstance(action, dict) and len(action) == 1 and isinstance(inner := next(iter(action.values())), dict):
            action = {"name": next(iter(action)), "arguments": inner} if "function" not in action else action
        if action or thought:
            said = {"role": "assistant", "content": thought, "tool_calls": action}
            messages.append(said | {"usage": step.get("token_usage") or step.get("usage")})
        observation, error = first_of(step, _OBSERVATIONS), step.get("error")
        if action and (observation is not None or error):
            text = flatten(observation) or flatten(obj(error).get("message") or error)
            messages.append({"role": "tool", "content": text, "error": bool(error)})
    return messages


def _call(action: str, given: Any) -> Json:
    if given is not None:
        return {"name": action, "arguments": given if isinstance(parsed(given), dict) else {"input": given}}
    return {"name": action.split(maxsplit=1)[0].partition("(")[0].partition("[")[0], "arguments": {"command": action}}
