"""Claude Code's tools, messages and settings."""

from loopscan.model.harness import Harness

HARNESS = Harness(
    tools=frozenset(
        """Bash Read Write Edit Glob Grep Task Agent TodoWrite WebFetch WebSearch NotebookEdit Skill TaskOutput TaskStop
    TaskCreate TaskGet TaskList TaskUpdate ToolSearch AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree
    ExitWorktree CronCreate CronDelete CronList ScheduleWakeup Monitor SendMessage ListAgents Workflow""".split()  # noqa: SIM905
    ),
    effects={
        **dict.fromkeys(("BashOutput", "TaskOutput"), "poll"),
        **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate", "Skill"), "read"),  # plans and instructions
        "ScheduleWakeup": "wait",
        "PushNotification": "send",
    },
    final_tools=frozenset({"StructuredOutput", "ScheduleWakeup"}),
    texts={
        "not-run": (
            r"The user doesn't want to proceed",
            r"Permission for this tool use was denied\. The tool use was rejected",
            r"\[Request interrupted",
            r"Sibling tool call errored",
            r"Cancelled: parallel tool call",
        ),
        "guard-block": (
            r"PreToolUse:\S{1,120} hook (?:blocking )?error",
            r"Execution stopped by PreToolUse hook",
            r"Not started: this same command",
        ),
        "missing-target": (r"No (?:shell|task) found",),
        "context": (r"Autocompact is thrashing", r"^blocking_limit$", r"^rapid_refill_breaker$"),
        "context-result": (r"Prompt is too long\W{0,3}$",),
        "output-tokens": (r"output token maximum",),
        # As the Agent SDK lists them in USAGE_LIMIT_ERROR_PREFIXES.
        "quota": (
            r"You.ve (?:hit|reached) your(?! rate)",
            r"You.re out of (?:usage credits|extra usage)",
            r"Your org is out of usage",
            r"Your seat type doesn.t include",
            r"Your usage allocation has been disabled",
            r"Your group.s usage limit is set to",
            r"requires usage credits",
            r"(?:session|weekly|\d-hour) limit reached",
            r"^five_hour_line_reached$|^budget_exhausted$",
        ),
        "auth": (
            r"authentication_failed|oauth_org_not_allowed|cloud_credential_error|verification_required|account_on_hold",
            r"Please run /login",
            r"This service is disabled for your org",
        ),
        "timeout": (r"Stream idle timeout",),
        "server": (r"^server_error",),
        "unchanged": (
            r"File unchanged since last read",
            r"Wasted call",
        ),
        "scheduled-prompt": (r"<task-notification",),
        "continuing-prompt": (
            r"(?:Stop|TeammateIdle|TaskCompleted) hook feedback:",
            r"Goal check-in: ",
            r"Continue from where you left off(?:\.|\b and finish the response)",
            r"\[?Your previous response had no visible output",
            r"Your tool call was malformed and could not be parsed",
            r"The previous response failed to produce a valid tool call",
        ),
        "agent-prompt": (r"<(?:teammate|cross-session)-message",),
    },
    remedies={
        "cap": "Bound unattended runs with --max-turns or --max-budget-usd.",
        "busy-wait": "Start the job with run_in_background and end the turn: the agent is told when it finishes.",
        "steps": "Raise --max-turns if the steps were useful, or split the task.",
        "output-tokens": "Raise CLAUDE_CODE_MAX_OUTPUT_TOKENS, or have large files written in parts.",
        "output-reservation": "Lower CLAUDE_CODE_MAX_OUTPUT_TOKENS.",
        "context": "Run /compact earlier, hand large reads to a subagent, or lower MAX_MCP_OUTPUT_TOKENS.",
        "auth": "Run /login, or renew the key in ANTHROPIC_API_KEY, which takes precedence over a login.",
        "timeout": "For a slow model or proxy, raise API_TIMEOUT_MS and CLAUDE_STREAM_IDLE_TIMEOUT_MS.",
        "server": "Name a second model with --fallback-model.",
    },
)
