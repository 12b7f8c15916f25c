import os
import subprocess
import sys
from pathlib import Path

import orjson
import pytest
import writers
from hypothesis import HealthCheck, settings

import loopscan

ROOT = Path(__file__).parents[1]
FIXTURES = ROOT / "fixtures" / "sessions"

settings.register_profile(
    "quick", derandomize=True, max_examples=60, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the real home folder, cache or keys."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_API_URL", "_CONFIG_DIR", "CODEX_HOME", "_STATE_DIR", "FORCE_COLOR")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")


class Ran:
    def __init__(self, done):
        self.code, self.out, self.err = done.returncode, done.stdout.decode(), done.stderr.decode()
        if "Traceback" in self.err:
            pytest.fail(self.err[-400:])

    @property
    def json(self):
        return orjson.loads(self.out)

    @property
    def words(self):
        """All that was printed, without its line wrapping."""
        return " ".join((self.out + self.err).split())


def cli(*arguments, stdin=None, env=None):
    command = [sys.executable, "-m", "loopscan", *map(str, arguments)]
    return Ran(subprocess.run(command, input=stdin, capture_output=True, env=os.environ | (env or {}), timeout=120))


def as_bytes(data):
    return data if isinstance(data, bytes) else data.encode() if isinstance(data, str) else orjson.dumps(data)


def save(data, name="log.jsonl"):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(as_bytes(data))
    return path


def save_all(files, folder="logs"):
    for name, data in files.items():
        save(data, f"{folder}/{name}")
    return Path(folder)


def analyzed(story, settings=None, **options):
    report = loopscan.analyze(save(writers.openclaw(story, **options)), settings)
    assert report.problems == []
    return report


def alarms(report):
    return [(f.category, f.kind, f.count) for f in report.findings if f.severity != "info"]


def only(report):
    [finding] = report.findings
    return finding
