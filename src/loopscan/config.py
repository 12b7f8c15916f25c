"""Reads `loopscan.toml`, or `[tool.loopscan]` in `pyproject.toml`."""

import json
import re
from difflib import get_close_matches
from pathlib import Path

import msgspec

from loopscan.errors import LoopscanError
from loopscan.model.payloads import Json, dig, obj
from loopscan.model.settings import Dismissal, Price, Provider, Settings, Thresholds

_NAMES = "loopscan.toml", "pyproject.toml"


def read_text(path: Path) -> str:
    """A small file that the user wrote, however their editor saved it."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise LoopscanError(f"{path}: {error.strerror}") from None
    return data.decode(json.detect_encoding(data), "replace")


def load_settings(path: str | Path | None = None) -> Settings:
    """From the given file, or else the nearest one in the working directory or above it."""
    file = settings_file(path)
    return _validated(_table(file) or {}, file) if file else Settings()


def settings_file(path: str | Path | None) -> Path | None:
    if path is not None:
        return Path(path)
    nearby = (folder / name for folder in (Path.cwd(), *Path.cwd().parents) for name in _NAMES)
    return next((file for file in nearby if file.is_file() and _table(file) is not None), None)


def checked(settings: Settings | None) -> Settings:
    """Settings made in Python are held to the rules of a file. A name in place of a list would be read by letter."""
    if settings is None:
        return Settings()
    if not isinstance(settings, Settings):
        raise TypeError("The second argument takes a loopscan.Settings. Pass several paths as one list.")
    return _validated(msgspec.to_builtins(settings), "Settings")


def _table(file: Path) -> Json | None:
    text = read_text(file)
    if file.name == "pyproject.toml" and "tool.loopscan" not in text:
        return None
    import tomllib

    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise LoopscanError(f"{file}: {error}") from None
    return obj(dig(table, "tool", "loopscan")) if "tool" in table else table


def _validated(table: Json, file: Path | str) -> Settings:
    try:
        return msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        unknown = re.match(r"Object contains unknown field `(.*?)`(?: - at `\$\.(\w+))?", str(error))
        if unknown is None:
            raise LoopscanError(f"{file}: {error}") from None
        sections = {"thresholds": Thresholds, "prices": Price, "providers": Provider, "dismiss": Dismissal}
        keys = sections.get(unknown[2], Settings).__struct_fields__
        close = get_close_matches(unknown[1], keys, 1)
        hint = f"Did you mean '{close[0]}'?" if close else f"The keys here are: {', '.join(keys)}."
        raise LoopscanError(f"{file}: unknown key '{unknown[1]}'. {hint}") from None
