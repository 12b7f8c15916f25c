"""ATIF trajectories. They have no outcome; why a trial stopped is in its result.json."""

from collections.abc import Iterator

from xxhash import xxh3_64_hexdigest

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.atif.steps import UNPARSED, Steps, usage_of
from loopscan.ingest.formats.totals import share_out
from loopscan.ingest.formats.unknown import account_for_value
from loopscan.ingest.layout import Layout, above
from loopscan.model.events import Session, Usage
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, canonical, dig, obj, objects, string

_NOT_THE_AGENTS = "VerifierTimeoutError", "AgentSetupTimeoutError", "EnvironmentStartTimeoutError"

HARNESS = Harness(
    final_tools=frozenset({"mark_task_complete"}),
    texts={
        "continuing-prompt": (r"Are you sure you want to mark the task as complete",),
        "invalid-arguments": (UNPARSED,),
        "output-tokens": (r"Output(?:Length|Token)(?:Exceeded)?Error",),
        "auth": (r"^MissingModelCredentialError",),
        "timeout": (r"^ApiResponseStalledError",),
    },
)


def _recognises(record: Json) -> bool:
    return string(record.get("schema_version")).startswith("ATIF-v")


def _read(documents: list[Document], context: Context) -> Iterator[Session]:
    seen = set()
    for document in documents:
        failure = string(dig(context.side_object(document, "result.json"), "exception_info", "exception_type"))
        for at, value in document.values():
            for root in objects(value if isinstance(value, list) else [value]):
                if not isinstance(root.get("steps"), list):
                    account_for_value(document, at, root)
                    continue
                # `session_id` is optional and not unique, so only equal steps prove a copy.
                content = xxh3_64_hexdigest(canonical(root["steps"]))
                id = string(root.get("trajectory_id") or root.get("session_id")) or content
                context.links.update((id, content))
                if content not in seen:
                    seen.add(content)
                    yield from _sessions(root, id, document.origin.source, failure)


def _sessions(root: Json, id: str, source: str, failure: str = "") -> list[Session]:
    """The agent's session, then those of its subagents, whose steps may be nested or stand among its own."""
    agent, steps = obj(root.get("agent")), objects(root.get("steps"))
    main = Steps(agent, id, source)
    readers = {"": main}
    for at, step in enumerate(steps, 1):
        extra = obj(step.get("extra"))
        subagent = (string(extra.get("agent_id")) or "sidechain") if extra.get("is_sidechain") else ""
        if subagent not in readers:
            readers[subagent] = Steps(agent, f"{id}/{subagent}", source)
        if not step.get("is_copied_context"):
            readers[subagent].read(step, at)
    is_last_part = not root.get("continued_trajectory_ref") and ".summarization" not in source
    if failure and is_last_part and failure not in _NOT_THE_AGENTS:
        main.builder.marker(len(steps), None, "error", failure)
    sessions = [reader.builder.session for reader in readers.values()]
    for number, child in enumerate(objects(root.get("subagent_trajectories")), 1):
        sessions += _sessions(child, f"{id}/{number}", source)
    if total := _total(root, steps, sessions):
        share_out(total, sessions[0], sessions[1:])
    return sessions


def _total(root: Json, steps: list[Json], sessions: list[Session]) -> Usage | None:
    """The final metrics may repeat a step, or cover other files. So they give only what the steps leave unknown."""
    final = obj(root.get("final_metrics"))
    total = usage_of({key.removeprefix("total_"): value for key, value in (obj(final.get("extra")) | final).items()})
    used = [turn.usage for session in sessions for turn in session.turns if turn.usage]
    if not any(usage.input or usage.output for usage in used):
        return total if total.input or total.output or total.cost else None
    covers_other_files = any(
        step.get("is_copied_context") or any(map(_refers_to_a_file, objects(dig(step, "observation", "results"))))
        for step in steps
    )
    return Usage(cost=total.cost) if total.cost and not (covers_other_files or any(u.cost for u in used)) else None


def _refers_to_a_file(result: Json) -> bool:
    return any(reference.get("trajectory_path") for reference in objects(result.get("subagent_trajectory_ref")))


FORMAT = Format(
    id="atif",
    label="ATIF",
    recognises=_recognises,
    reader=at_once(_read),
    begins=_recognises,
    begins_mark=b'"ATIF-v',
    layout=Layout(
        marks=("trajectory.",),
        sides=lambda folder, name: [above(folder) + "result.json"] if name.startswith("trajectory.") else [],
    ),
    harness=HARNESS,
    carries_any_harness=True,
)
