"""Gemini CLI's tools, messages and settings."""

from loopscan.model.harness import Harness

HARNESS = Harness(
    tools=frozenset(
        """run_shell_command read_file read_many_files write_file replace glob grep_search search_file_content
    list_directory web_fetch google_web_search save_memory write_todos activate_skill invoke_agent ask_user
    complete_task enter_plan_mode exit_plan_mode get_internal_docs list_mcp_resources read_mcp_resource update_topic
    list_background_processes read_background_output""".split()  # noqa: SIM905
    ),
    effects={
        "replace": "change",
        "update_topic": "read",
        "write_todos": "read",
        "activate_skill": "read",
        "read_background_output": "poll",
        "list_background_processes": "poll",
    },
    final_tools=frozenset({"complete_task"}),
    texts={
        "not-run": (r"\[Operation Cancelled\]", r"(?:Command|Tool call) (?:was )?cancelled by user"),
        "invalid-arguments": (r"^params(?:/\S{1,80})? must ",),
        "guard-stop": (r"A potential loop was detected",),
        "continuing-prompt": (
            r"^(?:System: )?Please continue\.$",
            r"^System: Potential loop detected",
            r"^You have stopped calling tools without finishing",
        ),
        "step-cap-notice": (r"You have exceeded the maximum number of turns",),
        "context": (r"might exceed the (?:remaining )?context window limit",),
        "quota": (r"You have exhausted your (?:daily quota|capacity)",),
    },
    remedies={
        "guard": "Leave model.disableLoopDetection false in settings.json, so that Gemini CLI's own detector runs.",
        "cap": "Bound unattended runs with model.maxSessionTurns in settings.json (unlimited by default).",
        "steps": "Raise model.maxSessionTurns in settings.json if the steps were useful, or split the task.",
        "context": "Run /compress earlier, or lower model.compressionThreshold in settings.json.",
        "unavailable": "Check tools.core and tools.exclude in settings.json, and that /mcp lists the tool's server.",
        "auth": "Sign in again with /auth, or check GEMINI_API_KEY.",
    },
)
