"""Errors that name the user's mistake or the input's fault, as opposed to a bug in loopscan."""

INTERRUPTED = 130
"""The exit code after Ctrl-C."""


class LoopscanError(Exception):
    """A request that cannot be carried out. The message says why and what to do."""


class Unreadable(LoopscanError):
    """One input that cannot be read. It becomes a problem in the report, and the scan goes on."""


class NotALog(Unreadable):
    """Unlike a lock or a lost connection, this lasts as long as the file stays the same."""


def missing_extra(feature: str, extra: str) -> LoopscanError:
    return LoopscanError(f"{feature} needs the '{extra}' extra. In a loopscan checkout run: pip install '.[{extra}]'")
