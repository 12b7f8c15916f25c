"""Sends requests to one endpoint, with its key and no other."""

from typing import Any

from loopscan.errors import missing_extra
from loopscan.ingest.formats.api.shapes import is_response
from loopscan.model.payloads import Json, loads, obj
from loopscan.probe.endpoints import Endpoint
from loopscan.probe.requests import Api, Dialect

_RETRIES = 2
_CORRECTIONS = 2


class EndpointError(Exception):
    pass


class Client:
    def __init__(self, endpoint: Endpoint, api: Api, timeout: float) -> None:
        try:
            import openai
        except ImportError:
            raise missing_extra("loopscan probe", "probe") from None

        self._errors, self._endpoint, self._api = openai.OpenAIError, endpoint, api
        http = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [self._set_headers]})
        self._client = openai.OpenAI(
            base_url=endpoint.url, api_key="unused", timeout=timeout, max_retries=_RETRIES, http_client=http
        )

    def _set_headers(self, request: Any) -> None:
        """The client adds OpenAI credentials and headers from the environment, which belong to no other provider."""
        for name in set(request.headers) - {
            "host",
            "accept",
            "accept-encoding",
            "content-type",
            "content-length",
            "user-agent",
        }:
            del request.headers[name]
        if self._endpoint.key:
            request.headers["Authorization"] = f"Bearer {self._endpoint.key}"

    def exchange(self, request: Json, dialect: Dialect) -> tuple[Json, Json]:
        """The request as it was sent in the end, and the response."""
        for _ in range(_CORRECTIONS):
            try:
                return (sent := dialect.applied(request)), self._send(sent)
            except EndpointError as error:
                if not dialect.learn_from(str(error)):
                    raise
        return (sent := dialect.applied(request)), self._send(sent)

    def _send(self, request: Json) -> Json:
        path = "/chat/completions" if self._api == "chat" else "/responses"
        try:
            text = self._client.post(path, body=request, cast_to=str)  # as it came, however odd
            body = obj(loads(self._without_key(text)))
        except self._errors as error:
            raise EndpointError(self._without_key(str(error))) from None
        except ValueError:
            raise EndpointError("the endpoint's answer is not JSON") from None
        if body.get("error") or not is_response(body):
            raise EndpointError(str(body.get("error") or "the endpoint's answer is no model response"))
        return body

    def _without_key(self, text: str) -> str:
        """A server may echo the key. A short one is a placeholder, and would match ordinary text."""
        return text.replace(self._endpoint.key, "[key]") if len(self._endpoint.key) > 5 else text
