"""OpenClaw's tools, messages and settings."""

from loopscan.ingest.formats.claude_code.harness import HARNESS as CLAUDE_CODE
from loopscan.ingest.formats.codex.harness import HARNESS as CODEX
from loopscan.model.harness import Harness
from loopscan.model.wording import TOOL_NAME

_OWN = Harness(
    tools=frozenset(
        """read write edit apply_patch exec process web_search web_fetch memory_search memory_get sessions_list
    sessions_history sessions_send sessions_spawn subagents session_status browser canvas message cron gateway nodes
    agents_list image tts automations view_image code_execution secrets x_search sessions sessions_search sessions_yield
    conversations_list conversations_send conversations_turn agents_wait computer ask_user image_generate
    music_generate video_generate pdf tool_search tool_describe tool_call""".split()  # noqa: SIM905
    ),
    effects={"process log": "poll", "agents_wait": "poll"},
    final_tools=frozenset({"sessions_yield"}),
    texts={
        "unknown-tool": (rf"I can't use the tool {TOOL_NAME} here because it isn't available",),
        "not-run": (
            r"Skipped(?: due to queued| to process|: another tool call)",
            r"\[openclaw\] missing tool result",
        ),
        "guard-block": (
            r"CRITICAL: .{0,300}?(?:identical|stuck|loop|unavailable tool)",
            r"This tool was not executed because another call",
        ),
        "guard-stop": (
            r"tool-loop recovery encountered",
            r"compaction_loop_persisted",
        ),
        "time": (
            r"^request timed out(?: \||$| before a response)",
            r"LLM idle timeout",
        ),
        "approval-pending": (r"Approval required \(id ",),
        "scheduled-prompt": (
            r"\[cron:",
            r"Read HEARTBEAT\.md",
            r"\[OpenClaw heartbeat poll\]",
            r"System: \[[^\]\n]{1,60}\] (?:Exec|Cron|Hook)",
            r"Pre-compaction memory flush",
        ),
        "agent-prompt": (r"\[Inter-session message\]",),
        "quiet-answer": (r"(?:HEARTBEAT_OK|NO_REPLY|ANNOUNCE_SKIP|REPLY_SKIP)$",),
    },
    remedies={
        "guard": "Set tools.loopDetection.enabled to true in openclaw.json (it is off by default); 'loopscan"
        " replay' shows what it would catch.",
        "busy-wait": "Poll with a timeout, or end the turn and let tools.exec.notifyOnExit wake the agent.",
        "storm": "Find what wakes the agent: agents.defaults.heartbeat.every, cron jobs, or tools.exec.notifyOnExit.",
        "unavailable": "Check tools.profile, tools.allow and tools.deny, or take the tool out of the instructions.",
        "output-tokens": "Raise the model's maxTokens under models.providers, or have large files written in parts.",
        "context": "Keep large results out of the history (agents.defaults.contextPruning), and check that the"
        " model's contextWindow under models.providers is right.",
        "time": "Raise agents.defaults.timeoutSeconds, or run long jobs in the background.",
        "quota": "Raise the limit with the provider, or list another model in agents.defaults.model.fallbacks.",
    },
)
# It can run either of these as its backend.
HARNESS = _OWN.knowing([CLAUDE_CODE, CODEX])
