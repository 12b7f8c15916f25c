"""Short names that tell a scan's logs apart, without the path of the machine that holds them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from loopscan.model.summaries import SessionSummary
from loopscan.redact.redactor import Redactor

_LONG_ID = re.compile(r"(?<=[0-9a-f]{8})(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?<=[0-9a-f]{8})[0-9a-f]{16,}")
_SAYS_LITTLE = re.compile(
    r"(?:[\d_-]+|[\da-f-]{8,}|traj(?:ectory)?|output|log|events?|messages|session|transcript)(?:\.\w+)*", re.I
)
_FOLDERS = 3


def short_paths(paths: Sequence[str]) -> list[str]:
    """Each file's name, after the folders that not all share. A name such as 72.json keeps a folder in any case."""
    split = [_parts(path) for path in paths]
    shared = set.intersection(*(set(parts[:-1]) for parts in split)) if split else set()
    names, redactor = [], Redactor()
    for *folders, name in split:
        own = [folder for folder in folders if folder not in shared][-_FOLDERS:]
        own = own or (folders[-1:] if _SAYS_LITTLE.fullmatch(name) else [])
        names.append(redactor.name("/".join([*own, name])))
    return names


def common_folder(paths: Sequence[str]) -> str:
    """The name of the deepest folder that holds them all. Empty if there is none."""
    levels = zip(*(_parts(path)[:-1] for path in paths), strict=False)
    shared = [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]
    return Redactor().name(shared[-1]) if shared else ""


def log_names(sessions: Sequence[SessionSummary]) -> list[str]:
    """Sessions that share a file are told apart by their ids."""
    paths = short_paths([session.source for session in sessions])
    uses = Counter(paths)
    full = [path if uses[path] == 1 else f"{path} #{each.id[:60]}" for path, each in zip(paths, sessions, strict=True)]
    short = [_LONG_ID.sub("…", name) for name in full]
    uses = Counter(short)  # ids that begin with the time also begin alike
    return [name if uses[name] == 1 else whole for name, whole in zip(short, full, strict=True)]


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part] or [path]
