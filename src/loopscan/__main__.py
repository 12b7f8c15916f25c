"""The process around the command: how it starts, and how it ends."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from loopscan.errors import INTERRUPTED, LoopscanError

_FAILED = 2


def main() -> None:
    gc.disable()  # a short-lived process that makes many objects, its imports too, and few cycles
    if sys.argv[1:2] == ["hook"]:  # an agent waits for the answer, so it comes before any other import
        from loopscan.live.hooks.process import answer_if_event

        answer_if_event(sys.argv[2:])
    _prepare_streams()
    ended: list[int] = []
    atexit.register(_leave_memory_to_the_system, ended)
    try:
        from loopscan.cli import run

        try:
            run()
        finally:
            with suppress(BrokenPipeError):
                sys.stdout.flush()
    except SystemExit as exit:
        if exit.code == INTERRUPTED:  # Ctrl-C does not wait for requests that are under way
            os._exit(INTERRUPTED)
        if isinstance(exit.code, int):
            ended.append(exit.code)
        _kept.append(exit)
        raise
    except Exception as error:  # Python's own code for this is 1, which here means a finding
        with suppress(OSError):
            _tell(error)
        ended.append(_FAILED)
        sys.exit(_FAILED)


_kept: list[SystemExit] = []
"""Its traceback keeps the report alive, which would otherwise be freed object by object."""


def _prepare_streams() -> None:
    """Output that was closed is treated like output that nobody reads."""
    for name in "stdout", "stderr":
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="replace")


def _tell(error: Exception) -> None:
    from loopscan.redact.redactor import inert

    if isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
    elif isinstance(error, LoopscanError):
        message = str(error)
    else:
        import traceback

        print("Traceback (most recent call last):", file=sys.stderr)
        traceback.print_tb(error.__traceback__)
        message = f"loopscan failed ({type(error).__name__}); please report it as a bug"  # its text could quote a log
    print(f"error: {inert(message)}", file=sys.stderr, flush=True)


def _leave_memory_to_the_system(ended: list[int]) -> None:
    """Runs after every other exit handler. Python would go on to free a million objects one by one."""
    if ended:
        os._exit(ended[0])


if __name__ == "__main__":
    main()
