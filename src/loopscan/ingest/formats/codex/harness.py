"""Codex's tools, messages and settings."""

from loopscan.model.harness import Harness
from loopscan.model.wording import TOOL_NAME, TOOL_NAME_END

HARNESS = Harness(
    effects={"wait_agent": "poll"},
    texts={
        "unknown-tool": (rf"unsupported (?:custom tool |tool )?call: {TOOL_NAME}{TOOL_NAME_END}",),
        "not-run": (r"aborted by user",),
        "context": (r"ran out of room in the model's context",),
    },
    remedies={
        "context": "Lower model_auto_compact_token_limit or tool_output_token_limit in config.toml.",
    },
)
