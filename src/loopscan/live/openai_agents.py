"""The guard for the OpenAI Agents SDK. It needs the `agents` extra."""

import weakref
from copy import copy
from typing import Any

from agents import (
    Agent,
    FunctionTool,
    ModelBehaviorError,
    RunConfig,
    RunContextWrapper,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailData,
    ToolOutputGuardrail,
    ToolOutputGuardrailData,
)
from agents.run_config import CallModelData, ModelInputData, ToolErrorFormatterArgs

from loopscan.live.decision import Decision
from loopscan.live.guard import Guard
from loopscan.model.settings import Settings


class AgentGuard:
    """Tool guardrails with a history for each run, so that one agent may serve many runs at once."""

    def __init__(self, settings: Settings | None = None, *, observe: bool = False) -> None:
        self._settings, self._observe = settings, observe
        self._guards: dict[int, Guard] = {}
        self.input_guardrail: ToolInputGuardrail[Any] = ToolInputGuardrail(self._before, "loopscan")
        self.output_guardrail: ToolOutputGuardrail[Any] = ToolOutputGuardrail(self._after, "loopscan")

    def wrap(self, agent: Agent[Any]) -> Agent[Any]:
        """A copy of the agent, with the guardrails on each of its function tools."""
        tools = [copy(tool) if isinstance(tool, FunctionTool) else tool for tool in agent.tools]
        for tool in tools:
            if isinstance(tool, FunctionTool):
                tool.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), self.input_guardrail]
                tool.tool_output_guardrails = [*(tool.tool_output_guardrails or ()), self.output_guardrail]
        return agent.clone(tools=tools)

    def run_config(self, **options: Any) -> RunConfig:
        """For one run, in which a call to a missing tool is answered and capped. By default the first one raises."""
        endings: list[str] = []

        def on_error(error: ToolErrorFormatterArgs[Any]) -> str | None:
            if error.kind != "tool_not_found":
                return None
            decision = self._guard(error.run_context).after(error.tool_name, {}, error.default_message, error=True)
            if decision.action == "end":
                endings.append(decision.message)  # the SDK swallows what a formatter raises
            return f"{error.default_message}\n\n{decision.message}" if decision.action == "warn" else None

        def before_model(data: CallModelData[Any]) -> ModelInputData:
            if endings:
                raise ModelBehaviorError(endings.pop())
            return data.model_data

        return RunConfig(
            tool_not_found_behavior="return_error_to_model",
            tool_error_formatter=on_error,
            call_model_input_filter=before_model,
            **options,
        )

    def _before(self, data: ToolInputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = data.context
        decision = self._guard(call).before(call.qualified_tool_name, call.tool_arguments)
        return _as_output(decision, "")

    def _after(self, data: ToolOutputGuardrailData) -> ToolGuardrailFunctionOutput:
        call = data.context
        decision = self._guard(call).after(call.qualified_tool_name, call.tool_arguments, data.output)
        return _as_output(decision, f"{data.output}\n\n" if decision.action == "warn" else "")

    def _guard(self, context: RunContextWrapper[Any]) -> Guard:
        """Each call gets a context of its own, but all of one run share their `usage`."""
        run = id(context.usage)
        if run not in self._guards:
            self._guards[run] = Guard(self._settings, observe=self._observe)
            weakref.finalize(context.usage, self._guards.pop, run)
        return self._guards[run]


def _as_output(decision: Decision, result: str) -> ToolGuardrailFunctionOutput:
    if decision.action == "allow":
        return ToolGuardrailFunctionOutput.allow(decision)
    if decision.action == "end":
        return ToolGuardrailFunctionOutput.raise_exception(decision)
    return ToolGuardrailFunctionOutput.reject_content(result + decision.message, decision)
