"""What is known of the program that ran an agent. A format supplies it, so that no detector names a product."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, Literal, get_args

from loopscan.model.phrases import Phrases
from loopscan.model.wording import GENERAL, Topic

Effect = Literal[
    "read",  # looks, thinks or plans, and changes nothing
    "run",  # may or may not change something, as a script or an unknown tool
    "change",
    "send",  # has an effect that doubles when it is repeated
    "wait",  # lets time pass
    "poll",  # asks after a job
]
BudgetKind = Literal["context", "quota", "output-tokens", "tool-calls", "steps", "time"]
Advice = Literal[
    "guard",  # how to switch on the harness's own loop guard
    "cap",  # how to bound a run
    "busy-wait",
    "storm",
    "unavailable",
    "leaked-call",
    "steps",
    "tool-calls",
    "output-tokens",
    "output-reservation",  # the context overflowed because too much of it was set aside for the reply
    "context",
    "time",
    "quota",
    "auth",
    "rate-limit",
    "timeout",
    "server",
    "rejected",
    # For a cause
    "forced-tool-choice",
    "guard-ignored",
    "unlisted-name-ends-response",
]

_COMMON_FINAL_TOOLS = frozenset({"finish", "Finish", "final_result", "final_answer", "mark_task_complete"})


@dataclass(frozen=True, eq=False)
class Harness:
    tools: frozenset[str] = frozenset()
    """Names that it ships, whether or not they were on offer."""
    effects: Mapping[str, Effect] = field(default_factory=dict)
    """By tool, or by `tool action` where an argument chooses what is done. Needed only where the name misleads."""
    final_tools: frozenset[str] = frozenset()
    """Calling one is the agent's answer."""
    inner_calls: Mapping[str, Callable[[Any], list[tuple[str, Any]]]] = field(default_factory=dict)
    """For a tool that only carries other calls, such as a script: from its arguments to their names and arguments."""
    self_reports: frozenset[str] = frozenset()
    """Tools that report on the agent itself, so that asking is what changes their numbers."""
    texts: Mapping[Topic, tuple[str, ...]] = field(default_factory=dict)
    """Patterns for its own messages, beyond the general ones."""
    remedies: Mapping[Advice, str] = field(default_factory=dict)

    @cached_property
    def says(self) -> Callable[[Topic], Phrases]:
        return cache(lambda topic: GENERAL[topic].plus(self.texts.get(topic, ())))

    def is_final(self, tool: str) -> bool:
        return tool in self.final_tools or tool in _COMMON_FINAL_TOOLS

    def budget_in(self, error: str) -> BudgetKind | None:
        """Which budget an error text says ran out."""
        return next((kind for kind in get_args(BudgetKind) if self.says(kind).within(error)), None)

    def knowing(self, others: Iterable[Harness]) -> Harness:
        """For a format that may carry any program's traffic. Tool names clash, so their effects do not carry over."""
        every = [self, *others]
        return Harness(
            tools=self.tools,
            effects=self.effects,
            self_reports=self.self_reports,
            final_tools=frozenset(name for each in every for name in each.final_tools),
            inner_calls={name: unpack for each in every for name, unpack in each.inner_calls.items()},
            texts={t: tuple(dict.fromkeys(p for each in every for p in each.texts.get(t, ()))) for t in GENERAL},
            remedies=self.remedies,
        )


UNKNOWN = Harness()
