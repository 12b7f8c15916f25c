"""Imports run one way, harnesses are known only to their formats, and slow libraries load only when needed."""

import ast
import re
import subprocess
import sys
from importlib.util import resolve_name

import pytest
from conftest import FIXTURES, ROOT

SOURCE = ROOT / "src"
MODULES = {".".join(path.relative_to(SOURCE).with_suffix("").parts): path for path in SOURCE.rglob("*.py")}
# A part may import itself and the layers below its own.
LAYERS = [
    {"errors", "version"},
    {"model"},
    {"config", "outputs", "redact"},
    {"detect", "ingest"},
    {"explain", "probe", "live.policy"},
    {"replay"},
    {"scan", "analytics"},
    {"report", "live"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]
HEIGHTS = {part: height for height, parts in enumerate(LAYERS) for part in parts}


def part_of(module):
    """`from loopscan import analyze` uses the package's own file, which is at the top."""
    names = module.split(".")[1:]
    return next((part for part in (".".join(names[:2]), "".join(names[:1])) if part in HEIGHTS), "__init__")


def imports_in(code, module):
    """In every form: plain, from, relative, inside a function, or by a name in a string."""
    package = module.rpartition(".")[0]
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and re.search("import_module$|__import__", ast.unparse(node.func)):
            name = re.search(r"['\"]([\w.]+)", ast.unparse(node.args[0]))[1]
            yield resolve_name(name, package).rstrip(".")


def upward(code, module):
    user = part_of(module)
    used = {part_of(name) for name in imports_in(code, module) if name.partition(".")[0] == "loopscan"}
    return [(module, part) for part in used if part != user and HEIGHTS[part] >= HEIGHTS[user]]


def test_imports_run_one_way():
    assert [module for module in MODULES if part_of(module) == "__init__"] == ["loopscan.__init__"]
    assert [edge for module, path in MODULES.items() for edge in upward(path.read_text(), module)] == []


@pytest.mark.parametrize(
    "code",
    [
        "import loopscan.cli.audit",
        "from loopscan import cli",
        "from loopscan import analyze",
        "from ..cli import app",
        "from .. import cli",
        "def late():\n    from loopscan.cli import app",
        "importlib.import_module(f'loopscan.cli.{name}')",
        "__import__('loopscan.cli')",
    ],
)
def test_each_form_of_import_is_seen(code):
    assert upward(code, "loopscan.model.events")


def test_only_formats_and_adapters_name_a_harness():
    names = re.compile("openclaw|claude.code|codex|openhands|opencode|gemini.cli", re.I)
    allowed = re.compile(r"loopscan\.(?:ingest\.(?:formats|registry)|replay|live|cli\.(?:replay|hook|watch))")
    assert [
        module for module, path in MODULES.items() if names.search(path.read_text()) and not allowed.match(module)
    ] == []


def test_a_plain_analysis_loads_no_slow_library():
    command = [sys.executable, "-X", "importtime", "-m", "loopscan", "analyze", FIXTURES / "exec-loop.jsonl"]
    loaded = {
        line.rpartition("|")[2].strip() for line in subprocess.getoutput(" ".join(map(str, command))).splitlines()
    }
    assert "msgspec" in loaded and not loaded & {"polars", "plotly", "jinja2", "pydantic", "openai", "yaml"}
