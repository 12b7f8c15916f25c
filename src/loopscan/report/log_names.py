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
    """Each file's name, after its last folders that not all share. A name such as 72.json always keeps one."""
    split = [_parts(path) for path in paths]
    depth, names, redactor = len(_shared_folders(split)), [], Redactor()
    for *folders, name in split:
        own = folders[depth:][-_FOLDERS:] or (folders[-1:] if _SAYS_LITTLE.fullmatch(name) else [])
        names.append(redactor.name("/".join([*own, name])))
    return names


def common_folder(paths: Sequence[str]) -> str:
    """The name of the deepest folder that holds them all. Empty if there is none."""
    shared = _shared_folders([_parts(path) for path in paths])
    return Redactor().name(shared[-1]) if shared else ""


def log_names(sessions: Sequence[SessionSummary]) -> list[str]:
    """Sessions that share a file are told apart by their ids."""
    paths = short_paths([session.source for session in sessions])
    uses = Counter(paths)
    full = [path if uses[path] == 1 else _with_id(path, each.id) for path, each in zip(paths, sessions, strict=True)]
    short = [_LONG_ID.sub("", name) for name in full]
    uses = Counter(short)  # ids that begin with the time also begin alike
    return [name if uses[name] == 1 else whole for name, whole in zip(short, full, strict=True)]


def _with_id(path: str, id: str) -> str:
    """An id often begins with its file's name."""
    rest = id.removeprefix(path.rpartition("/")[2].partition(".")[0]).lstrip("/#:")
    return f"{path} #{rest[:60]}" if rest else path


def _shared_folders(paths: list[list[str]]) -> list[str]:
    levels = zip(*(parts[:-1] for parts in paths), strict=False)
    return [level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels)]


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part] or [path]
