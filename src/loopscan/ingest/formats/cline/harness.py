"""The tools, messages and settings of Cline and Roo Code."""

from dataclasses import replace

from loopscan.model.harness import Harness

HARNESS = Harness(
    tools=frozenset(
        """execute_command read_file write_to_file replace_in_file apply_diff apply_patch insert_content edit_file
    search_and_replace search_files list_files list_code_definition_names codebase_search browser_action use_mcp_tool
    access_mcp_resource load_mcp_documentation fetch_instructions web_fetch web_search ask_followup_question
    attempt_completion plan_mode_respond plan_mode_response act_mode_respond new_task switch_mode update_todo_list
    use_skill use_subagents condense summarize_task new_rule report_bug run_slash_command read_files search_codebase
    run_commands fetch_web_content editor ask_question spawn_agent skills submit_and_exit""".split()  # noqa: SIM905
    ),
    effects={
        **dict.fromkeys(("update_todo_list", "load_mcp_documentation", "access_mcp_resource", "use_skill"), "read"),
        "insert_content": "change",
        "search_and_replace": "change",
    },
    final_tools=frozenset(
        {"attempt_completion", "plan_mode_respond", "plan_mode_response", "ask_followup_question", "submit_and_exit"}
    ),
    texts={
        "not-run": (r"The user denied this operation", r"\{\"status\":\s?\"denied\"", r"Task was interrupted before"),
        "guard-block": (r"Tool call repetition limit reached",),
        "guard-stop": (r"Too many consecutive mistakes|max(?:imum)? consecutive mistakes",),
        "invalid-arguments": (r"Missing value for required parameter",),
        "continuing-prompt": (r"^\[ERROR\] You did not use a tool", r"^\[SYSTEM\] (?:This run is not|You still have)"),
    },
    remedies={
        "cap": "Bound unattended runs of the Cline CLI with --timeout, and the mistakes in a row with --retries.",
        "context": "Keep compaction on (--compaction in the CLI), or start a new task for each piece of work.",
        "leaked-call": "Use a model with native tool calls, and switch them on in Cline's settings.",
    },
)
ROO_HARNESS = replace(
    HARNESS,
    remedies={
        "guard": "Keep the provider profile's Error & Repetition Limit above 0.",
        "cap": "Set Max Count or Max Cost in the auto-approve settings.",
        "context": "Lower the threshold for context condensing, or hand large pieces of work to a subtask.",
    },
)
