"""A hook call as a process. It goes round the command-line framework, which alone would take all its time.

Whatever happens, it ends soon and never with exit code 2, which harnesses take for a refusal.
"""

import os
import sys
from threading import Timer
from typing import NoReturn

from loopscan.live.hooks import NAMES

_SETUP_OPTIONS = {"--install", "--remove", "--print", "--help", "-h"}
_MOST_SECONDS = 3.0
_MOST_BYTES = 32 << 20


def answer_if_event(arguments: list[str]) -> None:
    """Returns only if a person ran the command."""
    if not _SETUP_OPTIONS.isdisjoint(arguments) or os.isatty(0):
        return
    name, *options = arguments or [""]
    observe = "--observe" in options
    others = [option for option in options if option != "--observe"]
    config = others[1] if len(others) == 2 and others[0] == "--config" else None
    if name not in NAMES or (others and not config):
        _leave(f"usage: loopscan hook {'|'.join(NAMES)} [--observe] [--config FILE], or see --help", 1)
    Timer(_MOST_SECONDS, _leave, ["the guard ran out of time, and let the call pass"]).start()
    os.umask(0o077)
    try:
        _answer(name, observe, config)
    except BaseException as error:  # its text could quote the call
        _leave(f"the guard failed ({type(error).__name__}), and let the call pass")
    os._exit(0)


def _answer(name: str, observe: bool, config: str | None) -> None:
    from loopscan.config import load_settings
    from loopscan.errors import LoopscanError
    from loopscan.live.hooks.events import answer_to
    from loopscan.live.hooks.protocol import protocol_of
    from loopscan.model.payloads import canonical, loads

    data = sys.stdin.buffer.read(_MOST_BYTES)
    try:
        settings = load_settings(config)
    except LoopscanError as error:  # the defaults might block a tool that these settings exempt
        _leave(f"{error}; the guard is off until that is mended", 1)
    if answer := answer_to(loads(data.removeprefix(b"\xef\xbb\xbf")), protocol_of(name), settings, observe):
        sys.stdout.buffer.write(canonical(answer) + b"\n")
        sys.stdout.buffer.flush()


def _leave(note: str, code: int = 0) -> NoReturn:
    try:
        os.write(2, f"loopscan: {note}\n".encode(errors="replace"))
    finally:
        os._exit(code)
