from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from loopscan.cli import options
from loopscan.errors import LoopscanError

_NEXT = {
    "claude-code": "It acts in new sessions.",
    "codex": "Codex skips a new hook until you trust it: start codex and open /hooks.",
    "gemini": "It acts in new sessions.",
    "openclaw": "Restart the gateway, then check with: openclaw plugins inspect loopscan",
}


def hook(
    harness: Annotated[Literal["claude-code", "codex", "gemini", "openclaw"], Argument(metavar="HARNESS")],
    install: Annotated[bool, options.flag("--install", "Add the guard to the harness's settings.")] = False,
    remove: Annotated[bool, options.flag("--remove", "Take it out again.")] = False,
    show: Annotated[bool, options.flag("--print", "Print the configuration, and change nothing.")] = False,
    observe: Annotated[bool, options.flag("--observe", "Only tell you what the guard would have done.")] = False,
    file: Annotated[
        Path | None, Option("--file", metavar="FILE", help="The harness's settings file (default: the user's own).")
    ] = None,
    config: Annotated[
        Path | None, Option("--config", metavar="FILE", help="Settings, instead of the agent's nearest loopscan.toml.")
    ] = None,
) -> None:
    """Stop loops while they run, in claude-code, codex, gemini or openclaw.

    With none of --install, --remove and --print, it answers one hook event on standard input.

    \b
    loopscan hook claude-code --install
    loopscan hook codex --install --observe
    loopscan hook gemini --remove
    """
    import json
    import sys

    from loopscan.config import load_settings
    from loopscan.live.hooks import install as setup
    from loopscan.live.hooks.protocol import protocol_of

    if install + remove + show > 1:
        raise LoopscanError("Choose one of --install, --remove and --print.")
    if config:
        load_settings(config)
    file, command = file or protocol_of(harness).settings_file(), setup.command_for(harness, observe, config)
    if install:
        setup.install(harness, command, file)
        switch = setup.off_switch(harness, file)
        advice = f"It will not run until you change {switch} there." if switch else _NEXT[harness]
        print(f"The guard is in {file}{', and only observes' * observe}. {advice}")
    elif remove:
        print(f"The guard is removed from {file}." if setup.remove(harness, file) else f"The guard is not in {file}.")
    else:
        for path, text in setup.plugin_files(command).items() if harness == "openclaw" else ():
            print(f"// {path}\n{text}")
        print(f"Add this to {file}, or run the command again with --install:", file=sys.stderr)
        print(json.dumps(setup.configuration(harness, command), indent=2))
