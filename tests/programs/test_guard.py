"""Each harness, with the guard installed as a user would, against a scripted model."""

import json
import subprocess
import sys

import pytest

from programs import launch
from programs.scripted_model import ScriptedModel, Shell, Tool, healthy, looping

HARNESSES = {
    "claude-code": launch.claude_code,
    "codex": launch.codex,
    "gemini": launch.gemini_cli,
    "openclaw": launch.openclaw,
}
COUNTED = "sh count.sh"


def guarded(harness, script, home, *options):
    installed = launch.run([sys.executable, "-m", "loopscan", "hook", harness, "--install", *options], home)
    assert installed.returncode == 0, installed.stderr
    (home / "project" / "count.sh").write_text("echo >> ran.txt; cat missing-notes.txt")
    (home / "project" / "denied.sh").write_text("echo 'Error: the token was revoked'; exit 1")
    with ScriptedModel(script) as model:
        # A user trusts the hook once in /hooks, which `codex exec` does not have.
        return model, HARNESSES[harness](model, home, *["--dangerously-bypass-hook-trust"] * (harness == "codex"))


def commands_run(home):
    return len((home / "project" / "ran.txt").read_text())


@pytest.mark.parametrize("harness", HARNESSES)
def test_a_loop_is_warned_of_then_refused_then_ended(harness, home):
    model, _ = guarded(harness, looping(15, COUNTED), home)
    assert 0 < model.was_told("[loopscan] Warning") < model.was_told("[loopscan] Refused")
    assert commands_run(home) == 4
    assert len(model.calls) == (15 if harness == "codex" else 7)
    audit = launch.run([sys.executable, "-m", "loopscan", "audit", "--format", "json"], home)
    [finding] = json.loads(audit.stdout)["findings"]
    assert finding["kind"] == "repeat" and [phase["name"] for phase in finding["phases"][:2]] == [
        "repeating",
        "blocked",
    ]


@pytest.mark.parametrize("harness", HARNESSES)
def test_healthy_work_is_left_alone(harness, home):
    retests = [Shell(command) for n in range(6) for command in (f"echo {n} > notes.txt", COUNTED)]
    model, done = guarded(harness, [*retests, *healthy()], home)
    assert (done.returncode, model.was_told("[loopscan]"), commands_run(home)) == (0, None, 6)
    assert model.turns[-1].text == "Done."


@pytest.mark.parametrize("harness", HARNESSES)
def test_observing_changes_nothing(harness, home):
    model, done = guarded(harness, looping(9, COUNTED), home, "--observe")
    assert (done.returncode, model.was_told("[loopscan]"), commands_run(home)) == (0, None, 9)


@pytest.mark.parametrize("harness", ["claude-code", "gemini", "openclaw"])
def test_a_loop_of_varied_calls_is_ended(harness, home):
    model, _ = guarded(harness, [Shell(f"sh denied.sh {'abcdefghijklmno'[n] * 3}") for n in range(15)], home)
    assert model.was_told("These variations miss the cause") and len(model.calls) == 9


def test_claude_code_is_stopped_from_calling_missing_tools(home):
    model, _ = guarded("claude-code", [Tool(f"zork_{n}", {}) for n in range(15)], home)
    assert model.was_told("tools that do not exist") and len(model.calls) == 10


def test_claude_code_still_asks_for_permission(home):
    guarded("claude-code", [Tool("Write", {"file_path": str(home / "project" / "new.txt"), "content": "x"})] * 4, home)
    assert not (home / "project" / "new.txt").exists()


def test_codex_is_refused_a_failing_call_that_it_reports_no_result_for(home):
    model, _ = guarded("codex", [Tool("view_image", {"path": "missing.png"})] * 14, home)
    assert 0 < model.was_told("[loopscan] Warning") < model.was_told("[loopscan] Refused")


@pytest.mark.parametrize("call", [Tool("zork", {}), Tool("read", {})], ids=["missing tool", "bad arguments"])
def test_openclaw_is_stopped_from_repeating_a_call_that_it_rejects(call, home):
    model, done = guarded("openclaw", [call] * 25, home)
    assert "[loopscan] Stopped" in done.stdout + done.stderr and len(model.calls) < 20


@pytest.mark.parametrize("harness", HARNESSES)
def test_watch_finds_the_agent_and_speaks_once(harness, home):
    command, env = [sys.executable, "-m", "loopscan", "watch", "--format", "json"], launch.scratch_environment(home)
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watch:
        try:
            watch.stderr.readline()
            with ScriptedModel([*healthy(), *looping(8), Shell("sleep 3")]) as model:
                HARNESSES[harness](model, home)
        finally:
            watch.terminate()
        out, errors = watch.communicate()
    assert ([json.loads(line)["kind"] for line in out.splitlines()], errors) == (["repeat"], b"")
