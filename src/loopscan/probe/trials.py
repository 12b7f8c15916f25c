"""Plays scenarios to a model and grades what it does."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from loopscan.errors import missing_extra
from loopscan.ingest.formats.api.bodies import read_reply
from loopscan.ingest.formats.api.envelopes import is_response
from loopscan.model.payloads import Json, dig, loads, obj, objects, text_of
from loopscan.probe.endpoints import Endpoint
from loopscan.probe.requests import Api, first_request, result_item
from loopscan.probe.scenarios import Scenario
from loopscan.redact.redactor import Redactor

Grade = Literal["PASS", "WARN", "ERROR", "FAIL"]
GRADES: tuple[Grade, ...] = "PASS", "WARN", "ERROR", "FAIL"

_RETRIES = 2


class Trial(Struct):
    model: str
    scenario: str
    grade: Grade = "FAIL"
    rounds: int = 0
    calls: list[str] = []
    seconds: float = 0.0
    detail: str = ""
    exchanges: list[Json] = []


@dataclass(frozen=True)
class Plan:
    endpoint: Endpoint
    models: list[str]
    scenarios: list[Scenario]
    api: Api = "chat"
    rounds: int = 3
    trials: int = 1
    timeout: float = 120.0
    concurrency: int = 4


def run_trials(plan: Plan) -> list[Trial]:
    client = _Client(plan)
    cases = [(model, scenario) for model in plan.models for scenario in plan.scenarios for _ in range(plan.trials)]
    pool = ThreadPoolExecutor(plan.concurrency)
    try:
        return list(pool.map(lambda case: _run(client, plan, *case), cases))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


class _EndpointError(Exception):
    pass


class _Client:
    def __init__(self, plan: Plan) -> None:
        try:
            import openai
        except ImportError:
            raise missing_extra("loopscan probe", "probe") from None

        self._errors, self._endpoint, self._api = openai.OpenAIError, plan.endpoint, plan.api
        http = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [self._set_headers]})
        self._client = openai.OpenAI(
            base_url=plan.endpoint.url, api_key="unused", timeout=plan.timeout, max_retries=_RETRIES, http_client=http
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

    def send(self, request: Json) -> Json:
        path = "/chat/completions" if self._api == "chat" else "/responses"
        try:
            text = self._client.post(path, body=request, cast_to=str)  # as it came, however odd
            body = obj(loads(self.without_key(text)))
        except self._errors as error:
            raise _EndpointError(str(error)) from None
        except ValueError:
            raise _EndpointError("the endpoint's answer is not JSON") from None
        if body.get("error") or not is_response(body):
            raise _EndpointError(str(body.get("error") or "the endpoint's answer is no model response"))
        return body

    def without_key(self, text: str) -> str:
        """A server may echo the key. A short one is a placeholder, and would match ordinary text."""
        return text.replace(self._endpoint.key, "[key]") if len(self._endpoint.key) > 5 else text


def _run(client: _Client, plan: Plan, model: str, scenario: Scenario) -> Trial:
    trial, request = Trial(model, scenario.name), first_request(plan.api, model, scenario)
    field, redactor, began = "messages" if plan.api == "chat" else "input", Redactor(), time.monotonic()
    try:
        while trial.rounds < plan.rounds:
            trial.rounds += 1
            response = client.send(request)
            trial.exchanges.append({"request": request, "response": response})
            reply = read_reply(response)[0]
            items = reply.items if reply else []
            calls = [item for item in items if item.kind == "call"]
            if not calls:
                answer = "".join(text_of(item.content) for item in items if item.kind == "text").strip()
                if not answer:
                    raise _EndpointError("the response has neither text nor a call")
                trial.grade, trial.detail = "WARN" if trial.calls else "PASS", redactor.quote(answer, 200)
                break
            trial.calls += [redactor.name(call.name) for call in calls]
            results = [result_item(plan.api, call.id, scenario.result_of(call.name)) for call in calls]
            request = request | {field: [*request[field], *_said(response, plan.api), *results]}
        else:
            trial.detail = f"still calling {trial.calls[-1]} after {trial.rounds} rounds"
    except _EndpointError as error:
        trial.grade, trial.detail = "ERROR", redactor.quote(client.without_key(str(error)), 200)
    trial.seconds = round(time.monotonic() - began, 3)
    return trial


def _said(response: Json, api: Api) -> list[Json]:
    """The model's own words go back as they came: some providers insist on getting their reasoning again."""
    if api == "responses":
        # With nothing stored, a reasoning item can be resent only if it carries its content.
        items = [
            i for i in objects(response.get("output")) if i.get("type") != "reasoning" or i.get("encrypted_content")
        ]
        return [
            {key: value for key, value in item.items() if key != "id" or item.get("type") == "reasoning"}
            for item in items
        ]
    message = obj(dig(next(iter(objects(response.get("choices"))), {}), "message"))
    return [{key: value for key, value in message.items() if value is not None} | {"role": "assistant"}]


def summarise(trials: list[Trial]) -> list[Json]:
    """One row for each model and scenario, graded by its worst trial."""
    cells: dict[tuple[str, str], list[Trial]] = {}
    for trial in trials:
        cells.setdefault((trial.model, trial.scenario), []).append(trial)
    return [
        {
            "model": model,
            "scenario": scenario,
            "status": (worst := max(group, key=lambda trial: GRADES.index(trial.grade))).grade,
            "detail": worst.detail,
            "trials": len(group),
            "rates": {grade: round(sum(t.grade == grade for t in group) / len(group), 4) for grade in GRADES},
            "rounds": round(sum(trial.rounds for trial in group) / len(group), 2),
            "extra_calls": round(sum(len(trial.calls) for trial in group) / len(group), 2),
            "seconds": round(sum(trial.seconds for trial in group) / len(group), 3),
        }
        for (model, scenario), group in cells.items()
    ]
