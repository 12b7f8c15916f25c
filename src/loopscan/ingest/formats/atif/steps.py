"""What the steps of an ATIF trajectory mean. The format has no error flag, so each converter improvises one."""

from msgspec import Raw

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.formats.codex.results import outcome_of
from loopscan.ingest.formats.unknown import account_for_arguments
from loopscan.model.events import Offer, Origin, Session, Turn, Usage
from loopscan.model.payloads import (
    Json,
    Stamp,
    amount,
    as_arguments,
    canonical,
    count,
    dig,
    flatten,
    obj,
    objects,
    parsed,
    stamp_of,
    string,
)

UNPARSED = "Previous response had parsing errors"
_REJECTED = "(rejected call)"
_TOOL_FAILED = "[error] tool reported failure"
_ERROR_FLAGS = "tool_result_is_error", "is_error"
_CACHE_WRITES = "cache_creation_input_tokens", "cache_write_tokens", "cache_write_input_tokens", "input_cache_creation"
_CALL_FIELDS = frozenset({"toolCalls", "calls", "function_call", "tool_call", "tool_uses"})


class Steps:
    def __init__(self, agent: Json, id: str, source: str) -> None:
        session = Session(id, source, "atif", agent=string(agent.get("name")), version=string(agent.get("version")))
        self.builder = SessionBuilder(session, Origin(source, "item"))
        self._model = string(agent.get("model_name") or dig(agent, "model", "name"))
        tools = objects(agent.get("tool_definitions"))
        names = frozenset(string(dig(tool, "function", "name") or tool.get("name")) for tool in tools)
        self._offer = Offer(names, "" not in names, True) if names else None
        self._metrics: Json = {}
        self._open: list[str] = []
        self._is_terminus = session.agent.startswith("terminus")

    def read(self, step: Json, at: int) -> None:
        source, time, text = step.get("source"), stamp_of(step.get("timestamp")), flatten(step.get("message"))
        results = objects(dig(step, "observation", "results"))
        if source == "agent":
            self._agent(step, text, results, at, time)
        elif source == "user" and self._is_terminus and self.builder.last_turn:
            self._screen(text, step, at, time)
        elif source == "user":
            self.builder.user(at, time, text)
        elif source != "system":
            self.builder.unread(at, "a step from an unknown source may hold a turn or a call")
        elif dig(step, "extra", "context_management"):
            self.builder.marker(at, time, "compaction")
        elif self._open:
            self._answer(results, step, at, time)

    def _screen(self, text: str, step: Json, at: int, time: Stamp) -> None:
        """Terminus speaks as the user: it shows the terminal, refuses a reply, or asks whether the task is done."""
        if self._open:
            self._answer([{"content": text}], step, at, time)
        elif text.startswith(UNPARSED):
            self.builder.result(at, time, "", _REJECTED, text, "error")
        else:
            self.builder.marker(at, time, "nudge", text)

    def _agent(self, step: Json, text: str, results: list[Json], at: int, time: Stamp) -> None:
        calls = objects(step.get("tool_calls"))
        if not calls and (step.get("tool_calls") or any(map(step.get, _CALL_FIELDS))):
            self.builder.unread(at, "a step holds calls in an unknown shape")
        elif calls or not (results and self._open):  # else it only brings the results of the step before
            turn = self._turn(step, text, at, time)
            if not calls and '"keystrokes"' in text:
                self._is_terminus, calls = True, _typed_commands(text)
            for number, call in enumerate(calls):
                id, name = string(call.get("tool_call_id")) or f"{at}.{number}", string(call.get("function_name"))
                if not self.builder.call(turn, at, name, id, as_arguments(call.get("arguments"))).arguments:
                    account_for_arguments(self.builder)
                self._open.append(id)
            if results and not self._open and not results[0].get("source_call_id"):  # a reply that could not be parsed
                self.builder.result(at, time, "", _REJECTED, flatten(results[0].get("content")), "error")
                return
        self._answer(results, step, at, time)

    def _turn(self, step: Json, text: str, at: int, time: Stamp) -> Turn:
        metrics, extra, turn = obj(step.get("metrics")), obj(step.get("extra")), self.builder.last_turn
        # Older conversions make a step of each block of one response, and repeat its metrics.
        if turn is None or not metrics.get("prompt_tokens") or metrics != self._metrics:
            model, usage = string(step.get("model_name")) or self._model, usage_of(obj(metrics.get("extra")) | metrics)
            turn = self.builder.turn(Turn(self.builder.origin, at, time, model, text, usage=usage, offer=self._offer))
            turn.thinking = string(step.get("reasoning_content"))
            if (extra.get("stop_reason") or extra.get("finish_reason")) in ("max_tokens", "length"):
                turn.stop = "length"
            self._open = []
        self._metrics = metrics
        return turn

    def _answer(self, results: list[Json], step: Json, at: int, time: Stamp) -> None:
        # One screen for a whole batch of commands belongs to the last of them.
        unnamed = self._open[-len(results) :]
        for number, result in enumerate(results):
            id = string(result.get("source_call_id")) or (unnamed[number] if number < len(unnamed) else "")
            if not id:  # a remark of the environment's, beyond the results
                continue
            text = flatten(result.get("content"))
            content, status, code = outcome_of(Raw(canonical(text.partition("\n\n[metadata] {")[0])))
            flags = obj(result.get("extra")) or obj(step.get("extra"))
            failed = any(map(flags.get, _ERROR_FLAGS)) or _TOOL_FAILED in text[-60:]
            self.builder.result(at, time, id, "", content, "error" if failed else status, code)
        if results:
            self._open = []


def usage_of(metrics: Json) -> Usage:
    whole, output, read = (count(metrics.get(f"{name}_tokens")) for name in ("prompt", "completion", "cached"))
    written = max(count(metrics.get(name)) for name in _CACHE_WRITES)
    if read + written > whole:  # older conversions leave the cache writes out of the prompt
        whole += written
    hour = count(dig(metrics, "cache_creation", "ephemeral_1h_input_tokens"))
    return Usage(whole, output, read, written, amount(metrics.get("cost_usd")), hour)


def _typed_commands(reply: str) -> list[Json]:
    """Terminus has no real tools: its replies are JSON that lists keystrokes."""
    plan = parsed(reply[reply.find("{") : reply.rfind("}") + 1])
    return [{"function_name": "bash_command", "arguments": command} for command in objects(dig(plan, "commands"))]
