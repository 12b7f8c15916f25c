"""Where agents keep their logs on this machine."""

import os
from pathlib import Path


def default_stores() -> dict[str, list[str]]:
    """For each place looked at, the logs found. Not the folders around them, which hold credentials."""
    home = Path.home()

    def root(variable: str, default: str) -> Path:
        return Path(os.environ.get(variable) or home / default)

    openclaw = "agents/*/sessions", "agents/*/agent/openclaw-agent.sqlite", "agents/*/session-sqlite-import-archive"
    places: list[tuple[Path, tuple[str, ...]]] = [
        (root("OPENCLAW_STATE_DIR", ".openclaw"), openclaw),
        *((home / name, openclaw) for name in (".clawdbot", ".moltbot", ".moldbot")),
        (home / ".pi", ("agent/sessions",)),
        (root("CLAUDE_CONFIG_DIR", ".claude"), ("projects",)),
        (root("CODEX_HOME", ".codex"), ("sessions", "archived_sessions")),
        (home / ".openhands", ("sessions", "conversations")),
        (home / ".codewhale", ("sessions",)),
        (home / ".deepseek", ("sessions",)),
    ]
    return {str(top): sorted(str(path) for glob in globs for path in top.glob(glob)) for top, globs in places}
