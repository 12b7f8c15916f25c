"""The examples in the docs run, and their lists agree with the code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from conftest import FIXTURES, ROOT, cli, save

import loopscan
from loopscan.detect.registry import NAMES
from loopscan.explain.advice import CAUSES

PAGES = {path.name: path.read_text() for path in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")))}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.S | re.M)


@pytest.fixture(autouse=True)
def in_a_checkout(isolated):
    shutil.copytree(FIXTURES, "fixtures/sessions")


# Blocks marked `bash` install things or need a server.
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_commands_run(page):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for line in "".join(blocks(page, "sh")).splitlines():
        done = subprocess.run(line, shell=True, capture_output=True, env=os.environ | {"PATH": path})
        assert done.returncode in (0, 1) and not re.search(b"Traceback|error:", done.stderr), (line, done.stderr)


@pytest.mark.parametrize("code", [code for page in PAGES for code in blocks(page, "python")])
def test_python_examples_run(code):
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_settings_example_is_valid():
    assert loopscan.load_settings(save(blocks("settings.md", "toml")[0], "loopscan.toml")).thresholds.repeat == 4


def test_the_readme_shows_real_output():
    assert blocks("README.md", "text")[0].split() == cli("analyze", "fixtures/sessions/exec-loop.jsonl").words.split()


def test_lists_agree_with_the_code():
    assert all(f"\n## {name}\n" in PAGES["detectors.md"] for name in NAMES)
    assert all(f"`{name}`" in PAGES["data.md"] for name in (*CAUSES, *loopscan.analyze(FIXTURES).events.columns))
    thresholds = msgspec.structs.asdict(loopscan.Thresholds()).items()
    assert all(f"| `{name}` | {value:g} |" in PAGES["settings.md"] for name, value in thresholds)


def test_links_resolve():
    for page, text in PAGES.items():
        folder = ROOT if page == "README.md" else ROOT / "docs"
        assert [link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (folder / link).exists()] == []
