"""The guard for an agent loop in this process."""

import logging
from collections.abc import Callable
from threading import Lock
from typing import Any

from loopscan.live.decision import ALLOW, Decision, decision_on, live_call
from loopscan.live.policy import Policy, Ruling
from loopscan.model.events import Call, Status
from loopscan.model.harness import UNKNOWN
from loopscan.model.settings import Settings

_log = logging.getLogger("loopscan")


class Guard:
    """Watches the tool calls of one run. Ask `before` each call, and tell it `after` each one that ran.

    It may be used from several threads. It never raises: on a fault of its own it logs that, and allows the call.
    """

    def __init__(self, settings: Settings | None = None, *, observe: bool = False) -> None:
        self._settings, self._observe, self._lock = settings or Settings(), observe, Lock()
        self._policy = Policy(UNKNOWN, self._settings)

    def before(self, name: str, arguments: Any) -> Decision:
        """If the decision `blocks`, do not run the call: give the model the message as its result."""
        return self._decide(self._policy.before, lambda: live_call(name, arguments))

    def after(self, name: str, arguments: Any, result: Any, *, error: bool | None = None) -> Decision:
        """On a warning, add the message to the result. Without `error`, the result's words tell if the call failed."""

        def answered() -> Call:
            if isinstance(result, BaseException):
                return live_call(name, arguments, f"{type(result).__name__}: {result}", "error")
            status: Status = "answered" if error is None else "error" if error else "ok"
            return live_call(name, arguments, result, status)

        return self._decide(self._policy.after, answered)

    def sent_back(self) -> None:
        """The agent called a tool to say that it is done, and was told to go on. That too can become a loop."""
        with self._lock:
            self._policy.note_sending_back()

    def reset(self) -> None:
        """Forgets the run so far. Call it when a person speaks, who may ask for a retry."""
        self._policy = Policy(UNKNOWN, self._settings)

    def _decide(self, judge: Callable[[Call], Ruling | None], make_call: Callable[[], Call]) -> Decision:
        try:
            call = make_call()
            with self._lock:
                ruling = judge(call)
            decision = decision_on(ruling, call, self._settings, self._observe)
        except Exception as error:  # its text could quote the call
            _log.error("The guard failed on a call, and allowed it (%s)", type(error).__name__)
            return ALLOW
        if decision.message:
            _log.log(logging.WARNING if self._observe else logging.INFO, "%s", decision.message)
        return decision
