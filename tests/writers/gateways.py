"""Stories as Gemini and Bedrock traffic, and as the logs of what stands between a client and its model."""

import base64

from stories import Fail, User

from writers.api import chat_pairs, responses_pairs
from writers.common import MODEL, OUTPUT, TOOLS, dumps, failed, one_file, timed, tokens, with_ids


def result_of(call):
    return f"Tool '{call.name}' not found." if call.unknown else call.result


def converse_pairs(story, session="s1"):
    history, options = [], {"modelId": MODEL, "toolConfig": {"tools": [{"toolSpec": {"name": name}} for name in TOOLS]}}
    for n, id, _, _, step in timed(story, session):
        request = options | {"messages": list(history)}
        if isinstance(step, User):
            history.append({"role": "user", "content": [{"text": step.text}]})
        elif isinstance(step, Fail):
            yield {"request": request, "response": {"status": 400, "body": {"message": step.error}}}
        else:
            calls = with_ids(step, id)
            blocks = [{"text": step.text}] if step.text else []
            blocks += [{"toolUse": {"toolUseId": i, "name": call.name, "input": call.arguments}} for i, call in calls]
            history.append({"role": "assistant", "content": blocks})
            usage = {"inputTokens": tokens(n) - 1000, "cacheReadInputTokens": 1000, "outputTokens": OUTPUT}
            response = {"output": {"message": history[-1]}, "stopReason": "tool_use" if calls else "end_turn"}
            yield {"request": request, "response": response | {"usage": usage}}
            results = [
                {
                    "toolUseId": i,
                    "content": [{"text": result_of(call)}],
                    "status": "error" if failed(call) else "success",
                }
                for i, call in calls
            ]
            history += [{"role": "user", "content": [{"toolResult": result} for result in results]}] if calls else []
    if "toolResult" in history[-1]["content"][0] and not isinstance(story[-1], Fail):
        yield {"request": options | {"messages": history}}


def bedrock_invocations(story):
    for pair in converse_pairs(story):
        request, response = dict(pair["request"]), pair.get("response", {})
        record = {"schemaType": "ModelInvocationLog", "modelId": request.pop("modelId"), "operation": "Converse"}
        outcome = {"errorCode": response["body"]["message"]} if "status" in response else {}
        yield record | {"input": {"inputBodyJson": request}, "output": {"outputBodyJson": response}} | outcome


def gemini_pairs(story, session="s1"):
    """Calls have no ids."""
    history, options = [], {"tools": [{"functionDeclarations": [{"name": name} for name in TOOLS]}]}
    for n, id, _, _, step in timed(story, session):
        request = options | {"contents": list(history)}
        if isinstance(step, User):
            history.append({"role": "user", "parts": [{"text": step.text}]})
        elif isinstance(step, Fail):
            yield {"request": request, "response": {"error": {"code": 400, "message": step.error}}}
        else:
            parts = [{"text": step.text}] if step.text else []
            parts += [{"functionCall": {"name": call.name, "args": call.arguments}} for call in step.calls]
            history.append({"role": "model", "parts": parts})
            usage = {"promptTokenCount": tokens(n), "candidatesTokenCount": OUTPUT - 10, "thoughtsTokenCount": 10}
            response = {"responseId": id, "modelVersion": MODEL, "usageMetadata": usage}
            yield {
                "request": request,
                "response": response | {"candidates": [{"content": history[-1], "finishReason": "STOP"}]},
            }
            results = [
                {"name": c.name, "response": {"error" if failed(c) else "output": result_of(c)}} for c in step.calls
            ]
            history += [{"role": "user", "parts": [{"functionResponse": each} for each in results]}] if results else []
    if "functionResponse" in history[-1]["parts"][0] and not isinstance(story[-1], Fail):
        yield {"request": options | {"contents": history}}


def litellm_responses(story):
    """The logged response has a wrapped id and Chat's usage, and the next request names the provider's id."""
    for pair in responses_pairs(story, chained=True):
        options, response = dict(pair["request"]), pair.get("response", {})
        record = {
            "call_type": "aresponses",
            "model": MODEL,
            "messages": options.pop("input"),
            "model_parameters": options,
        }
        if "id" in response:
            wrapped = f"litellm:custom_llm_provider:openai;model_id:None;response_id:{response['id']}"
            usage = {"prompt_tokens": response["usage"]["input_tokens"], "completion_tokens": OUTPUT}
            id = f"resp_{base64.b64encode(wrapped.encode()).decode()}"
            record["response"] = response | {"id": id, "usage": usage, "previous_response_id": None}
        yield record | {"error_str": response.get("error", {}).get("message")}


def model_spans(story):
    """As an SDK prints them, with no tool spans and a trace for each request."""
    for n, pair in enumerate(chat_pairs(story)):
        response = pair.get("response", {})
        attributes = {"gen_ai.operation.name": "acompletion", "gen_ai.request.model": MODEL}
        attributes["gen_ai.input.messages"] = dumps([_with_parts(message) for message in pair["request"]["messages"]])
        if "choices" in response:
            attributes["gen_ai.output.messages"] = dumps([_with_parts(response["choices"][0]["message"])])
            attributes["gen_ai.usage.input_tokens"] = response["usage"]["prompt_tokens"]
            attributes["gen_ai.usage.output_tokens"] = OUTPUT
        error = response.get("error", {}).get("message")
        time = (1_772_445_600 + 2 * n) * 10**9
        yield {
            "context": {"trace_id": f"0x{n:032x}", "span_id": f"0x{n:016x}"},
            "status": {"status_code": "ERROR" if error else "OK", "description": error},
            "start_time": time,
            "end_time": time + 10**9,
            "attributes": attributes,
        }


def _with_parts(message):
    if message["role"] == "tool":
        parts = [{"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}]
    else:
        parts = [{"type": "text", "content": message["content"]}] if message["content"] else []
        parts += [{"type": "tool_call", "id": call["id"], **call["function"]} for call in message.get("tool_calls", ())]
    return {"role": message["role"], "parts": parts}


FORMATS = {
    "converse": one_file(converse_pairs),
    "bedrock-invocations": one_file(bedrock_invocations),
    "generate-content": one_file(gemini_pairs),
    "litellm-responses": one_file(litellm_responses),
    "otel-model-spans": one_file(model_spans),
}
