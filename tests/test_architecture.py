"""Imports run one way, and the slow libraries load only when they are needed."""

import ast
import subprocess
import sys

from conftest import FIXTURES, ROOT

SOURCE = ROOT / "src" / "loopscan"
# A part may import itself and the layers below its own. All other modules at the top are the lowest layer.
LAYERS = [
    {"redact"},
    {"detect", "ingest"},
    {"explain"},
    {"scan", "replay", "probe", "analytics", "live", "report"},
    {"api"},
    {"cli"},
    {"__init__", "__main__"},
]


def layer(part):
    return next((height for height, parts in enumerate(LAYERS, 1) if part in parts), 0)


def test_imports_run_one_way():
    edges = {
        (path.relative_to(SOURCE).parts[0].removesuffix(".py"), node.module.split(".")[1])
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("loopscan.")
    }
    assert ("report", "detect") in edges
    assert [(user, used) for user, used in edges if user != used and layer(used) > layer(user)] == []


def test_a_plain_analysis_loads_no_slow_library():
    command = [sys.executable, "-X", "importtime", "-m", "loopscan", "analyze", FIXTURES / "exec-loop.jsonl"]
    loaded = {
        line.rpartition("|")[2].strip() for line in subprocess.getoutput(" ".join(map(str, command))).splitlines()
    }
    assert "msgspec" in loaded and not loaded & {"polars", "plotly", "jinja2", "pydantic", "openai", "yaml"}
