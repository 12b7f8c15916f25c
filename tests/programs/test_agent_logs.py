"""Gemini CLI, Qwen Code, opencode, Copilot CLI, Cline, Kimi and Hermes: the logs that the programs themselves write.

LOOPSCAN_TEST_OLDER_PROGRAMS names a folder with releases that wrote other layouts: see docs/formats-agents.md.
"""

import os
from dataclasses import replace

import pytest
from conftest import alarms, cli

import loopscan
from programs import launch, launch_agents
from programs.proof import HEALTHY, LOOPING, Program, Story, both_stories, prove
from programs.scripted_model import HttpError, ScriptedModel, Shell, Tool, looping


def printed(program, *options, **more):
    """The same program, with its events on standard output."""
    more = {"name": f"{program.name}-stream", "folder": ".", "logs": ("stdout.txt",)} | more
    return replace(program, launch=lambda model, home: program.launch(model, home, *options), **more)


GEMINI_CLI = Program(
    name="gemini-cli",
    format="gemini-cli",
    launch=launch.gemini_cli,
    version=["gemini", "--version"],
    folder=".gemini",
    logs=("tmp/*/chats/*.json*",),
    dropped_keys=("description",),
)
QWEN_CODE = Program(
    name="qwen-code",
    format="qwen-code",
    launch=launch_agents.qwen_code,
    version=["qwen", "--version"],
    folder=".qwen",
    logs=("projects/*/chats/*.jsonl",),
)
OPENCODE = Program(
    name="opencode",
    format="opencode",
    launch=launch_agents.opencode,
    version=["env", *map("=".join, launch_agents.OPENCODE_OFFLINE.items()), "opencode", "--version"],
    folder=".local/share/opencode",
    logs=("opencode.db",),
    tables=("session", "message", "part", "session_message"),
)
COPILOT_CLI = Program(
    name="copilot-cli",
    format="copilot-cli",
    launch=launch_agents.copilot_cli,
    version=["env", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "copilot", "--version"],
    folder=".copilot",
    logs=("session-state/*/events.jsonl",),
    dropped_keys=(
        "toolTelemetry",
        "contentBlocks",
        "promptCacheBreakState",
        "tools",
        "skills",
        "description",
        "shellToolInfo",
    ),
)
CLINE = Program(
    name="cline",
    format="cline",
    launch=launch_agents.cline,
    version=["env", "CLINE_NO_AUTO_UPDATE=1", "CLINE_TELEMETRY_DISABLED=1", "cline", "--version"],
    folder=".cline",
    logs=("data/sessions/*/*.messages.json",),
    dropped_keys=("system_prompt",),
)
KIMI_REMINDER = r"(?s)(<system-reminder>).*(</system-reminder>)"
KIMI_CODE = Program(
    name="kimi-code",
    format="kimi-code",
    launch=launch_agents.kimi_code,
    version=["env", "KIMI_CODE_NO_AUTO_UPDATE=1", "KIMI_DISABLE_TELEMETRY=1", "kimi", "--version"],
    folder=".kimi-code",
    logs=("sessions/*/*/agents/*/wire.jsonl",),
    dropped_keys=("description", "parameters", "systemPrompt", "disclosure"),
    notes=KIMI_REMINDER,
)
KIMI_CLI = Program(
    name="kimi-cli",
    format="kimi-cli",
    launch=launch_agents.kimi_cli,
    version=["kimi-cli", "--version"],
    folder=".kimi",
    logs=("sessions/*/*/*.jsonl",),
    notes=KIMI_REMINDER,
)
HERMES = Program(
    name="hermes",
    format="hermes",
    launch=launch_agents.hermes,
    version=["hermes", "--version"],
    folder=".hermes",
    logs=("state.db",),
    tables=("sessions", "messages"),
    notes=r"(\[Tool loop warning: \w+; count=\d+; ).*(\])",
)
PROGRAMS = (
    *(GEMINI_CLI, QWEN_CODE, OPENCODE, COPILOT_CLI, KIMI_CODE, KIMI_CLI, HERMES),
    printed(GEMINI_CLI, "--output-format=stream-json"),
    printed(OPENCODE, "--format=json"),
    printed(COPILOT_CLI, "--output-format=json", has_tokens=False),
    replace(OPENCODE, name="opencode-export", launch=launch_agents.opencode_export, folder=".", logs=("stdout.txt",)),
    replace(HERMES, name="hermes-export", launch=launch_agents.hermes_export, folder=".", logs=("export.jsonl",)),
)
CLINE_LOOPING = Story("looping", looping(5), [["loop", "repeat", 5, 1, 5]])
"""Its own guard ends the run there."""
OLDER = (
    # It saves the responses between the first and the last as part of the first, without their tokens.
    replace(GEMINI_CLI, name="gemini-cli-object", metered=lambda replies: [replies[0], replies[-1]]),
    replace(OPENCODE, name="opencode-folder", logs=("storage/*/*/*.json",)),
)
CLINE_EXTENSION = replace(
    CLINE, name="cline-extension", launch=launch_agents.cline_extension, logs=("data/tasks/*/*.json",)
)
TASK = {"description": "Look", "prompt": "Look at it"}
DELEGATIONS = {
    "qwen-code": Tool("agent", TASK | {"subagent_type": "general-purpose", "run_in_background": False}),
    "gemini-cli": Tool("invoke_agent", {"agent_name": "generalist", "prompt": "Look at it"}),
    "opencode": Tool("task", TASK | {"subagent_type": "general"}),
    "copilot-cli": Tool("task", TASK | {"agent_type": "general-purpose", "name": "look", "mode": "sync"}),
    "kimi-code": Tool("Agent", TASK),
    "kimi-cli": Tool("Agent", TASK),
    "cline": Tool("spawn_agent", {"systemPrompt": "Be brief.", "task": "Look at it"}),
}
RESUMING = {
    "gemini-cli": ["--resume=latest"],
    "qwen-code": ["--continue", "--fork-session"],
    "opencode": ["--continue", "--fork"],
    "copilot-cli": ["--continue"],
    "kimi-code": ["--continue"],
    "hermes": ["--continue"],
}


def each_of(programs):
    return pytest.mark.parametrize("program", programs, ids=lambda program: program.name)


def audited_exactly(model):
    """The sessions of a bare audit, which together must have all that the model served."""
    report = cli("audit", "--format=json").json
    assert report["problems"] == []
    assert sum(each["calls"] for each in report["sessions"]) == len(model.calls)
    assert sum(each["input_tokens"] for each in report["sessions"]) == sum(reply.input for reply in model.turns)
    return report["sessions"]


@pytest.fixture
def older(monkeypatch):
    folder = os.environ.get("LOOPSCAN_TEST_OLDER_PROGRAMS") or pytest.skip("set LOOPSCAN_TEST_OLDER_PROGRAMS")
    monkeypatch.setenv("LOOPSCAN_TEST_PROGRAMS", folder, prepend=os.pathsep)


@both_stories
@each_of(PROGRAMS)
def test_the_log_shows_what_the_model_served(program, story, home):
    prove(program, story, home)


@pytest.mark.parametrize("story", [CLINE_LOOPING, HEALTHY], ids=lambda story: story.name)
def test_cline(story, home):
    prove(CLINE, story, home)


@both_stories
@each_of(OLDER)
def test_an_older_layout(program, story, home, older):
    launch.find("rg")  # or opencode would download it
    prove(program, story, home)


@pytest.mark.parametrize(
    "story",
    [replace(LOOPING, script=looping(4), findings=[["loop", "repeat", 4, 1, 4]]), HEALTHY],
    ids=lambda story: story.name,
)
def test_the_cline_extension(story, home, older):
    ending = Tool("attempt_completion", {"result": "Done."})
    prove(CLINE_EXTENSION, replace(story, script=[*story.script, ending]), home)


def test_the_cline_extension_with_calls_as_xml(home, older):
    arguments = "<command>cat notes.txt</command><requires_approval>false</requires_approval>"
    call = f"<execute_command>{arguments}</execute_command>"
    with ScriptedModel([call] * 4 + ["<attempt_completion><result>Done.</result></attempt_completion>"]) as model:
        answer = model.answer
        model.answer = lambda request, name: answer(request | {"tools": [{"name": "none"}]}, name)  # it offers none
        launch_agents.cline_extension(model, home, "scripted")
    [task] = home.glob(".cline/data/tasks/*")
    for path in task, task / "ui_messages.json":
        report = loopscan.analyze(path)
        assert [(each.calls, each.input_tokens) for each in report.sessions] == [(5, sum(r.input for r in model.turns))]
        assert (report.problems, alarms(report)) == ([], [("loop", "repeat", 4)])


@each_of([program for program in (*PROGRAMS, CLINE) if program.name in DELEGATIONS])
def test_a_subagent_is_a_session_of_its_own(program, home):
    with ScriptedModel([DELEGATIONS[program.name], Shell("echo inner"), "I looked.", Shell("pwd")]) as model:
        program.launch(model, home)
    assert sorted(each["agent"] or "" for each in audited_exactly(model)) == ["", "subagent"]


@each_of([program for program in PROGRAMS if program.name in RESUMING])
def test_a_resumed_or_forked_session_counts_its_history_once(program, home):
    with ScriptedModel([Shell("pwd"), Shell("ls"), "That is all.", Shell("echo again")]) as model:
        program.launch(model, home)
        program.launch(model, home, *RESUMING[program.name])
    assert sum(each["runs"] for each in audited_exactly(model)) == 2


@each_of([QWEN_CODE, OPENCODE, KIMI_CODE, CLINE])
def test_an_invented_tool_and_a_refused_key(program, home):
    with ScriptedModel([Tool("zork", {"x": 1}), Shell("pwd"), HttpError(401, "Incorrect API key provided")]) as model:
        program.launch(model, home)
    findings = cli("audit", "--format=json").json["findings"]
    assert sorted((each["category"], each["kind"]) for each in findings) == [
        ("provider-error", "auth"),
        ("unknown-tool", "invented"),
    ]


def test_hermes_keeps_a_refused_key_in_a_request_dump(home):
    with ScriptedModel([Shell("pwd"), HttpError(401, "Incorrect API key provided")]) as model:
        launch_agents.hermes(model, home)
    report = loopscan.analyze(home / ".hermes")
    assert (report.problems, [session.format for session in report.sessions]) == ([], ["hermes"])
    assert [(finding.category, finding.kind) for finding in report.findings] == [("provider-error", "auth")]
