"""Where a harness keeps its files on this machine."""

import os
from pathlib import Path


def folder(variable: str, default: str) -> Path:
    """The folder that an environment variable names, or else the default one under the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default)
