"""OpenHands's tools, messages and settings. V0 and the agent SDK (V1) name their limits differently."""

from loopscan.model.harness import Harness


def _with_settings(steps: str, budget: str) -> Harness:
    return Harness(
        effects={"execute_ipython_cell": "run", "task_tracker": "read"},
        final_tools=frozenset({"finish"}),
        texts={
            "guard-stop": (r"AgentStuckInLoopError", r"Agent got stuck in a loop", r"conversation (?:got|as) stuck"),
            "not-run": (r"Stop button pressed\. The action has not been executed",),
            "continuing-prompt": (
                r"Please continue working on the task",
                r"The task appears incomplete \(iteration \d",
                r"Your last response did not include a function call",
                r"Your previous response was blocked by the model's content filter",
                r"You've called `\S{1,120}` with the same arguments|Your calls to `\S{1,120}` have failed validation",
            ),
        },
        remedies={
            "cap": f"Keep stuck detection on, and bound the run with {steps} or {budget}.",
            "steps": f"Raise {steps} if the steps were useful, or split the task.",
            "leaked-call": "Try the other value of native_tool_calling for this model.",
            "output-tokens": "Raise the LLM's max_output_tokens, or have large files written in parts.",
            "output-reservation": "Lower the LLM's max_output_tokens.",
            "context": "Give the agent a condenser, or lower the condenser's max_size.",
            "rate-limit": "Raise the LLM's num_retries and retry_max_wait, or run fewer conversations at once.",
            "timeout": "For a slow model, raise the LLM's timeout.",
        },
    )


V0_HARNESS = _with_settings("max_iterations", "max_budget_per_task")
SDK_HARNESS = _with_settings("max_iteration_per_run", "max_budget_per_run")
HARNESS = _with_settings("max_iteration_per_run (V0: max_iterations)", "max_budget_per_run (V0: max_budget_per_task)")
"""For an excerpt or a frame, which does not say which of the two it came from."""
