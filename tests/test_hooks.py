"""`loopscan hook`, given events as the harnesses write them. tests/programs/ has the real programs."""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import json5
import locket
import pytest
from conftest import cli, save
from hypothesis import given
from hypothesis import strategies as st

from loopscan.live.hooks import NAMES, install

ERROR = "cat: secret-plans.txt: No such file or directory"
INPUT = {"command": "cat secret-plans.txt"}
USE = {"session_id": "../s1", "tool_name": "Bash", "tool_input": INPUT, "tool_use_id": "t1"}
SHELL = {"session_id": "s1", "tool_name": "run_shell_command", "tool_input": INPUT}
EXEC = {"sessionId": "s1", "runId": "r1", "toolName": "exec", "params": INPUT}
EVENTS = {
    "claude-code": (
        USE | {"hook_event_name": "PreToolUse", "prompt_id": "p1"},
        USE | {"hook_event_name": "PostToolUseFailure", "prompt_id": "p1", "error": f"Exit code 1\n{ERROR}"},
    ),
    "codex": (
        USE | {"hook_event_name": "PreToolUse", "turn_id": "p1"},
        USE | {"hook_event_name": "PostToolUse", "turn_id": "p1", "tool_response": ERROR},
    ),
    "gemini": (
        SHELL | {"hook_event_name": "BeforeTool"},
        SHELL | {"hook_event_name": "AfterTool", "tool_response": {"llmContent": f"Output: {ERROR}\nExit Code: 1"}},
    ),
    "openclaw": (EXEC, EXEC | {"result": {"content": [{"type": "text", "text": ERROR}], "details": {"exitCode": 1}}}),
}
BEFORE, AFTER = EVENTS["claude-code"]


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    for name in "GEMINI_CLI_HOME", "OPENCLAW_CONFIG_PATH":
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "state" / "loopscan" / "guard"


def send(event, harness="claude-code", *options):
    ran = cli("hook", harness, *options, stdin=json.dumps(event).encode())
    assert (ran.code, ran.err) == (0, "")
    return ran.json if ran.out else None


def repeat(count, harness="claude-code", *options):
    before, after = EVENTS[harness]
    return [send(before, harness, *options) or send(after, harness, *options) for _ in range(count)]


def shape(answer):
    """The answer, with each of our messages cut down to its first word."""
    if isinstance(answer, dict):
        return {key: shape(value) for key, value in answer.items()}
    return answer.split()[1].strip(":,") if str(answer).startswith("[loopscan]") else answer


def denial(word):
    said = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": word}
    return {"hookSpecificOutput": said}


def context(event):
    return {"hookSpecificOutput": {"hookEventName": event, "additionalContext": "Warning"}}


STOP = {"continue": False, "stopReason": "Stopped"}
ANSWERS = {
    "claude-code": (context("PostToolUseFailure"), denial("Refused"), denial("Stopped") | STOP),
    "codex": (context("PostToolUse"), denial("Refused"), denial("Stopped")),
    "gemini": (
        context("AfterTool"),
        {"decision": "deny", "reason": "Refused"},
        {"decision": "deny", "reason": "Stopped"} | STOP,
    ),
    "openclaw": (
        {"note": "Warning"},
        {"block": True, "blockReason": "Refused"},
        {"block": True, "blockReason": "Stopped", "terminate": True},
    ),
}


@pytest.mark.parametrize("harness", NAMES)
def test_each_protocol(harness):
    answers, (warning, refusal, ending) = repeat(7, harness), ANSWERS[harness]
    assert list(map(shape, answers)) == [None, None, warning, warning, refusal, refusal, ending]
    assert "cat secret-plans.txt" in str(answers[2]) and "No such file" in str(answers[2])


def test_observing_speaks_only_to_the_user():
    answers = [send(event, "claude-code", "--observe") for event in [AFTER] * 5 + [BEFORE]]
    assert {key for answer in answers for key in answer or ()} == {"systemMessage"}
    assert "Would have refused" in answers[-1]["systemMessage"]


def test_a_history_belongs_to_one_prompt_and_one_agent():
    for _ in range(5):
        send(AFTER)
    assert send(BEFORE)
    assert [send(BEFORE | other) for other in ({"agent_id": "a"}, {"session_id": "s2"}, {"prompt_id": "p2"})] == [
        None
    ] * 3


def test_a_batch_counts_only_the_calls_that_no_other_event_showed():
    def batch(use, response):
        return {"hook_event_name": "PostToolBatch", "prompt_id": "p1", "session_id": "../s1"} | {
            "tool_calls": [use | {"tool_response": response}]
        }

    assert [send(event) for event in [AFTER, batch(USE, AFTER["error"])] * 2] == [None] * 4
    missing = batch(USE | {"tool_name": "zork"}, "<tool_use_error>Error: No such tool available: zork</tool_use_error>")
    assert "tools that do not exist" in str([send(missing) for _ in range(3)][-1])


def test_calls_of_one_message_are_not_blocked_though_they_run_one_by_one():
    batch = {"hook_event_name": "PostToolBatch", "prompt_id": "p1", "session_id": "../s1", "tool_calls": []}
    send(batch)
    assert [shape(answer) for answer in repeat(9) if answer] == [context("PostToolUseFailure")]
    send(batch)
    assert shape(send(BEFORE)) == denial("Refused")


def test_an_ending_after_a_failed_call_is_repeated_at_its_batch():
    uses = [AFTER | {"tool_input": {"command": letter * 3}, "error": "Error: token revoked"} for letter in "abcdefghi"]
    assert [send(use) for use in uses][-1]["continue"] is False
    assert send(uses[-1] | {"hook_event_name": "PostToolBatch", "tool_calls": uses[-1:]})["continue"] is False


def test_codex_calls_with_no_event_afterwards_add_up():
    answers = [shape(send(EVENTS["codex"][0], "codex")) for _ in range(12)]
    assert answers.index(context("PreToolUse")) < answers.index(denial("Refused"))


def test_parallel_events_are_all_counted():
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(send, [AFTER] * 5))
    assert "5 times" in str(send(BEFORE))


def test_the_state_is_private_holds_no_text_and_is_removed(state):
    send(AFTER | {"session_id": "left behind"})
    stale = set(state.iterdir())
    for file in stale:
        os.utime(file, (0, 0))
    send(AFTER)
    files = set(state.iterdir())
    assert files and files.isdisjoint(stale) and not any(each.stat().st_mode & 0o077 for each in (state, *files))
    assert not any(word in file.read_bytes() for file in files for word in (b"plans", b"such", b"Bash", b"s1"))
    send({"hook_event_name": "SessionEnd", "session_id": "../s1"})
    assert list(state.iterdir()) == []


@pytest.mark.parametrize("data", [b"", b"{", b"[]", b"\xff\0", b"[" * 100_000, b'{"hook_event_name": "PreToolUse"}'])
@pytest.mark.parametrize("harness", ["claude-code", "openclaw"])
def test_bad_input_lets_the_call_pass(harness, data):
    ran = cli("hook", harness, stdin=data)
    assert (ran.code, ran.out) == (0, "")


@pytest.mark.parametrize("arguments", [[], ["claude"], ["codex", "--newer-option"], ["codex", "--config", "gone.toml"]])
def test_a_wrong_command_is_reported_with_a_code_that_blocks_nothing(arguments):
    ran = cli("hook", *arguments, stdin=json.dumps(BEFORE).encode())
    assert (ran.code, ran.out) == (1, "") and ran.err


def test_a_damaged_state_starts_afresh(state):
    send(AFTER)
    for file in state.iterdir():
        file.write_bytes(b"\x93\x01")
    assert shape(repeat(3)[-1]) == context("PostToolUseFailure")


def test_a_held_lock_or_an_unusable_folder_lets_the_call_pass(state, monkeypatch):
    send(AFTER)
    with locket.lock_file(str(next(state.glob("*.lock")))):
        held = cli("hook", "claude-code", stdin=json.dumps(BEFORE).encode())
    monkeypatch.setenv("XDG_STATE_HOME", str(save("a file")))
    unusable = cli("hook", "claude-code", stdin=json.dumps(BEFORE).encode())
    assert [(ran.code, ran.out) for ran in (held, unusable)] == [(0, "")] * 2


def test_input_that_never_ends_does_not_stall_the_agent():
    with subprocess.Popen([sys.executable, "-m", "loopscan", "hook", "codex"], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 0


def test_the_nearest_settings_apply():
    save('repeatable_tools = ["Bash"]', "loopscan.toml")
    assert [send(AFTER) for _ in range(3)] == [None] * 3


@pytest.mark.parametrize("harness", NAMES)
def test_a_hook_call_loads_no_slow_library(harness):
    ran = cli("hook", harness, stdin=json.dumps(EVENTS[harness][1]).encode(), env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert "msgspec" in loaded and not loaded & {"typer", "rich", "polars", "json5", "loopscan.ingest.builder"}


FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "openclaw": ".openclaw/openclaw.json",
}
THEIRS = """{
  // my own settings
  "model": "caf\u00e9 // not a comment",
  "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "audit.sh"}]}]},
  "plugins": {"allow": ["mine"]} /* the end */
}
"""


@pytest.mark.parametrize("harness", NAMES)
def test_installing_and_removing_keeps_the_other_settings_to_the_byte(harness):
    file = save(THEIRS, Path.home() / FILES[harness])
    file.chmod(0o600)
    assert cli("hook", harness, "--install", "--observe").code == cli("hook", harness, "--install").code == 0
    installed = json5.loads(text := file.read_text())
    assert "audit.sh" in text and "my own settings" in text and "--observe" not in text
    if harness == "openclaw":
        assert installed["plugins"] == {"allow": ["mine", "loopscan"], "entries": {"loopscan": {"enabled": True}}}
    else:
        printed = cli("hook", harness, "--print").json["hooks"]
        assert all(installed["hooks"][event].count(groups[0]) == 1 for event, groups in printed.items())
    assert cli("hook", harness, "--remove").code == 0
    assert (file.read_text(), file.stat().st_mode & 0o777) == (THEIRS, 0o600)
    assert [path for path in Path.home().rglob("*") if path.is_file()] == [file]


@pytest.mark.parametrize("hooks", ['{\n    // "AfterTool": []\n  }', '{"AfterTool": [\n    /* mine.sh */\n  ]}'])
def test_hooks_that_are_commented_out_survive(hooks):
    file = save(text := f'{{\n  "hooks": {hooks}\n}}\n', "settings.json")
    for option in "--install", "--install", "--remove":
        assert cli("hook", "gemini", option, "--file", file).code == 0
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("harness", "settings"),
    [
        ("claude-code", {"disableAllHooks": True}),
        ("gemini", {"hooksConfig": {"enabled": False}}),
        ("openclaw", {"plugins": {"enabled": False}}),
    ],
)
def test_installing_says_so_if_the_settings_switch_hooks_off(harness, settings):
    assert "will not run" not in cli("hook", harness, "--install").out
    assert "will not run" in cli("hook", harness, "--install", "--file", save(json.dumps(settings), "off.json")).out


def test_settings_that_cannot_be_written_leave_no_plugin_behind():
    assert cli("hook", "openclaw", "--install", "--file", Path(save("", "a-file"), "openclaw.json")).code == 2
    assert not list(Path.home().rglob("index.mjs"))


def test_the_installed_command_works_and_imports_nothing_from_the_project():
    save("raise SystemExit(2)", "loopscan/__init__.py")
    command = install.configuration("claude-code", install.command_for("claude-code", False, None))["hooks"]
    words = shlex.split(command["PostToolUseFailure"][0]["hooks"][0]["command"])
    outputs = [subprocess.check_output(words, input=json.dumps(AFTER).encode()) for _ in range(3)]
    assert b"Warning" in outputs[-1]


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": []}', '{"hooks": {"PreToolUse": "x"}}', b"\xff\xfe{\0}\0"])
def test_settings_that_are_not_understood_are_left_alone(text):
    before = save(text, "settings.json").read_bytes()
    ran = cli("hook", "claude-code", "--install", "--file", "settings.json")
    assert ran.code == 2 and "left alone" in ran.words and Path("settings.json").read_bytes() == before


VALUES = st.recursive(
    st.text('a"\\/,{]\n ', max_size=4) | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
)


@given(st.dictionaries(st.sampled_from("abc"), VALUES), st.sampled_from([None, 2]), st.booleans())
def test_any_settings_survive_installing_and_removing(settings, indent, with_comments):
    text = json5.dumps(settings, indent=indent) + "\n"
    file = save(text.replace("\n", " // x, y\n") if with_comments else text, "settings.json")
    install.install("gemini", command := ["loopscan", "hook", "gemini"], file)
    assert json5.loads(file.read_text()) == settings | install.configuration("gemini", command)
    assert install.remove("gemini", file) and json5.loads(file.read_text()) == settings
    assert file.read_text().count("// x, y") == (text.count("\n") if with_comments else 0)
