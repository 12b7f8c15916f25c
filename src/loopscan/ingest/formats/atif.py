"""ATIF trajectories (Harbor). They have no error flag or outcome; a timeout is in the trial's result.json."""

import re
from collections.abc import Iterator

from xxhash import xxh3_64_hexdigest

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.model.events import Offer, Origin, Session, Status, Turn, Usage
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

_TOOL_FAILED = "[error] tool reported failure"
_EXIT_CODE = re.compile(r"(?:Process exited with code|Exit code:) (-?\d{1,9})")


def recognises(record: Json) -> bool:
    return string(record.get("schema_version")).startswith("ATIF-v")


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    seen = set()
    for document in documents:
        failure = obj(context.side_object(document, "result.json").get("exception_info"))
        for _, root in document.objects():
            # `session_id` is optional and not unique, so only equal steps prove a copy.
            content = xxh3_64_hexdigest(canonical(root.get("steps")))
            id = string(root.get("trajectory_id") or root.get("session_id")) or content
            context.links.update((id, content))
            if content in seen:
                continue
            seen.add(content)
            builder = _Trajectory(root, id, document).builder
            if failure and not root.get("continued_trajectory_ref") and ".summarization" not in document.origin.source:
                builder.marker(len(objects(root.get("steps"))), None, "error", string(failure.get("exception_type")))
            yield builder.session
            for number, child in enumerate(objects(root.get("subagent_trajectories")), 1):
                yield _Trajectory(child, f"{id}/{number}", document).builder.session


class _Trajectory:
    def __init__(self, root: Json, id: str, document: Document) -> None:
        agent, source = obj(root.get("agent")), document.origin.source
        session = Session(id, source, "atif", agent=string(agent.get("name")), version=string(agent.get("version")))
        self.builder = SessionBuilder(session, Origin(source, "item"))
        self._model = string(agent.get("model_name") or dig(agent, "model", "name"))
        names = frozenset(string(dig(tool, "function", "name")) for tool in objects(agent.get("tool_definitions")))
        self._offer = Offer(names, True, True) if names else None
        self._metrics: Json = {}
        self._open: list[str] = []
        self._typed = False
        for at, step in enumerate(objects(root.get("steps")), 1):
            if not step.get("is_copied_context"):
                self._step(step, at, stamp_of(step.get("timestamp")))

    def _step(self, step: Json, at: int, time: Stamp) -> None:
        text, results = flatten(step.get("message")), objects(dig(step, "observation", "results"))
        if step.get("source") == "user":
            if self._typed and self._open:  # the terminal's screen comes back as the user's message
                self._answer([{"content": text}], step, at, time)
            else:
                self.builder.user(at, time, text)
            return
        calls = objects(step.get("tool_calls"))
        if step.get("source") == "agent" and (calls or not (results and self._open)):
            turn = self._turn(step, text, at, time)
            self._typed = not calls and '"keystrokes"' in text
            for number, call in enumerate(_typed_commands(text) if self._typed else calls):
                id = string(call.get("tool_call_id")) or f"{at}.{number}"
                self.builder.call(turn, at, string(call.get("function_name")), id, as_arguments(call.get("arguments")))
                self._open.append(id)
            if results and not self._open:  # a reply that could not be parsed
                self.builder.result(at, time, "", "(rejected call)", flatten(results[0].get("content")), "error")
                return
        self._answer(results, step, at, time)

    def _turn(self, step: Json, text: str, at: int, time: Stamp) -> Turn:
        metrics, turn = obj(step.get("metrics")), self.builder.last_turn
        # Older conversions make a step of each block of one response, and repeat its metrics.
        if turn is None or not metrics.get("prompt_tokens") or metrics != self._metrics:
            tokens = [count(metrics.get(f"{name}_tokens")) for name in ("prompt", "completion", "cached")]
            written = count(dig(metrics, "extra", "cache_creation_input_tokens"))
            turn = Turn(self.builder.origin, at, time, string(step.get("model_name")) or self._model, text)
            turn.usage = Usage(tokens[0], tokens[1], tokens[2], written, amount(metrics.get("cost_usd")))
            turn.offer, turn.thinking = self._offer, string(step.get("reasoning_content"))
            turn.stop = "length" if dig(step, "extra", "stop_reason") in ("max_tokens", "length") else None
            self.builder.turn(turn)
            self._open = []
        self._metrics = metrics
        return turn

    def _answer(self, results: list[Json], step: Json, at: int, time: Stamp) -> None:
        # One screen for a whole batch of commands belongs to the last of them.
        unnamed = self._open[-len(results) :]
        for number, result in enumerate(results):
            id = string(result.get("source_call_id")) or (unnamed[number] if number < len(unnamed) else "")
            text = flatten(result.get("content"))
            code = _EXIT_CODE.search(text, 0, 200)
            failed = (
                dig(step, "extra", "tool_result_is_error") or _TOOL_FAILED in text[-60:] or (code and code[1] != "0")
            )
            status: Status = "error" if failed else "answered"
            self.builder.result(at, time, id, "", text.partition("\n\n[metadata] {")[0], status)
        if results:
            self._open = []


def _typed_commands(reply: str) -> list[Json]:
    """Terminus has no real tools: its replies are JSON that lists keystrokes."""
    plan = parsed(reply[reply.find("{") : reply.rfind("}") + 1])
    return [{"function_name": "bash_command", "arguments": command} for command in objects(dig(plan, "commands"))]


FORMAT = Format(
    id="atif",
    label="ATIF",
    recognises=recognises,
    reader=at_once(read),
    carries_any_harness=True,
)
