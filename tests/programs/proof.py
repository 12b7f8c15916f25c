"""Proves a reader on the real program: its log must show exactly what the scripted model served.

With LOOPSCAN_RECORD=1 the log is also cleaned and kept under fixtures/programs, where the ordinary suite checks it.
"""

import json
import os
import platform
import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pytest
from conftest import cli
from recordings import RECORDINGS, Cleaner, observed

from programs.launch import run
from programs.scripted_model import ScriptedModel, Shell, healthy, looping

LOOP_LENGTH = 8


@dataclass(frozen=True)
class Story:
    name: str
    script: list
    findings: list[list]
    """Category, kind, count, first call and last call of each warning or worse."""


LOOPING = Story("looping", looping(LOOP_LENGTH), [["loop", "repeat", LOOP_LENGTH, 1, LOOP_LENGTH]])
HEALTHY = Story("healthy", healthy(), [])
both_stories = pytest.mark.parametrize("story", [LOOPING, HEALTHY], ids=lambda story: story.name)


@dataclass(frozen=True, kw_only=True)
class Program:
    name: str
    """Of its folder under fixtures/programs."""
    format: str
    launch: Callable
    """Takes the model and the home folder, and returns what `launch.run` does."""
    version: list[str]
    """A command that prints it."""
    folder: str
    """Under the home folder. A recording keeps the paths below it."""
    logs: tuple[str, ...]
    """Globs under `folder`, for the logs and their side files."""
    is_found: bool = True
    """A bare `loopscan audit` finds the log."""
    step: Callable = Shell
    """From a shell command to the step that runs it."""
    tool: Callable[[str], str] = str
    """From the name that the model called to the name that the log has."""
    has_tokens: bool = True
    counts_side_requests: bool = False
    """Its tokens include those of requests that offer no tools, such as one for a title."""
    metered: Callable[[list], list] = list
    """Of the replies, those whose tokens the log keeps."""
    notes: str = "(?!)"
    """A pattern for the vendor's text that is added to a result. A recording keeps its first and second group."""
    dropped_keys: tuple[str, ...] = ()
    """Keys that a recording leaves out, wherever they stand: bulky ones that hold the vendor's text."""
    tables: tuple[str, ...] = ()
    """The tables of a SQLite store that a recording keeps."""


def prove(program, story, home):
    script = [program.step(step.command) if isinstance(step, Shell) else step for step in story.script]
    with ScriptedModel(script) as model:
        done = program.launch(model, home)
    assert model.requests, done.stdout[-2000:] + done.stderr[-2000:]
    billed = (model.replies if program.counts_side_requests else model.turns) if program.has_tokens else []
    billed = program.metered(billed)
    expected = {
        "problems": [],
        "formats": [program.format],
        "tools": [program.tool(name) for name, _ in model.calls],
        "input_tokens": sum(reply.input for reply in billed) or None,
        "output_tokens": sum(reply.output for reply in billed) or None,
        "findings": story.findings,
    }
    folder = home / program.folder
    logs = sorted({path for glob in program.logs for path in folder.glob(glob) if path.is_file()})
    assert logs, done.stdout[-2000:] + done.stderr[-2000:]
    if program.is_found:
        assert sum(session["calls"] for session in cli("audit", "--format=json").json["sessions"]) == len(model.calls)
    copies = home.parent / "copies"
    for log in logs:
        for part in filter(Path.exists, (log, Path(f"{log}-wal"))):
            (copies / part.parent.relative_to(folder)).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(part, copies / part.relative_to(folder))
    assert observed(copies) == expected
    if os.environ.get("LOOPSCAN_RECORD"):
        _record(program, story, home, [copies / log.relative_to(folder) for log in logs], expected)


def _record(program, story, home, logs, expected):
    replacements = _replacements(home) | {program.notes: lambda note: "[cut]".join(note.groups())}
    cleaner, cleaned = Cleaner(replacements, program.dropped_keys, program.tables), home.parent / "cleaned"
    for log in logs:
        cleaner.copy(log, cleaned / cleaner.renamed(log.relative_to(home.parent / "copies").as_posix()))
    assert observed(cleaned) == expected
    printed = run(program.version, home)
    version = re.search(r"\d+\.\d+\.[\w.-]*\w", printed.stdout + printed.stderr)[0]
    target = RECORDINGS / program.name / story.name
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(cleaned, target / "logs")
    (target / "expected.json").write_text(json.dumps({"version": version, "report": expected}) + "\n")


def _replacements(home):
    """Programs also name folders after a path, with dashes for its punctuation."""
    folders = [folder for folder in os.environ["LOOPSCAN_TEST_PROGRAMS"].split(os.pathsep) if folder]
    return {
        re.escape(str(home).lstrip("/")): "home/user",
        re.sub(r"[\W_]", "[-_]", str(home).lstrip("/")): "home-user",
        **{re.escape(str(Path(folder).parent)): "/usr/local" for folder in folders},
        re.escape(str(RECORDINGS.parents[1])): "/home/user/loopscan",
        rf"\b{re.escape(platform.node())}\b": "host",
        re.escape(platform.release()): "6.0.0",
    }
