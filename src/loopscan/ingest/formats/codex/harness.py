"""Codex's tools, messages and settings."""

from loopscan.ingest.formats.codex.code_mode import SCRIPT_TOOL, calls_in
from loopscan.model.harness import Harness
from loopscan.model.wording import TOOL_NAME, TOOL_NAME_END

HARNESS = Harness(
    tools=frozenset(
        """exec wait exec_command write_stdin shell shell_command apply_patch update_plan view_image spawn_agent
    wait_agent send_message followup_task list_agents interrupt_agent""".split()  # noqa: SIM905
    ),
    effects=dict.fromkeys(("wait", "wait_agent", "multi_agent_v1.wait_agent", "collaboration.wait_agent"), "poll"),
    inner_calls={SCRIPT_TOOL: calls_in},
    texts={
        "unknown-tool": (
            rf"unsupported (?:custom tool |tool )?call: {TOOL_NAME}{TOOL_NAME_END}",
            r"tools\.(\w{1,120}) is not a function",
        ),
        "not-run": (
            r"(?:Wall time: [\d.]{1,20} seconds\s)?aborted by user",
            r"(?:exec command |patch )?rejected by user(?! approval)",
        ),
        "guard-block": (r"(?:Command|Tool call) blocked by PreToolUse hook",),
        "missing-target": (r"exec cell \S{1,40} not found", r"Unknown process id"),
        "context": (r"ran out of room in the model's context",),
        "quota": (r"^session_budget_exceeded",),
        "auth": (r"^unauthorized",),
        "timeout": (r"idle timeout waiting for",),
        "server": (r"^(?:internal_server_error|server_overloaded)", r"stream disconnected before completion"),
        "continuing-prompt": (r"<hook_prompt", r"<goal_context", r"<codex_internal_context source=\\?\"goal"),
        "agent-prompt": (r"<subagent_notification",),
    },
    remedies={
        "busy-wait": "Tell the agent in AGENTS.md to wait with a long yield_time_ms, not in many short calls.",
        "context": "Lower model_auto_compact_token_limit or tool_output_token_limit in config.toml.",
        "auth": "Run 'codex login', or renew the key that the provider's env_key names.",
        "timeout": "For a slow model, raise the provider's stream_idle_timeout_ms in config.toml.",
        "server": "Raise the provider's request_max_retries and stream_max_retries in config.toml.",
    },
)
