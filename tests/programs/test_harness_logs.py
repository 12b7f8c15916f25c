"""OpenClaw, Claude Code, Codex and OpenHands: the logs that the programs themselves write."""

import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from programs import launch
from programs.proof import LOOPING, Program, Story, both_stories, prove
from programs.scripted_model import HttpError, Shell, Tool, healthy

OPENCLAW = Program(
    name="openclaw",
    format="openclaw",
    launch=launch.openclaw,
    version=["openclaw", "--version"],
    folder=".openclaw",
    logs=("agents/*/agent/openclaw-agent.sqlite",),
    dropped_keys=("parameters", "description", "skillsSnapshot", "skills", "plugins", "messagesSnapshot", "messages"),
    tables=("transcript_events", "session_windows", "session_nodes", "trajectory_runtime_events"),
)
CLAUDE_CODE = Program(
    name="claude-code",
    format="claude-code",
    launch=launch.claude_code,
    version=["claude", "--version"],
    folder=".claude",
    logs=("projects/**/*.jsonl",),
    dropped_keys=("input_schema", "description", "systemPrompt", "rendered", "addedLines", "snapshot"),
)
CLAUDE_STREAM = replace(
    CLAUDE_CODE,
    name="claude-stream",
    format="claude-stream",
    launch=lambda model, home: launch.claude_code(model, home, "--output-format=stream-json", "--verbose"),
    folder=".",
    logs=("stdout.txt",),
)
CODEX = Program(
    name="codex",
    format="codex",
    launch=launch.codex,
    version=["codex", "--version"],
    folder=".codex",
    logs=("sessions/**/*.jsonl",),
    dropped_keys=("permission_profile", "file_system_sandbox_policy", "state"),
)
CODEX_CODE_MODE = replace(
    CODEX,
    name="codex-code-mode",
    launch=lambda model, home: launch.codex(model, home, "--config=features.code_mode_only=true"),
    step=lambda command: Tool("exec", f"text(await tools.exec_command({{cmd: {json.dumps(command)}}}));"),
)
CODEX_EXEC = replace(
    CODEX,
    name="codex-exec",
    format="codex-exec",
    launch=lambda model, home: launch.codex(model, home, "--json"),
    folder=".",
    logs=("stdout.txt",),
    tool=lambda name: "shell",
)


def openhands_python():
    """The interpreter of the first environment on the search path that has the SDK."""
    folders = map(Path, filter(None, os.environ["LOOPSCAN_TEST_PROGRAMS"].split(os.pathsep)))
    found = (folder / "python" for folder in folders if any(folder.parent.glob("lib/*/site-packages/openhands/sdk")))
    return next(found, None) or pytest.skip("the OpenHands SDK is not installed")


def openhands(model, home, limit="none"):
    command = [openhands_python(), Path(__file__).with_name("openhands_agent.py"), f"{model.url}/v1"]
    env = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OPENHANDS_SUPPRESS_BANNER": "1", "ANONYMIZED_TELEMETRY": "false"}
    return launch.run([*command, launch.PROMPT, limit], home, env)


def openhands_sdk(limit="none"):
    return Program(
        name="openhands-sdk",
        format="openhands",
        launch=partial(openhands, limit=limit),
        version=[openhands_python(), "-c", "import importlib.metadata as m; print(m.version('openhands-sdk'))"],
        folder=".openhands",
        logs=("conversations/*/events/*.json", "conversations/*/base_state.json"),
        dropped_keys=("description", "parameters", "mcp_tool", "username", "py_interpreter_path", "chat_replay"),
    )


PROGRAMS = OPENCLAW, CLAUDE_CODE, CLAUDE_STREAM, CODEX, CODEX_CODE_MODE, CODEX_EXEC


@both_stories
@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_the_log_shows_what_the_model_served(program, story, home):
    prove(program, story, home)


@both_stories
def test_the_openhands_sdk(story, home):
    prove(openhands_sdk(), story, home)


INVENTED = Story("invented-tool", [Tool("fetch_notes", {"topic": "all"})] * 3, [["unknown-tool", "invented", 3, 1, 3]])
STEP_LIMIT = Story("step-limit", healthy(), [["budget", "steps", 1, None, None]])
DEAD_KEY = Story(
    "dead-key", [Shell("pwd"), *[HttpError(401, "invalid api key")] * 30], [["provider-error", "auth", 1, None, None]]
)


@pytest.mark.parametrize("program", [CLAUDE_STREAM, CODEX], ids=lambda program: program.name)
def test_an_invented_tool(program, home):
    prove(program, INVENTED, home)


@pytest.mark.parametrize("program", [OPENCLAW, CODEX], ids=lambda program: program.name)
def test_a_refused_key(program, home):
    prove(program, DEAD_KEY, home)


def test_the_step_limit_of_claude_code(home):
    capped = replace(CLAUDE_CODE, launch=lambda model, home: launch.claude_code(model, home, "--max-turns=2"))
    prove(capped, STEP_LIMIT, home)


def test_the_step_limit_of_the_openhands_sdk(home):
    prove(openhands_sdk(limit="2"), STEP_LIMIT, home)


def test_the_stuck_detector_of_the_openhands_sdk(home):
    prove(openhands_sdk(limit="stuck"), Story("stuck", LOOPING.script, [["loop", "repeat", 4, 1, 4]]), home)


def test_an_openclaw_run_whose_time_runs_out_during_a_call(home):
    hurried = replace(OPENCLAW, launch=lambda model, home: launch.openclaw(model, home, "--timeout=15"))
    script = [Tool("exec", {"command": "sleep 60", "yieldMs": 90_000})]
    prove(hurried, Story("time-limit", script, [["budget", "time", 1, None, None]]), home)
