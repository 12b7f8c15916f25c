"""Hermes Agent's tools, messages and settings."""

from loopscan.model.harness import Harness

HARNESS = Harness(
    tools=frozenset(
        """terminal process read_file write_file patch search_files web_search web_extract execute_code delegate_task
    todo memory session_search clarify cronjob send_message skills_list skill_view skill_manage vision_analyze
    image_generate text_to_speech browser_navigate browser_snapshot browser_click browser_type""".split()  # noqa: SIM905
    ),
    effects={"process wait": "poll", "process log": "poll", "memory": "change", "skill_manage": "change"},
    texts={
        "guard-block": (r"BLOCKED: You have (?:read|called|run)",),
        "guard-stop": (r"^I stopped retrying \S{1,80} because it hit the tool-call guardrail",),
        "unchanged": (r"File unchanged since last read",),
        "not-run": (r"\[Tool execution (?:cancelled|skipped)", r"Skipped: another tool call in this turn"),
        "invalid-arguments": (r"^Invalid command: expected",),
        "scheduled-prompt": (
            r"^\[(?:IMPORTANT|SYSTEM): (?:You are running as a scheduled cron job|Background process)",
            r"^\[ASYNC DELEGATION",
        ),
        "continuing-prompt": (
            r"^\[System: (?:Continue now|The previous response|Your previous|You edited code|You are a Hermes kanban)",
            r"^\[Continuing toward",
            r"^You just executed tool calls but returned an empty",
        ),
        "quiet-answer": (r"^\W{0,3}\[SILENT\]",),
    },
    remedies={
        "guard": "Set tool_loop_guardrails.hard_stop_enabled to true in config.yaml; by default Hermes only warns.",
        "cap": "Bound unattended runs with agent.max_turns in config.yaml.",
        "steps": "Raise agent.max_turns in config.yaml if the steps were useful, or split the task.",
        "context": "Run /compress earlier, or lower compression.threshold in config.yaml.",
        "unavailable": "Switch the tool's toolset on for this platform with `hermes tools`.",
    },
)
