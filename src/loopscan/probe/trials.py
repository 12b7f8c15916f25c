"""Plays scenarios to a model and grades what it does."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

from msgspec import Struct

from loopscan.ingest.formats.api.bodies import read_reply
from loopscan.ingest.formats.api.items import Reply
from loopscan.model.payloads import Json, dig, obj, objects
from loopscan.probe.client import Client, EndpointError
from loopscan.probe.endpoints import Endpoint
from loopscan.probe.judging import fault_in, shown, text_in
from loopscan.probe.requests import Api, Dialect, first_request, result_item
from loopscan.probe.scenarios import Scenario
from loopscan.redact.redactor import Redactor

Grade = Literal["PASS", "WARN", "ERROR", "FAIL"]
GRADES: tuple[Grade, ...] = "PASS", "WARN", "ERROR", "FAIL"

_REPLY_LIMIT = 1000


class Trial(Struct):
    model: str
    scenario: str
    grade: Grade = "FAIL"
    rounds: int = 0
    calls: list[str] = []
    seconds: float = 0.0
    detail: str = ""
    """The answer, or why there is none."""
    reply: str = ""
    """The last thing that the model sent."""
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
    max_tokens: int = 4096


def run_trials(plan: Plan, redactor: Redactor) -> list[Trial]:
    client = Client(plan.endpoint, plan.api, plan.timeout)
    cases = [(model, scenario) for model in plan.models for scenario in plan.scenarios for _ in range(plan.trials)]
    pool = ThreadPoolExecutor(plan.concurrency)
    try:
        trials = list(pool.map(lambda case: _run(client, plan, *case), cases))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    for trial in trials:
        is_answer = trial.grade in ("PASS", "WARN")
        trial.detail = redactor.quote(trial.detail, 200) if is_answer else redactor.name(trial.detail)[:300]
        trial.reply = redactor.quote_ends(trial.reply, _REPLY_LIMIT)
    return trials


def _run(client: Client, plan: Plan, model: str, scenario: Scenario) -> Trial:
    trial, request = Trial(model, scenario.name), first_request(plan.api, model, scenario)
    dialect = Dialect.guessed(plan.api, model, plan.max_tokens)
    field, began = "messages" if plan.api == "chat" else "input", time.monotonic()
    try:
        while trial.rounds < plan.rounds:
            trial.rounds += 1
            sent, response = client.exchange(request, dialect)
            trial.exchanges.append({"request": sent, "response": response})
            reply = read_reply(response)[0] or Reply([])
            calls = [item for item in reply.items if item.kind == "call"]
            trial.reply, trial.detail = shown(reply), fault_in(reply, scenario)
            if trial.detail:
                break
            if not calls:
                trial.grade, trial.detail = "WARN" if trial.calls else "PASS", _answer(reply)
                break
            trial.calls += [call.name for call in calls]
            results = [result_item(plan.api, call.id, scenario.result_of(call.name)) for call in calls]
            request = request | {field: [*request[field], *_said(response, plan.api), *results]}
        else:
            trial.detail = f"still calling {trial.calls[-1]} after {trial.rounds} rounds"
    except EndpointError as error:
        trial.grade, trial.detail = "ERROR", str(error)
    trial.seconds = round(time.monotonic() - began, 3)
    return trial


def _answer(reply: Reply) -> str:
    if answer := text_in(reply, "text"):
        return answer
    if reply.stop == "length":
        raise EndpointError("the output cap was reached before any answer; raise --max-tokens")
    raise EndpointError("the response has neither text nor a call")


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
            "reply": worst.reply,
            "trials": len(group),
            "rates": {grade: round(sum(t.grade == grade for t in group) / len(group), 4) for grade in GRADES},
            "rounds": round(sum(trial.rounds for trial in group) / len(group), 2),
            "extra_calls": round(sum(len(trial.calls) for trial in group) / len(group), 2),
            "seconds": round(sum(trial.seconds for trial in group) / len(group), 3),
        }
        for (model, scenario), group in cells.items()
    ]
