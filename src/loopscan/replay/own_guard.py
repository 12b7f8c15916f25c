"""loopscan's own guard, run over recorded calls."""

from collections.abc import Iterator

from loopscan.detect.triggers import trigger_of
from loopscan.live.policy import Policy
from loopscan.model.events import Session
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
    """Every warning, refusal and ending, in order. `runs` are those that matter, by default all."""
    policy, before, can_end = Policy(session.harness, settings), 0, hook_for(session.format) != "codex"
    for index, run in enumerate(session.runs):
        is_wanted = runs is None or index in runs
        if not is_wanted or trigger_of(run, session.harness) != "continuation":
            policy = Policy(session.harness, settings)
        for position, call in enumerate(run.calls if is_wanted else (), before + 1):
            if call.status == "skipped":
                continue
            if ruling := policy.before(call):
                action, cut_from = ruling.action if can_end else "refuse", None
            elif ruling := policy.after(call):
                action, cut_from = ruling.action if can_end else "warn", call.step + 1
            else:
                continue
            yield Verdict(position, index, call.step, action, ruling.rule, cut_from)
            if action == "end":
                break
        before += len(run.calls)
