"""The guard for LangChain's `create_agent`. It needs the `langchain` extra."""

from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import Annotated, Any, NotRequired
from uuid import uuid4

from langchain.agents.middleware import AgentMiddleware, AgentState, ToolCallRequest, hook_config
from langchain.agents.middleware.types import PrivateStateAttr
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.types import Command

from loopscan.live.decision import Decision
from loopscan.live.guard import Guard
from loopscan.model.settings import Settings

_MOST_RUNS = 256
_Result = ToolMessage | Command[Any]


class _State(AgentState[Any]):
    loopscan_run: NotRequired[Annotated[str, PrivateStateAttr]]


class _Run:
    def __init__(self, guard: Guard) -> None:
        self.guard, self.ending = guard, ""

    def before(self, request: ToolCallRequest) -> ToolMessage | None:
        call = request.tool_call
        decision = self._noted(self.guard.before(call["name"], call["args"]))
        if not decision.blocks:
            return None
        return ToolMessage(decision.message, tool_call_id=call["id"], name=call["name"], status="error")

    def after(self, request: ToolCallRequest, result: _Result) -> _Result:
        call = request.tool_call
        if not isinstance(result, ToolMessage):  # a command changes the graph's state, which counts as new work
            self.guard.after(call["name"], call["args"], repr(result))
            return result
        error = result.status == "error" or None
        decision = self._noted(self.guard.after(call["name"], call["args"], result.content, error=error))
        if decision.action == "allow":
            return result
        old, note = result.content, decision.message
        content = f"{old}\n\n{note}" if isinstance(old, str) else [*old, {"type": "text", "text": note}]
        return result.model_copy(update={"content": content})

    def _noted(self, decision: Decision) -> Decision:
        if decision.action == "end":
            self.ending = decision.message
        return decision


class GuardMiddleware(AgentMiddleware[_State, Any]):
    """Put it first in `middleware`, so that it sees each result as the model will."""

    state_schema = _State

    def __init__(self, settings: Settings | None = None, *, observe: bool = False) -> None:
        super().__init__()
        self._runs = lru_cache(_MOST_RUNS)(lambda _: _Run(Guard(settings, observe=observe)))

    def before_agent(self, state: _State, runtime: Any) -> dict[str, Any]:
        return {"loopscan_run": uuid4().hex}

    @hook_config(can_jump_to=["end"])
    def before_model(self, state: _State, runtime: Any) -> dict[str, Any] | None:
        ending = self._run(state).ending
        return {"jump_to": "end", "messages": [AIMessage(ending)]} if ending else None

    def wrap_tool_call(self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], _Result]) -> _Result:
        run = self._run(request.state)
        return run.before(request) or run.after(request, handler(request))

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[_Result]]
    ) -> _Result:
        run = self._run(request.state)
        return run.before(request) or run.after(request, await handler(request))

    def _run(self, state: _State) -> _Run:
        """A thread that was saved before the guard was added has no run id, and is guarded from its next prompt."""
        return self._runs(state.get("loopscan_run") or uuid4().hex)
