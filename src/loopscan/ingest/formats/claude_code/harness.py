"""Claude Code's tools, messages and settings."""

from loopscan.model.harness import Harness

HARNESS = Harness(
    tools=frozenset(
        "Bash Read Write Edit Glob Grep Task Agent TodoWrite WebFetch WebSearch NotebookEdit Skill TaskOutput".split()  # noqa: SIM905
    ),
    effects={"BashOutput": "poll", "TaskOutput": "poll"},
    texts={
        "not-run": (
            r"The user doesn't want to proceed",
            r"\[Request interrupted",
            r"Sibling tool call errored",
            r"Cancelled: parallel tool call",
        ),
        "context": (r"Autocompact is thrashing",),
        "unchanged": (
            r"File unchanged since last read",
            r"Wasted call",
        ),
        "scheduled-prompt": (r"<task-notification",),
    },
    remedies={
        "cap": "Bound unattended runs with --max-turns or --max-budget-usd; a PreToolUse hook can refuse a repeat.",
        "steps": "Raise --max-turns if the steps were useful, or split the task.",
        "output-tokens": "Raise CLAUDE_CODE_MAX_OUTPUT_TOKENS, or have large files written in parts.",
        "context": "Run /compact earlier, hand large reads to a subagent, or lower MAX_MCP_OUTPUT_TOKENS.",
    },
)
