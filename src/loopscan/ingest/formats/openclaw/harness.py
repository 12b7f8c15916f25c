"""OpenClaw's tools, messages and settings."""

from typing import Any

from loopscan.ingest.formats.claude_code.harness import HARNESS as CLAUDE_CODE
from loopscan.ingest.formats.codex.harness import HARNESS as CODEX
from loopscan.model.harness import Harness
from loopscan.model.wording import TOOL_NAME

DISPATCHER = "tool_call"
"""With tool search on, the model reaches most tools through this one."""
STATUS_TOOL = "session_status"


def _dispatched(arguments: Any) -> list[tuple[str, Any]]:
    """A tool's id is its name, or `source:plugin:name`. Weak models put its arguments beside the id."""
    if not isinstance(arguments, dict) or not isinstance(id := arguments.get("id") or arguments.get("name"), str):
        return []
    beside = {key: value for key, value in arguments.items() if key not in ("id", "args", "input")}
    return [(id.rpartition(":")[2], arguments.get("args") or arguments.get("input") or beside)]


_OWN = Harness(
    tools=frozenset(
        """read write edit apply_patch exec process web_search web_fetch memory_search memory_get sessions_list
    sessions_history sessions_send sessions_spawn subagents session_status browser canvas message cron gateway nodes
    agents_list image tts automations view_image code_execution secrets x_search sessions sessions_search sessions_yield
    conversations_list conversations_send conversations_turn agents_wait computer ask_user image_generate
    music_generate video_generate pdf tool_search tool_describe tool_call tool_search_code wait ls openclaw
    heartbeat_respond get_goal create_goal update_goal progress_card terminal""".split()  # noqa: SIM905
    ),
    effects={
        **dict.fromkeys(("process log", "agents_wait", "wait"), "poll"),
        **dict.fromkeys(("image", "pdf"), "read"),
        "conversations_turn": "send",
    },
    final_tools=frozenset({"sessions_yield", "heartbeat_respond"}),
    self_reports=frozenset({STATUS_TOOL}),
    inner_calls={DISPATCHER: _dispatched},
    texts={
        "unknown-tool": (rf"I can't use the tool {TOOL_NAME} here because it isn't available",),
        "not-run": (
            r"Skipped(?: due to queued| to process|: another tool call)",
            r"\[openclaw\] missing tool result",
            r"Aborted$",
        ),
        "guard-block": (
            r"CRITICAL: .{0,300}?(?:identical|stuck|loop|unavailable tool)",
            r"This tool was not executed because another call",
        ),
        "guard-stop": (
            r"tool-loop recovery encountered",
            r"compaction_loop_persisted",
        ),
        # The run's own timer aborts with these words. A client's "Request timed out." has a full stop.
        "time": (r"^request timed out(?: \||$| before a response)",),
        "timeout": (r"LLM idle timeout",),
        "approval-pending": (r"Approval required \(id ",),
        "scheduled-prompt": (
            r"\[cron:",
            r"Read HEARTBEAT\.md",
            r"\[OpenClaw (?:heartbeat poll|cron wake|exec completion|(?:session|room|runtime) event)\]",
            r"System: \[[^\]\n]{1,60}\] (?:Exec|Cron|Hook)",
            r"Pre-compaction memory flush",
        ),
        "continuing-prompt": (
            r"\[Retry after the previous model attempt",
            r"Continue where you left off\. The previous model attempt",
            r"Continue the current task from the existing transcript",
            r"The previous (?:attempt|assistant turn) .{0,60}a (?:final )?user-visible answer",
            r"Before accepting the previous final answer",
            r"Your previous turn was interrupted by a gateway restart",
        ),
        "agent-prompt": (r"\[Inter-session message\]", r"\[Subagent Context\]"),
        "quiet-answer": (r"(?:HEARTBEAT_OK|NO_REPLY|ANNOUNCE_SKIP|REPLY_SKIP)$",),
    },
    remedies={
        "guard": "Set tools.loopDetection.enabled to true in openclaw.json (it is off by default); 'loopscan"
        " replay' shows what it would catch.",
        "guard-ignored": "Current releases of OpenClaw end a run at the second critical block; update an older one.",
        "busy-wait": "Poll with a timeout, or end the turn and let tools.exec.notifyOnExit wake the agent.",
        "storm": "Find what wakes the agent: agents.defaults.heartbeat.every, cron jobs, or tools.exec.notifyOnExit.",
        "unavailable": "Check tools.profile, tools.allow and tools.deny, or take the tool out of the instructions.",
        "output-tokens": "Raise the model's maxTokens under models.providers, or have large files written in parts.",
        "output-reservation": "Lower the model's maxTokens under models.providers.",
        "context": "Keep large results out of the history (agents.defaults.contextPruning), and check that the"
        " model's contextWindow under models.providers is right.",
        "time": "Raise agents.defaults.timeoutSeconds, or run long jobs in the background.",
        "quota": "Raise the limit with the provider, or list another model in agents.defaults.model.fallbacks.",
        "auth": "Find the failing credential with 'openclaw models status', and renew it ('openclaw models auth').",
        "rate-limit": "Lower agents.defaults.maxConcurrent, or list another model in agents.defaults.model.fallbacks.",
        "timeout": "For a slow model, raise its provider's timeoutSeconds under models.providers.",
        "server": "List a model of another provider in agents.defaults.model.fallbacks.",
    },
)
# It can run either of these as its backend.
HARNESS = _OWN.knowing([CLAUDE_CODE, CODEX])
