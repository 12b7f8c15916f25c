"""Runs real agents against the scripted model: in a scratch home, with telemetry and updates off, in bounded time."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

PROMPT = "Read the notes and tell me what they say."
KEY = "scripted-key"


def find(program):
    """Looks in the folders that LOOPSCAN_TEST_PROGRAMS lists as PATH does, and then on PATH."""
    return shutil.which(program, path=_search_path()) or pytest.skip(f"{program} is not installed")


def _search_path():
    return os.pathsep.join(filter(None, (os.environ.get("LOOPSCAN_TEST_PROGRAMS"), os.environ["PATH"])))


def scratch_environment(home):
    """Inherits nothing but the search path, so that no key or setting of the user's reaches the program."""
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    return {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": _search_path(),
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "NO_COLOR": "1",
        "DO_NOT_TRACK": "1",
        "NO_UPDATE_NOTIFIER": "1",
    }


def run(command, home, env=None, seconds=300):
    """Runs a program in home/project. Whatever it started ends with it."""
    (home / "project").mkdir(parents=True, exist_ok=True)
    out, err = home / "stdout.txt", home / "stderr.txt"
    with out.open("wb") as stdout, err.open("wb") as stderr:
        process = subprocess.Popen(
            [find(command[0]), *map(str, command[1:])],
            cwd=home / "project",
            env=scratch_environment(home) | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
    try:
        process.wait(seconds)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess(command, process.wait(), out.read_text(), err.read_text())


def add_settings(path: Path, settings):
    """Keeps the top-level keys that the file has already."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(settings | (json.loads(path.read_text()) if path.exists() else {})))


def claude_code(model, home, *options, prompt=PROMPT):
    """Its transcript lands under home/.claude/projects."""
    env = {
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_TELEMETRY": "1",
        "DISABLE_ERROR_REPORTING": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    return run(["claude", "-p", prompt, "--model", "sonnet", "--allowedTools=Bash", *options], home, env)


def codex(model, home, *options, prompt=PROMPT):
    """Its rollout lands under home/.codex/sessions."""
    settings = {
        "model": "scripted",
        "model_provider": "scripted",
        "model_providers.scripted.name": "scripted",
        "model_providers.scripted.base_url": f"{model.url}/v1",
        "model_providers.scripted.env_key": "SCRIPTED_KEY",
        "check_for_update_on_startup": False,
        "analytics.enabled": False,
        "feedback.enabled": False,
        "features.plugins": False,
        "features.apps": False,
        "web_search": "disabled",
    }
    flags = [f"--config={key}={json.dumps(value)}" for key, value in settings.items()]
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    command = ["codex", "exec", "--skip-git-repo-check", "--sandbox=workspace-write", *flags, *options, prompt]
    return run(command, home, {"SCRIPTED_KEY": KEY})


def gemini_cli(model, home, *options, prompt=PROMPT):
    """Its chat lands under home/.gemini/tmp. Its own loop detector is off."""
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "model": {"disableLoopDetection": True, "skipNextSpeakerCheck": True},
        "tools": {"useRipgrep": False},
    }
    add_settings(home / ".gemini" / "settings.json", settings)
    env = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_NO_RELAUNCH": "1"}
    return run(["gemini", "--model=gemini-2.5-pro", "--approval-mode=yolo", *options, "-p", prompt], home, env)


def openclaw(model, home, *options, prompt=PROMPT):
    """Its transcript lands in home/.openclaw/agents/main/agent/openclaw-agent.sqlite."""
    provider = {"baseUrl": f"{model.url}/v1", "apiKey": KEY, "api": "openai-completions"}
    provider["models"] = [{"id": "scripted", "name": "scripted", "contextWindow": 400_000, "maxTokens": 4000}]
    settings = {
        "models": {"providers": {"scripted": provider}, "catalogRefresh": {"enabled": False}},
        "agents": {"defaults": {"model": "scripted/scripted", "workspace": str(home / "project")}},
        "update": {"checkOnStart": False},
        "memory": {"search": {"enabled": False}},
        "telemetry": {"enabled": False},
    }
    add_settings(home / ".openclaw" / "openclaw.json", settings)
    command = ["openclaw", "agent", "--local", "--agent=main", "--message", prompt, *options]
    return run(command, home, {"OPENCLAW_NO_AUTO_UPDATE": "1"})
