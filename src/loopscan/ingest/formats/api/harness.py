"""The settings of the model APIs and the SDKs around them."""

from loopscan.ingest.formats.api.observations import REJECTIONS
from loopscan.model.harness import Harness

HARNESS = Harness(
    final_tools=frozenset(
        {"transfer_to_human_agents", "local-claim_done", "submit", "task_done", "attempt_completion"}
    ),
    texts={
        "continuing-prompt": (*(rf"^\s{{0,9}}{each}" for each in REJECTIONS), r"^\d{1,3} validation errors?:\n```json")
    },
    remedies={
        "cap": "Cap the turns in your own loop (Agents SDK: max_turns). max_tool_calls caps only built-in "
        "and MCP calls.",
        "forced-tool-choice": "Reset tool_choice to auto after the first call (Agents SDK: reset_tool_choice), or end "
        "the run when that tool returns.",
        "steps": "Raise max_turns (Agents SDK) or max_infer_iters (OGX) if the steps were useful, or split the task.",
        "tool-calls": "Raise max_tool_calls (Anthropic: max_uses), or ask a narrower question.",
        "output-tokens": "Raise max_output_tokens (max_tokens outside the Responses API); reasoning counts against it.",
    },
)
