"""loopscan's own guard, run over recorded calls."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby

from loopscan.detect.triggers import trigger_of
from loopscan.live.policy import Policy, Ruling
from loopscan.model.events import Call, Session
from loopscan.model.settings import Settings
from loopscan.replay.verdicts import Verdict

_HOOKS = {"claude": "claude-code", "codex": "codex", "gemini-cli": "gemini", "openclaw": "openclaw"}
"""By how a format's id begins."""


def hook_for(format: str) -> str | None:
    return next((hook for start, hook in _HOOKS.items() if format.startswith(start)), None)


def setup_for(format: str) -> str:
    hook = hook_for(format)
    return f"loopscan hook {hook} --install" if hook else "put loopscan.Guard around the agent's tool calls"


def verdicts(session: Session, settings: Settings, runs: set[int] | None = None) -> Iterator[Verdict]:
    """Every warning, refusal and ending. `runs` are those that matter, by default all."""
    new_policy = partial(Policy, session.harness, settings, may_keep_calls=True)
    policy, before, hook = new_policy(), 0, hook_for(session.format)
    can_end = hook != "codex"
    for index, run in enumerate(session.runs):
        is_wanted = runs is None or index in runs
        if not is_wanted or trigger_of(run, session.harness) != "continuation":
            policy = new_policy()
        elif hook is None:  # a hook is not told of it
            policy.note_sending_back()
        numbered = enumerate(run.calls if is_wanted else (), before + 1)
        for position, call, ruling, has_run in _rulings(policy, numbered):
            action = ruling.action if can_end or ruling.action != "end" else "warn" if has_run else "refuse"
            yield Verdict(position, index, call.step, action, ruling.rule, call.step + 1 if has_run else None)
            if action == "end":
                break
        before += len(run.calls)


def _rulings(policy: Policy, calls: Iterable[tuple[int, Call]]) -> Iterator[tuple[int, Call, Ruling, bool]]:
    """The calls of one message all begin before the first is answered, as harnesses run them side by side."""
    for _, message in groupby(calls, lambda each: each[1].turn.step):
        begun = []
        for position, call in message:
            if call.status == "skipped":
                continue
            if ruling := policy.before(call):
                yield position, call, ruling, False
            else:
                begun.append((position, call))
        for position, call in begun:
            if ruling := policy.after(call):
                yield position, call, ruling, True
