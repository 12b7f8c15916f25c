"""OpenHands's tools, messages and settings."""

from loopscan.model.harness import Harness

HARNESS = Harness(
    final_tools=frozenset({"finish"}),
    texts={
        "guard-stop": (r"AgentStuckInLoopError",),
    },
    remedies={
        "cap": "Keep stuck detection on, and bound the run with max_iterations or max_budget_per_task.",
        "steps": "Raise max_iterations if the steps were useful, or split the task.",
        "leaked-call": "Try the other value of native_tool_calling for this model.",
    },
)
