"""Where agents keep their logs on this machine."""

from loopscan.ingest.discover import Guessed
from loopscan.ingest.registry import formats


def default_stores() -> dict[str, list[str]]:
    """For each place looked at, the logs found. Not the folders around them, which hold credentials."""
    places = [place for format in formats() for place in format.locations().items()]
    stores: dict[str, list[str]] = {}
    for top, globs in places:  # formats may share a folder
        stores.setdefault(str(top), []).extend(sorted(Guessed(path) for glob in globs for path in top.glob(glob)))
    return stores
