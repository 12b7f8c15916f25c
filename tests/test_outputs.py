"""No command replaces a file that it was given or came across, and an output is written whole or not at all."""

import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
import writers
from captures import zipped
from conftest import cli, save, save_all
from stories import User, loop, say, sh

import loopscan

LOOPING = writers.openclaw(loop())
HEALTHY = writers.openclaw([User(), sh("ls"), say()], session="healthy")
COMMANDS = {
    "analyze": ("--html", "page.html"),
    "excerpt": ("-o", "excerpt.jsonl"),
    "export": ("-o", "events.ndjson"),
}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def evidence():
    files = {"loop.jsonl": LOOPING, "healthy.ndjson": HEALTHY, "sessions.json": b"{}", "broken.ndjson": b'{"role": "a'}
    save_all(files | {"packed.zip": zipped({"a": HEALTHY}), "table.csv": b"a,b\n"})
    save("", "settings.toml")


@pytest.mark.parametrize("command", COMMANDS)
def test_no_input_is_replaced_by_any_path_or_link(evidence, command):
    os.symlink("logs/healthy.ndjson", "soft.ndjson")
    os.link("logs/packed.zip", "hard.ndjson")
    os.symlink("logs/sessions.json", "side.ndjson")
    os.symlink("settings.toml", "settings.ndjson")
    before = contents()
    for target in "soft", "hard", "side", "settings", "logs/../logs/broken":
        ran = cli(command, "logs", "--config", "settings.toml", COMMANDS[command][0], f"{target}.ndjson")
        assert ran.code == 2 and "left alone" in ran.words, target
    assert cli(command, "logs", COMMANDS[command][0], "logs/table.csv").code == 2
    assert contents() == before


@pytest.mark.parametrize("command", COMMANDS)
def test_redirected_input_is_not_replaced(command):
    with save(LOOPING, "log.ndjson").open() as log:
        arguments = [sys.executable, "-m", "loopscan", command, "-", COMMANDS[command][0], "log.ndjson"]
        assert subprocess.run(arguments, stdin=log, capture_output=True).returncode == 2
    assert Path("log.ndjson").read_bytes() == LOOPING


@pytest.mark.parametrize("name", ["index.html", "plotly.min.js"])
def test_a_dashboard_replaces_no_input(name):
    save_all({"loop": LOOPING, name: HEALTHY})
    before = contents()
    assert cli("audit", "logs", f"logs/{name}", "--out", "logs").code == 2
    assert contents() == before


def test_the_api_replaces_no_input_after_a_change_of_folder():
    report = loopscan.analyze(save(LOOPING, "logs/log.ndjson").parent)
    os.chdir("logs")
    with pytest.raises(loopscan.LoopscanError, match="left alone"):
        report.export("log.ndjson")


@pytest.mark.parametrize("command", ["analyze", "export"])
def test_an_earlier_output_among_the_logs_is_replaced(command):
    save(LOOPING, "logs/log")
    option, name = COMMANDS[command]
    first, second = (cli(command, "logs", option, f"logs/{name}") for _ in range(2))
    assert first.code == second.code != 2


@pytest.mark.parametrize("command", COMMANDS)
def test_a_write_that_fails_leaves_the_old_file(command):
    save(LOOPING)
    option, name = COMMANDS[command]
    save("old", name)
    before = contents()
    done = subprocess.run(
        [sys.executable, "-B", "-m", "loopscan", command, "log.jsonl", option, name],
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
    )
    assert (done.returncode, b"Traceback" in done.stderr, contents()) == (2, False, before)


@pytest.mark.parametrize(
    ("command", "option", "page"), [("analyze", "--html", "out"), ("audit", "--out", "out/index.html")]
)
def test_a_failed_scan_leaves_no_earlier_all_clear(command, option, page):
    assert cli(command, save(HEALTHY, "logs/log").parent, option, "out").code == 0
    all_clear = Path(page).read_text()
    os.remove("logs/log")
    assert cli(command, "logs", option, "out").code == 2
    assert "No incidents" in all_clear and "No incidents" not in Path(page).read_text()
