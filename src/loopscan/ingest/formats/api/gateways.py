"""The logs that stand between a client and its model: LiteLLM's payloads and spend rows, and Bedrock's invocations."""

import base64

from loopscan.ingest.formats.api.captures import body_of
from loopscan.ingest.formats.api.envelope import Envelope, paired
from loopscan.ingest.formats.api.providers import provider_of
from loopscan.ingest.formats.api.shapes import is_request
from loopscan.model.payloads import Json, amount, dig, obj, parsed, stamp_of, string

_WRAPPED_ID = "resp_bGl0ZWxsbTp"  # "litellm:" in Base64
_NO_CONVERSATION = ("embedding", "image", "speech", "transcription", "moderation", "rerank", "mcp", "batch", "file")


def from_litellm(record: Json) -> Envelope | None:
    if any(word in string(record.get("call_type")) for word in _NO_CONVERSATION):
        return Envelope()
    model, logged = string(record.get("model")), body_of(record.get("proxy_server_request"))
    messages = parsed(record.get("messages"))
    request = obj(record.get("model_parameters")) | {"model": model}
    request["input" if isinstance(messages, str) else "messages"] = messages
    error = record.get("error_str") or dig(parsed(record.get("metadata")), "error_information", "error_message")
    sent = logged if is_request(obj(logged)) or not messages else request
    envelope = paired(sent, {"error": error} if error else record.get("response"), is_model_call=True)
    if envelope is None:
        return Envelope(unread="LiteLLM did not store the messages (store_prompts_in_spend_logs)")
    if _WRAPPED_ID in f"{envelope.response.get('id')}{envelope.request.get('previous_response_id')}":
        envelope.request, envelope.response = _with_own_ids(envelope.request), _with_own_ids(envelope.response)
    envelope.time = stamp_of(record.get("startTime"))
    envelope.cost = amount(record.get("response_cost") or record.get("spend"))
    envelope.provider = provider_of(string(record.get("api_base")), f"{record.get('custom_llm_provider')}/{model}")
    return envelope


def _with_own_ids(body: Json) -> Json:
    """It hands out response ids that wrap the provider's, and logs either kind."""
    return body | {key: _own_id(string(body[key])) for key in ("id", "previous_response_id") if body.get(key)}


def _own_id(id: str) -> str:
    if not id.startswith(_WRAPPED_ID):
        return id
    try:
        return base64.b64decode(id.removeprefix("resp_") + "==").decode().partition(";response_id:")[2] or id
    except ValueError:
        return id


def from_bedrock(record: Json) -> Envelope:
    sent, received = obj(record.get("input")), obj(record.get("output"))
    answer = {"error": record["errorCode"]} if record.get("errorCode") else received.get("outputBodyJson")
    envelope = paired(sent.get("inputBodyJson"), answer) or Envelope()
    if sent.get("inputBodyS3Path") or received.get("outputBodyS3Path"):
        envelope.unread = "Bedrock stored a body of this request apart, in S3"
    envelope.time, envelope.model = stamp_of(record.get("timestamp")), string(record.get("modelId"))
    return envelope
