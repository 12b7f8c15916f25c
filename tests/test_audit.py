"""Whole archives: roll-ups, the cache, workers, pipelines and the dashboard."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import jsonschema
import junitparser
import orjson
import pytest
import writers
from captures import openclaw_store
from conftest import FIXTURES, ROOT, cli, save, save_all
from stories import Call, User, loop, say, sh

import loopscan


@pytest.fixture
def archive():
    healthy = [User(), sh("ls"), say()]
    files = {
        f"agents/ops/sessions/{n}.jsonl": writers.openclaw(loop(), session=f"l{n}", model="loopy") for n in range(12)
    }
    files |= {
        f"agents/main/sessions/{n}.jsonl": writers.openclaw(healthy, session=f"h{n}", model="calm") for n in range(30)
    }
    return save_all(files | {"notes.txt": b"hello"})


def settle():
    time.sleep(0.03)  # the cache distrusts a file that has only just been written


def test_only_this_model_loops(archive):
    rollup = loopscan.audit(archive).rollup
    loopy, calm = rollup["by_model"]
    assert (loopy["model"], loopy["rate"], calm["rate"]) == ("loopy", 1, 0)
    assert (loopy["rate_low"], calm["rate_high"]) == pytest.approx((0.7575, 0.1135), abs=1e-4)
    assert [(group["incidents"], group["sessions"], group["wasted_calls"]) for group in rollup["groups"]] == [
        (12, 12, 60)
    ]
    words = cli("audit", archive).words
    assert all(part in words for part in ("12 incidents in 12 of 42", "42 read", "1 passed over", "By agent", "By day"))


@pytest.mark.parametrize(
    ("options", "sessions"),
    [(["--model", "loo*"], 12), (["--agent", "main"], 30), (["--since", "2026-03-02", "--until", "2026-03-02"], 42)],
)
def test_filters(archive, options, sessions):
    assert len(cli("audit", archive, *options, "-f", "json").json["sessions"]) == sessions


def test_a_window_with_no_session_is_not_clean(archive):
    assert cli("audit", archive, "--since", "2026-03-03").code == 2


def test_reports_for_pipelines(archive):
    save('{"type":"session","id":"b","cwd":"/"}\n{broken\n{}', "logs/broken.jsonl")
    schema = orjson.loads((ROOT / "docs" / "report.schema.json").read_bytes())
    audited, analyzed = (cli(command, archive, FIXTURES, "-f", "json").json for command in ("audit", "analyze"))
    jsonschema.validate(audited, schema)
    assert audited.pop("rollup") and audited == analyzed

    [run] = cli("audit", archive, "-f", "sarif").json["runs"]
    assert {result["ruleId"] for result in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert run["results"][0]["locations"][0]["physicalLocation"]["region"] == {"startLine": 5, "endLine": 16}
    assert run["invocations"][0]["executionSuccessful"] is False

    [suite] = junitparser.JUnitXml.fromstring(cli("audit", archive, "-f", "junit").out.encode())
    assert (suite.tests, suite.failures, suite.errors) == (44, 12, 1)


def test_a_baseline_fails_only_on_new_findings(archive):
    save(cli("audit", archive, "-f", "json").out, "known.json")
    archive = archive.rename("moved")
    assert cli("audit", archive, "--baseline", "known.json").code == 0
    save(writers.openclaw(loop(), session="new"), "moved/new.jsonl")
    ran = cli("audit", archive, "--baseline", "known.json")
    assert ran.code == 1 and "1 new, 12 known" in ran.words


def test_the_cache_reads_only_what_changed_and_is_never_stale(archive):
    settle()
    first = loopscan.audit(archive)
    again = loopscan.audit(archive)
    assert (first.results.files.cached, again.results.files.cached, again.to_dict()) == (0, 42, first.to_dict())
    log = archive / "agents/ops/sessions/0.jsonl"
    before = log.stat()
    log.write_bytes(log.read_bytes().replace(b"dash.sh", b"bash.sh"))
    os.utime(log, ns=(before.st_atime_ns, before.st_mtime_ns))
    changed = loopscan.audit(archive)
    assert changed.results.files.cached == 41 and "bash.sh" in changed.findings[0].evidence.call.text
    assert loopscan.audit(archive, loopscan.Settings(ignore=("loop",))).findings == []


def test_a_report_has_its_evidence_after_an_audit_that_quoted_nothing(archive):
    settle()
    first, again = cli("audit", archive), cli("audit", archive)
    assert again.words.replace(" (42 unchanged)", "") == first.words != again.words
    report = loopscan.audit(archive)
    assert (report.results.files.cached, report.to_dict()) == (30, loopscan.analyze(archive).to_dict())
    assert cli("audit", archive).words == again.words


def test_the_cache_sees_side_files_and_a_write_ahead_log():
    save(writers.openclaw([User(), Call("tides", {}, unknown=True)]), "logs/s1.jsonl")
    db = openclaw_store("logs/agent.sqlite", [("a", writers.openclaw_records([User()], "a"))])
    settle()
    assert loopscan.audit("logs").findings[0].suggestion is None
    save(
        {"k": {"sessionId": "s1", "systemPromptReport": {"tools": {"entries": [{"name": "tide"}]}}}},
        "logs/sessions.json",
    )
    db.execute("INSERT INTO transcript_events VALUES ('b', 0, ?, NULL)", ('{"type":"session","id":"b","cwd":"/"}',))
    db.commit()
    report = loopscan.audit("logs")
    assert (report.findings[0].suggestion, len(report.sessions)) == ("tide", 3)


def test_the_cache_is_private_and_damage_costs_only_a_rebuild(archive):
    settle()
    folder = Path(os.environ["XDG_CACHE_HOME"], "loopscan")
    expected = cli("audit", archive, "--no-cache", "-f", "json").out
    assert not folder.exists()
    command = [sys.executable, "-m", "loopscan", "audit", archive, "-f", "json"]
    at_once = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [process.communicate()[0] for process in at_once] == [expected] * 2
    [file] = folder.iterdir()
    assert (folder.stat().st_mode & 0o777, file.stat().st_mode & 0o777) == (0o700, 0o600)
    file.write_bytes(file.read_bytes().replace(b"loopy", b"wrong"))
    assert cli("audit", archive, "-f", "json").out == expected


@pytest.fixture
def large_archive():
    """Enough files that workers are started, with copies that fall into different shards."""
    return save_all({f"{n}.jsonl": writers.openclaw(loop(n % 5), session=str(n % 3400)) for n in range(3500)})


def test_results_are_the_same_for_any_jobs_order_and_start_method(large_archive):
    expected = cli("audit", large_archive, "-j", "1", "--no-cache", "-f", "json").json
    assert len(expected["sessions"]) == 3400
    assert cli("audit", large_archive, "-j", "3", "--no-cache", "-f", "json").json == expected
    import polars  # noqa: F401  With its threads in this process, workers are spawned and not forked.

    backwards = sorted(large_archive.iterdir(), reverse=True)
    report = loopscan.audit(backwards, jobs=2, cache=False)
    assert report.to_dict(with_rollup=True) == expected
    assert report.frames.calls.equals(loopscan.analyze(backwards, jobs=1).frames.calls)


def sabotaged_audit(action):
    """Every process of the audit, however it is started, does this before it reads one of the files."""
    patch = f"""
import os, time
from loopscan.ingest import read
load = read.load
def sabotaged(file, piped):
    if (path := file.path).endswith("/77.jsonl"):
        {action}
    return load(file, piped)
read.load = sabotaged
"""
    folders = [str(save(patch, "patch/sitecustomize.py").parent.absolute()), *sys.path]
    command = [sys.executable, "-m", "loopscan", "audit", "logs", "-j", "2", "--no-cache", "-f", "json"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(folders)}
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment)


@pytest.mark.parametrize(("action", "message"), [("os._exit(9)", "died"), ("os.remove(path)", "No such file")])
def test_a_dead_worker_or_a_vanishing_file_costs_only_that_input(large_archive, action, message):
    report = orjson.loads(sabotaged_audit(action).communicate(timeout=120)[0])
    [problem] = report["problems"]
    assert problem["source"] == "logs/77.jsonl" and message in problem["message"]
    assert (report["files"]["read"], report["files"]["failed"]) == (3499, 1)


def test_ctrl_c_does_not_wait_for_the_workers(large_archive):
    process = sabotaged_audit("print('stuck', flush=True); time.sleep(600)")
    assert process.stdout.readline() == b"stuck\n"
    process.send_signal(signal.SIGINT)
    assert (process.communicate(timeout=30)[1].strip(), process.returncode) == (b"", 130)


def test_with_no_path_it_finds_the_agents_of_this_home():
    assert cli("audit").code == 2
    home = {
        ".openclaw/agents/main/sessions/a.jsonl": writers.openclaw(loop(), session="a"),
        ".claude/projects/-srv/b.jsonl": writers.jsonl(writers.claude_records(loop(), "b")),
        ".codex/sessions/2026/03/02/rollout.jsonl": writers.jsonl(writers.codex_records(loop(), "c")),
        **{f".openhands/sessions/d/{name}": data for name, data in writers.FORMATS["openhands-v0"](loop()).items()},
    }
    save_all(home, os.environ["HOME"])
    ran = cli("audit", "-f", "json")
    assert sorted(session["format"] for session in ran.json["sessions"]) == [
        "claude-code",
        "codex",
        "openclaw",
        "openhands",
    ]
    assert ".moltbot" in ran.err


def test_the_dashboard_writes_only_its_own_files(archive):
    save(writers.openclaw(loop(), session="../../escape"), "logs/hostile.jsonl")
    save("mine", "out/sessions/notes.html")
    for _ in range(2):
        assert cli("audit", archive, "--out", "out").code == 1
    pages = list(Path("out/sessions").iterdir())
    assert len(pages) == 14 and sum(page.stat().st_size for page in pages) < Path("out/plotly.min.js").stat().st_size
    assert sorted(path.name for path in Path().iterdir()) == ["logs", "out"]
    cli("audit", archive, "--out", "out", "--model", "calm")
    assert [page.name for page in Path("out/sessions").iterdir()] == ["notes.html"]
    save("mine", "out/index.html")
    ran = cli("audit", archive, "--out", "out")
    assert ran.code == 2 and Path("out/index.html").read_text() == "mine"
