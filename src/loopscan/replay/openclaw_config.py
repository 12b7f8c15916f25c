"""Reads the guard's settings from `openclaw.json`. The file holds credentials, so nothing else is kept or quoted."""

import re
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from loopscan.config import read_text
from loopscan.errors import LoopscanError
from loopscan.model.payloads import Json, dig, obj, objects
from loopscan.replay.releases import NUMBER_KEYS, GuardSettings

_SWITCH_KEYS = {"generic": "genericRepeat", "polls": "knownPollNoProgress", "ping_pong": "pingPong"}
_INCLUDE, _INCLUDE_DEPTH = "$include", 10
# The keys that lead to the guard's settings. An include anywhere else is never opened.
_EVERYTHING: Json = {}
_EVERYTHING["*"] = _EVERYTHING
_AGENT: Json = {"id": {}, "tools": {"loopDetection": _EVERYTHING}}
_WANTED: Json = _AGENT | {"agents": {"list": _AGENT, "entries": {"*": _AGENT}}}


def read_config(path: Path) -> dict[str, GuardSettings]:
    """The settings by lower-case agent id, with the global ones under ""."""
    config = obj(_resolved(_parsed(path), _WANTED, (path,)))
    shared, roster = obj(dig(config, "tools", "loopDetection")), obj(config.get("agents"))
    listed = {str(agent.get("id")): agent for agent in objects(roster.get("list"))}
    settings = {"": _settings(shared)}
    for id, agent in obj(roster.get("entries", listed)).items():
        if own := obj(dig(agent, "tools", "loopDetection")):
            settings[id.strip().lower()] = _settings(_merged(shared, own))
    return settings


def _parsed(path: Path) -> Any:
    import json5

    try:
        return json5.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        line = re.search(r":(\d+) ", str(error))  # the rest of the parser's message can quote the file
        raise LoopscanError(f"{path} is not valid JSON5" + (f" (line {line[1]})." if line else ".")) from None


def _resolved(value: Any, wanted: Json, files: tuple[Path, ...]) -> Any:
    """The wanted part of a value, its includes filled in. `files` leads from the main file to the value's own."""
    if isinstance(value, list):
        return [_resolved(item, wanted, files) for item in value]
    if not isinstance(value, dict):
        return value
    names, included = value.get(_INCLUDE, []), None
    for name in names if isinstance(names, list) else [names]:
        if len(files) > _INCLUDE_DEPTH:
            raise LoopscanError(f"{files[0]}: {_INCLUDE} goes round in a circle, or over {_INCLUDE_DEPTH} files deep.")
        file = files[-1].parent / str(name)
        included = _merged(included, _resolved(_parsed(file), wanted, (*files, file)))
    own = {
        key: _resolved(item, below, files)
        for key, item in value.items()
        if key != _INCLUDE and (below := wanted.get(key, wanted.get("*"))) is not None
    }
    return _merged(included, own) if own or included is None else included


def _merged(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merged(base.get(key), value) for key, value in over.items()}
    return base + over if isinstance(base, list) and isinstance(over, list) else over


def _settings(block: Json) -> GuardSettings:
    numbers = {field: block.get(key) for field, key in NUMBER_KEYS.items()}
    numbers["after_compaction"] = dig(block, "postCompactionGuard", "windowSize")
    enabled = block.get("enabled")
    return replace(
        GuardSettings(enabled if isinstance(enabled, bool) else None),
        **{field: value for field, value in numbers.items() if type(value) is int and value > 0},
        **{field: False for field, key in _SWITCH_KEYS.items() if dig(block, "detectors", key) is False},
    )
