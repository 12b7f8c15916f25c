"""Gemini's contents as items. The API spells keys in camelCase, and dumps of its Python types in snake_case.

Calls may have no ids, and are then answered in order. A result has no error flag, only the habit of an `error` key.
"""

from typing import Any

from loopscan.ingest.formats.api.items import Item
from loopscan.model.events import Stop, Usage
from loopscan.model.payloads import Json, as_arguments, count, flatten, obj, objects, string

_MEDIA = ("inlineData", "inline_data", "fileData", "file_data")
_STOPS: dict[str, Stop] = {"STOP": "end", "MAX_TOKENS": "length"}
_UNFINISHED = ("", "FINISH_REASON_UNSPECIFIED")


def either(record: Json, camel: str, snake: str) -> Any:
    value = record.get(camel)
    return record.get(snake) if value is None else value


def parts_of(value: Any) -> list[Json]:
    """The SDKs take a text, a part, or a list of either."""
    every = value if isinstance(value, list) else [value]
    return objects([{"text": part} if isinstance(part, str) else part for part in every])


def read_content(content: Json) -> list[Item]:
    parts = parts_of(content.get("parts"))
    return read_model_parts(parts) if content.get("role") in ("model", "assistant") else read_user_parts(parts)


def read_model_parts(parts: list[Json]) -> list[Item]:
    items = [Item("text", opens_turn=True)]
    for part in parts:
        if call := obj(either(part, "functionCall", "function_call")):
            items.append(read_call(call))
        elif response := obj(either(part, "functionResponse", "function_response")):
            items.append(read_response(response))
        elif isinstance(text := part.get("text"), str):
            items.append(Item("thinking" if part.get("thought") else "text", text))
        else:
            items += _read_other(part)
    return items


def read_user_parts(parts: list[Json]) -> list[Item]:
    """Media beside a result are a part of it, and no prompt."""
    items, texts, has_media = [], [], False
    for part in parts:
        if response := obj(either(part, "functionResponse", "function_response")):
            items.append(read_response(response))
        elif call := obj(either(part, "functionCall", "function_call")):
            items.append(read_call(call))
        elif isinstance(text := part.get("text"), str):
            texts.append(text)
        else:
            has_media = has_media or any(map(part.get, _MEDIA))
            items += _read_other(part)
    return [*items, Item("user", "\n".join(texts))] if texts or (has_media and not items) else items


def read_call(call: Json) -> Item:
    return Item("call", "", string(call.get("name")), string(call.get("id")), as_arguments(call.get("args") or {}))


def read_response(response: Json) -> Item:
    value = response.get("response")
    item = Item("result", "", string(response.get("name")), string(response.get("id")))
    if isinstance(value, dict):
        if error := value.get("error"):
            item.status = "error"
            value = error if value.keys() <= {"error", "output"} and not value.get("output") else value
        elif len(value) == 1:  # the key only makes an object of it
            value = next(iter(value.values())) if value.keys() <= {"output", "result", "return_value"} else value
    # A screenshot that comes with the result tells two equal texts apart.
    item.content = flatten(value) + "".join(
        "\n" + flatten([{"type": "image", "source": part}]) for part in objects(response.get("parts"))
    )
    return item


def _read_other(part: Json) -> list[Item]:
    """What the provider runs itself: code, and its own tools."""
    if code := obj(either(part, "executableCode", "executable_code")):
        return [
            Item("call", "", "code_execution", "", as_arguments({"code": code.get("code")}), served=True, hosted=True)
        ]
    if ran := obj(either(part, "codeExecutionResult", "code_execution_result")):
        failed = ran.get("outcome") not in (None, "OUTCOME_OK")
        return [Item("result", string(ran.get("output")), status="error" if failed else "ok", served=True)]
    if call := obj(either(part, "toolCall", "tool_call")):
        item = read_call(call | {"name": string(either(call, "toolType", "tool_type")).lower() or "hosted_tool"})
        item.served = item.hosted = True
        return [item]
    if response := obj(either(part, "toolResponse", "tool_response")):
        item = read_response(response)
        item.served = True
        return [item]
    return []


def read_usage(used: Json) -> Usage | None:
    """Thoughts are counted beside the answer, but converters from other APIs count them in it. The total tells."""
    if not used:
        return None
    prompt = count(either(used, "promptTokenCount", "prompt_token_count"))
    prompt += count(either(used, "toolUsePromptTokenCount", "tool_use_prompt_token_count"))
    answer = count(either(used, "candidatesTokenCount", "candidates_token_count"))
    if prompt + answer != count(either(used, "totalTokenCount", "total_token_count")):
        answer += count(either(used, "thoughtsTokenCount", "thoughts_token_count"))
    return Usage(prompt, answer, count(either(used, "cachedContentTokenCount", "cached_content_token_count")))


def read_stop(reason: Any) -> Stop | None:
    """Every further reason, such as SAFETY or MALFORMED_FUNCTION_CALL, means that the reply was withheld."""
    reason = string(reason).rpartition(".")[2]  # an enum's name may be saved with its class
    return None if reason in _UNFINISHED else _STOPS.get(reason, "error")
