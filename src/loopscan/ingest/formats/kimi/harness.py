"""The tools, messages and settings of Kimi Code and Kimi CLI."""

from loopscan.model.harness import Harness

HARNESS = Harness(
    tools=frozenset(
        """Bash Read Write Edit Glob Grep Agent AgentSwarm AskUserQuestion FetchURL WebSearch ReadMediaFile Skill
    TaskList TaskOutput TaskStop TodoList EnterPlanMode ExitPlanMode Shell ReadFile WriteFile StrReplaceFile SetTodoList
    SearchWeb Task Think""".split()  # noqa: SIM905
    ),
    effects={"TaskOutput": "poll", "TaskList": "poll", "SetTodoList": "read", "Skill": "read"},
    texts={
        "not-run": (r"The tool call is rejected by the user", r"Tool \S{1,80} was not run because the user rejected"),
        "invalid-arguments": (r"^Invalid args for tool",),
        "continuing-prompt": (r"^Your previous response was too brief",),
        "steps": (r"max_steps_exceeded",),
        "context": (r"^context\.overflow",),
        "auth": (r"^provider\.auth_error",),
    },
    remedies={
        "cap": "Bound unattended runs with loop_control.max_steps_per_turn in config.toml.",
        "steps": "Raise loop_control.max_steps_per_turn in config.toml if the steps were useful, or split the task.",
        "context": "Run /compact earlier, or raise loop_control.reserved_context_size in config.toml.",
        "auth": "Sign in again with /login, or check the provider's api_key in config.toml.",
    },
)
