"""The process around the command: how it starts, and how it ends."""

import atexit
import gc
import os
import sys
from contextlib import suppress

from loopscan.errors import LoopscanError


def main() -> None:
    gc.disable()  # a short-lived process that makes many objects, its imports too, and few cycles
    if sys.argv[1:2] == ["hook"]:
        from loopscan.live.hooks.process import answer_if_event

        answer_if_event(sys.argv[2:])
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    ended: list[SystemExit] = []
    atexit.register(_leave_memory_to_the_system, ended)
    from loopscan.cli import app

    try:
        app(prog_name="loopscan")
    except (LoopscanError, OSError) as error:
        from loopscan.redact.redactor import inert

        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print(f"error: {inert(message)}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as exit:
        if exit.code == 130:  # Ctrl-C does not wait for requests that are under way
            os._exit(130)
        ended.append(exit)  # its traceback keeps the report alive
        raise


def _leave_memory_to_the_system(ended: list[SystemExit]) -> None:
    """Runs after every other exit handler. Python would go on to free a million objects one by one."""
    if ended and isinstance(code := ended[0].code, int):
        with suppress(OSError):
            sys.stdout.flush()
            os._exit(code)


if __name__ == "__main__":
    main()
