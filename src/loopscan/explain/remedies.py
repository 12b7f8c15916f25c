"""What each cause means, and what to change, in the settings of the harness that wrote the log."""

from collections.abc import Mapping
from typing import Any

from loopscan.model.findings import Finding
from loopscan.model.harness import Harness

# For each cause: what was seen, and its remedy.
CAUSES = {
    "forced-tool-choice": (
        "tool_choice forced this one tool on every request.",
        "Reset tool_choice to auto after the first call (Agents SDK: reset_tool_choice=True), or stop at the tool "
        '(tool_use_behavior="stop_on_first_tool").',
    ),
    "reused-call-id": (
        "The same call id was used again and again.",
        "Make call ids unique before the history is resent, so that each result belongs to one call.",
    ),
    "output-cap": (
        "The calls were cut off at the output limit.",
        "Raise the output limit, or have the agent write large content in parts.",
    ),
    "cut-call-ran": (
        "A call that was cut off at the output limit ran all the same.",
        "Check what that call wrote, as it may be incomplete. Do not run a call from a reply that was cut off.",
    ),
    "output-reservation": (
        "More of the window was set aside for the reply than the prompt took.",
        "Lower the output limit that each request asks for.",
    ),
    "invalid-arguments": (
        "The tool rejected the arguments.",
        "Make the tool's error name the missing field and show a valid call, and check the provider's parser.",
    ),
    "missing-target": (
        "The job that was asked about does not exist.",
        "Poll with the id that the launch returned, and have the error list the live jobs.",
    ),
    "approval-pending": (
        "The command was waiting for approval and never ran.",
        "Approve or allow the command, or tell the agent to stop and wait when approval is pending.",
    ),
    "rate-limit": ("The tool was rate limited.", "Back off inside the tool, where waiting costs no model turns."),
    "one-message": (
        "All the calls came in a single message.",
        "Turn off parallel tool calls for this model, or drop duplicate calls within a message before running them.",
    ),
    "guard-ignored": (
        "A guard blocked the call and the model kept asking.",
        "Make a block end the run (OpenClaw does from release 2026.8.1).",
    ),
    "compaction": (
        "The history was compacted in the middle of it.",
        "Have the compaction summary say what was already read and tried, so that it is not done again.",
    ),
    "unlisted-name-ends-response": (
        "The server took the unlisted name for a client-side function and ended the response as completed.",
        "Upgrade OGX to 1.2.0 or later. With any function tool declared it still exits, so also treat a function_call "
        "with an undeclared name as an error.",
    ),
    "invented-names": (
        "The server log shows the model calling unknown tools until the server gave up.",
        "Fix the unknown names first; a higher max_infer_iters will not help.",
    ),
    "search-round-cap": (
        "Clients commonly bound Kimi's built-in search at 4 rounds or 8 calls.",
        "Ask a narrower question, or send the last round without tools so that the model has to answer.",
    ),
}

_GENERAL = {
    "loop": "Stop the run when one call returns the same result three times, and cap its turns.",
    "side-effect": "Check what went out twice and undo it; give the tool an idempotency key.",
    "no-progress": "Tell the agent to stop and report after a few equal outcomes; repeat guards miss varied arguments.",
    "busy-wait": "Give the agent a blocking wait, or a longer pause between polls.",
    "text": "Check the sampling settings (temperature, repetition penalty) and the chat template, or change the model.",
    "storm": "Put a minimum interval between automatic runs, and keep a run's output from triggering the next.",
    "invented": "Return the list of real tools in the error, and check the prompt for mentions of this name.",
    "mangled": "Map the misspelling to the real name before dispatch, or check the provider's tool-call parser.",
    "unavailable": "Offer the tool again, or take it out of the instructions and the history.",
    "steps": "Raise the step limit if the steps were useful, or split the task.",
    "tool-calls": "Raise the limit on tool calls, or ask a narrower question.",
    "output-tokens": "Raise the output limit, or have long content written in parts.",
    "context": "Cap the size of tool results, and compact the history earlier.",
    "time": "Raise the timeout, or split the task.",
    "quota": "Raise the limit with the provider, and stop retrying once it is spent.",
    "auth": "Renew the key or log in again, and check that it may use this model.",
    "rate-limit": "Retry with a growing pause, run fewer sessions at once, or move to a higher tier.",
    "timeout": "Check the provider's status, allow a slow model more time to answer, or name a fallback model.",
    "server": "Check the provider's status and the network; retry with a growing pause, or name a fallback model.",
    "rejected": "Fix what the error names: the same request will be rejected again.",
    "leaked-call": "Use the tool-call parser and chat template made for this model (vLLM: --tool-call-parser).",
    "silent-exit": "Treat an empty final reply as an error: retry it once, or tell the user.",
}


def remedies_for(finding: Finding, harness: Harness) -> list[str]:
    specific: Mapping[Any, str] = harness.remedies
    topic = "side-effect" if finding.side_effect else "loop" if finding.kind in ("repeat", "cycle") else finding.kind
    general = (
        (topic == "loop" and (specific.get("guard") or specific.get("cap")))
        or specific.get(topic)
        or _GENERAL.get(topic)
        or _GENERAL["loop"]
    )
    return list(dict.fromkeys([*(CAUSES[cause][1] for cause in finding.causes), general]))


def remedies_for_story(finding: Finding, stops: list[Finding]) -> list[str]:
    """Raising a limit that a loop ran into would only let it run longer."""
    telling = [stop for stop in stops if stop.kind in ("context", "quota") or "output-cap" in finding.causes]
    return list(dict.fromkeys(remedy for each in (finding, *telling) for remedy in each.remedies))


def observed(finding: Finding) -> list[str]:
    return [CAUSES[cause][0] for cause in finding.causes]
