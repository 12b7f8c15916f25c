"""Agent frameworks: what a small agent in `agents/` saves with the library's own functions.

List each library's environment in LOOPSCAN_TEST_PROGRAMS, by its `bin` or `node_modules/.bin` folder.
"""

import os
from pathlib import Path

import pytest

from programs import launch
from programs.proof import Program, both_stories, prove
from programs.scripted_model import Shell

AGENTS = Path(__file__).parent / "agents"
QUIET = {"LANGSMITH_TRACING": "false", "OTEL_SDK_DISABLED": "true", "HF_HUB_OFFLINE": "1"}


def folder_with(glob):
    folders = map(Path, filter(None, os.environ["LOOPSCAN_TEST_PROGRAMS"].split(os.pathsep)))
    return next((folder for folder in folders if any(folder.parent.glob(glob))), None) or pytest.skip(f"no {glob}")


def python_with(package):
    python = str(folder_with(f"lib/*/site-packages/{package}-*.dist-info") / "python")
    return python, [python, "-c", f"import importlib.metadata as m; print(m.version('{package}'))"]


def pathless(command):
    """A path cannot be cleaned from a binary store, nor once the program has disguised it."""
    return Shell(command.replace("pwd", "echo here"))


def library(name, format, command, version, file, env=None, **options):
    def start(model, home):
        keys = {"GOOGLE_GEMINI_BASE_URL": model.url, "GEMINI_API_KEY": launch.KEY, "SCRIPTED_API_KEY": launch.KEY}
        return launch.run([*command, model.url, launch.PROMPT, file], home, QUIET | keys | (env or {}))

    options |= {"folder": "project", "logs": (file,), "is_found": False, "step": pathless}
    return Program(name=name, format=format, launch=start, version=version, **options)


def python_library(name, format, package, script, file, **options):
    python, version = python_with(package)
    return library(name, format, [python, AGENTS / script], version, file, **options)


@pytest.fixture
def name(request, monkeypatch):
    """Of the recording. Where there is none, the run is only checked."""
    if not request.param:
        monkeypatch.delenv("LOOPSCAN_RECORD", raising=False)
    return request.param


def saved_as(names):
    return pytest.mark.parametrize(("file", "name"), names.items(), indirect=["name"], ids=list(names))


@both_stories
@saved_as({"saved.session.json": "adk", "session.db": "adk-store", "dumped.json": "", "orm.db": ""})
def test_adk(story, file, name, home):
    prove(python_library(name, "adk", "google_adk", "with_adk.py", file, tables=("events",)), story, home)


@both_stories
@saved_as(
    {"dumps.json": "langchain", "checkpoints.db": "langgraph"}
    | dict.fromkeys(("dicts.json", "state.json", "updates.jsonl", "values.jsonl"), "")
)
def test_langchain(story, file, name, home):
    package = "langgraph" if name == "langgraph" else "langchain"
    program = python_library(name, "langchain", package, "with_langchain.py", file, tables=("checkpoints", "writes"))
    prove(program, story, home)


@both_stories
def test_pydantic_ai(story, home):
    program = python_library("pydantic-ai", "pydantic-ai", "pydantic_ai_slim", "with_pydantic_ai.py", "messages.json")
    prove(program, story, home)


@both_stories
@saved_as({"*.json": "inspect", "*.eval": ""})
def test_inspect(story, file, name, home):
    dropped = "changes", "revision", "packages", "plan_steps", "tools"
    prove(python_library(name, "inspect", "inspect_ai", "with_inspect.py", file, dropped_keys=dropped), story, home)


@both_stories
@saved_as({"result.json": "vercel-ai", "ui.json": "vercel-ai-ui", "steps.json": "", "messages.json": ""})
def test_ai_sdk(story, file, name, home):
    modules = folder_with("ai/package.json").parent
    version = ["node", "-p", f"require('{modules}/ai/package.json').version"]
    format, command = "chat" if file == "messages.json" else "vercel-ai", ["node", AGENTS / "with_ai_sdk.cjs"]
    options = {"has_tokens": file in ("result.json", "steps.json"), "dropped_keys": ("headers", "performance")}
    prove(library(name, format, command, version, file, {"NODE_PATH": str(modules)}, **options), story, home)


@both_stories
def test_dataclaw(story, home):
    python, version = python_with("dataclaw")

    def export(model, home):
        launch.claude_code(model, home)
        dataclaw = str(Path(python).with_name("dataclaw"))
        launch.run([dataclaw, "config", "--source=claude", "--confirm-projects"], home, QUIET)
        return launch.run([dataclaw, "export", "--no-push", "--output=export.jsonl"], home, QUIET)

    options = {"folder": "project", "logs": ("export.jsonl",), "is_found": False, "step": pathless}
    prove(Program(name="dataclaw", format="dataclaw", launch=export, version=version, **options), story, home)
