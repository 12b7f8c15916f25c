"""Puts the guard into a harness's settings, and takes it out again."""

import json
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import json5

from loopscan.errors import LoopscanError
from loopscan.live.hooks import json_edits
from loopscan.live.hooks.json_edits import KeyPath
from loopscan.live.hooks.openclaw import state_folder
from loopscan.live.hooks.protocol import protocol_of
from loopscan.model.payloads import Json, dig, obj
from loopscan.outputs import replacing

_PLUGIN = "loopscan"
_PLUGIN_FILES = "index.mjs", "package.json", "openclaw.plugin.json"
_OFF_SWITCHES = {
    "claude-code": (("disableAllHooks",), True),
    "gemini": (("hooksConfig", "enabled"), False),
    "openclaw": (("plugins", "enabled"), False),
}
_CLOSING_SECONDS = 3
"""The most that Codex grants the hook at a session's end."""


def command_for(name: str, observe: bool, config: Path | None) -> list[str]:
    """By this interpreter, as a harness's PATH may lack it. -P keeps the agent's folder out of the import path."""
    options = ["--observe"] * observe + (["--config", config.absolute().as_posix()] if config else [])
    return [Path(sys.executable).as_posix(), "-P", "-m", "loopscan", "hook", name, *options]


def configuration(name: str, command: list[str]) -> Json:
    """What `install` adds to the settings."""
    if name == "openclaw":
        return {"plugins": {"entries": {_PLUGIN: {"enabled": True}}}}
    protocol = protocol_of(name)
    hook = {"type": "command", "command": shlex.join(command)}
    timeouts = dict.fromkeys(protocol.events, protocol.timeout)
    timeouts["SessionEnd"] = protocol.timeout * _CLOSING_SECONDS // 10
    return {"hooks": {event: [{"hooks": [hook | {"timeout": timeout}]}] for event, timeout in timeouts.items()}}


def plugin_files(command: list[str]) -> dict[Path, str]:
    source = files(__package__).joinpath("openclaw_plugin.mjs").read_text("utf-8")
    package = {"name": _PLUGIN, "version": "1.0.0", "type": "module", "openclaw": {"extensions": ["./index.mjs"]}}
    manifest = {
        "id": _PLUGIN,
        "activation": {"onStartup": True},
        "contracts": {"agentToolResultMiddleware": ["openclaw", "codex"]},
        "configSchema": {"type": "object", "additionalProperties": False},
    }
    code = source.replace(json.dumps(["loopscan", "hook", "openclaw"]), json.dumps(command))
    texts = code, json.dumps(package) + "\n", json.dumps(manifest) + "\n"
    return {_plugin_folder() / name: text for name, text in zip(_PLUGIN_FILES, texts, strict=True)}


def install(name: str, command: list[str], file: Path) -> None:
    """Replaces an earlier installation."""
    text, wanted = _without_ours(_read(file), name, file), configuration(name, command)
    if name == "openclaw":
        _expect(text, file, ("plugins", "entries"), dict)
        text = json_edits.added(text, ("plugins", "entries", _PLUGIN), wanted["plugins"]["entries"][_PLUGIN])
        if _expect(text, file, ("plugins", "allow"), list):  # an empty list allows all
            text = json_edits.added(text, ("plugins", "allow"), _PLUGIN)
    for event, groups in wanted.get("hooks", {}).items():
        has_list = _expect(text, file, ("hooks", event), list) is not None
        text = json_edits.added(text, ("hooks", event), groups[0] if has_list else groups)
    _parsed(text, file)
    _write(file, text)
    if name == "openclaw":  # last, so that settings which cannot be written leave no plugin behind
        for path, content in plugin_files(command).items():
            _write(path, content)


def off_switch(name: str, file: Path) -> str | None:
    """The setting in this file by which the harness runs no hook at all."""
    path, off = _OFF_SWITCHES.get(name, ((), True))
    return ".".join(path) if dig(_parsed(_read(file), file), *path) is off else None


def remove(name: str, file: Path) -> bool:
    """Whether there was anything to remove."""
    before = _read(file)
    if (text := _without_ours(before, name, file)) != before:
        _parsed(text, file)
        _write(file, text)
    if name == "openclaw":
        for each in _PLUGIN_FILES:
            (_plugin_folder() / each).unlink(missing_ok=True)
        with suppress(OSError):
            _plugin_folder().rmdir()
    return text != before


def _plugin_folder() -> Path:
    return state_folder() / "extensions" / _PLUGIN


def _without_ours(text: str, name: str, file: Path) -> str:
    for path in reversed(list(_ours(_parsed(text, file), name))):
        text = json_edits.removed(text, path)
    return text


def _ours(settings: Json, name: str) -> Iterator[KeyPath]:
    if name == "openclaw":
        if _PLUGIN in obj(dig(settings, "plugins", "entries")):
            yield "plugins", "entries", _PLUGIN
        allowed = _items(dig(settings, "plugins", "allow"))
        if _PLUGIN in allowed and len(allowed) > 1:  # to empty the list would allow every plugin
            yield "plugins", "allow", allowed.index(_PLUGIN)
        return
    is_ours = re.compile(rf"\bloopscan(?:\.exe)?['\"]? hook {name}\b").search
    for event, groups in obj(settings.get("hooks")).items():
        for place, group in enumerate(_items(groups)):
            hooks = _items(dig(group, "hooks"))
            own = [index for index, hook in enumerate(hooks) if is_ours(str(dig(hook, "command")))]
            if own and len(own) == len(hooks):
                yield "hooks", event, place
            else:
                yield from (("hooks", event, place, "hooks", index) for index in own)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _expect(text: str, file: Path, path: tuple[str, ...], kind: type) -> Any:
    """The value at the path, or None if it is absent."""
    value: Any = _parsed(text, file)
    for depth, key in enumerate(path, 1):
        if key not in value:
            return None
        if not isinstance(value := value[key], kind if depth == len(path) else dict):
            raise LoopscanError(f"{file}: {'.'.join(path[:depth])} has an unexpected form, so the file is left alone.")
    return value


def _read(file: Path) -> str:
    try:
        text = file.read_bytes().decode("utf-8-sig") if file.exists() else ""
    except UnicodeDecodeError:
        raise LoopscanError(f"{file} is not UTF-8, so it is left alone.") from None
    return text if text.strip() else "{}\n"


def _parsed(text: str, file: Path) -> Json:
    try:
        settings = json.loads(text)
    except ValueError:  # the slow parser, for comments and bare keys
        try:
            settings = json5.loads(text)
        except ValueError as error:
            raise LoopscanError(f"{file} is not valid JSON, so it is left alone: {error}") from None
    if not isinstance(settings, dict):
        raise LoopscanError(f"{file} holds no JSON object, so it is left alone.")
    return settings


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(text.encode())
