"""opencode's tools, messages and settings."""

from loopscan.model.harness import Harness

HARNESS = Harness(
    tools=frozenset(
        """bash shell read write edit patch apply_patch multiedit glob grep list task skill todowrite todoread webfetch
    websearch codesearch question lsp batch""".split()  # noqa: SIM905
    ),
    effects={
        **dict.fromkeys(("todowrite", "todoread", "skill", "lsp", "webfetch", "websearch", "codesearch"), "read"),
        "multiedit": "change",
    },
    final_tools=frozenset({"StructuredOutput"}),
    texts={
        "not-run": (
            r"Tool execution (?:aborted|was interrupted)",
            r"The user (?:rejected permission|dismissed this question)",
        ),
        "auth": (r"^ProviderAuthError",),
    },
    remedies={
        "cap": "Bound unattended runs with agent.<name>.steps in opencode.json (unlimited by default).",
        "steps": "Raise agent.<name>.steps in opencode.json if the steps were useful, or split the task.",
        "context": "Leave compaction.auto on, and set the model's true limit.context in opencode.json.",
        "output-tokens": "Raise the model's limit.output in opencode.json, or have large files written in parts.",
        "unavailable": "Check the agent's permission rules in opencode.json: a denied tool is not offered.",
        "auth": "Sign in again with `opencode auth login`.",
    },
)
