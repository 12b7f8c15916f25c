"""The process around a scan: its streams, its working directory, its own workers, and logs that do not stay put."""

import multiprocessing
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
import writers
from captures import openclaw_store
from conftest import cli, save, save_all
from stories import loop

import loopscan
from loopscan.scan.workers import Workers

LOOPING = writers.openclaw(loop())
LARGE = [200 << 20] * 4


def shell(line):
    done = subprocess.run(f"'{sys.executable}' -m loopscan {line}", shell=True, capture_output=True)
    assert b"Traceback" not in done.stderr and b"Exception" not in done.stderr
    return done.returncode, done.stderr.decode()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["analyze", "analyze -f json", "audit", "show"])
def test_a_full_disk_is_an_error_and_no_finding(command):
    code, said = shell(f"{command} {save(LOOPING)} >/dev/full")
    assert code == 2 and "No space left" in said


def test_closed_streams():
    save(LOOPING)
    assert shell("analyze - <&-") == (2, "error: -: standard input is closed\n")
    for redirect in "<&-", ">&-", "-f json >&-", "2>&-", "-o out.jsonl >&- 2>&- <&-":
        command, code = ("excerpt", 0) if "-o" in redirect else ("analyze", 1)
        assert shell(f"{command} log.jsonl {redirect}")[0] == code, redirect


def test_a_report_survives_a_change_of_folder():
    openclaw_store("a.sqlite", [("stored", writers.openclaw_records(loop(), "stored"))]).close()
    paths = [save(LOOPING), "a.sqlite"]
    report, expected = loopscan.analyze(paths), loopscan.analyze(paths).events
    os.chdir("..")
    assert report.events.equals(expected) and "dash.sh" in report.excerpt().decode()


@pytest.mark.parametrize(
    "change",
    [os.remove, partial(os.truncate, length=900), lambda path: save(LOOPING.replace(b"dash", b"bash"), path)],
    ids=["removed", "truncated", "rewritten"],
)
def test_a_log_that_changed_since_the_scan_is_an_error(change):
    os.utime(save(LOOPING, "logs/a"), (0, 0))
    report = loopscan.analyze(save_all({"b": writers.openclaw(loop(), session="b")}))
    change("logs/a")
    for use in lambda: report.events, report.to_html, lambda: report.export("a.csv"):
        with pytest.raises(loopscan.LoopscanError, match="logs/a was changed or removed"):
            use()


def test_a_log_that_grew_is_shown_as_it_was_scanned():
    expected = loopscan.analyze(save(LOOPING)).events
    report = loopscan.analyze("log.jsonl")
    save(writers.openclaw(loop(9)))
    assert report.events.equals(expected)


def process_ids(items):
    return [os.getpid()] * len(items)


def workers_used():
    return {pid for _, pid in Workers(2).run(process_ids, LARGE, LARGE)} - {os.getpid()}


def test_inside_a_pool_the_work_is_done_in_place():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(workers_used) == set()


def test_where_no_worker_can_start_the_work_is_done_in_place(monkeypatch):
    def no_semaphores(*_, **__):
        raise OSError(38, "Function not implemented")

    monkeypatch.setattr("loopscan.scan.workers._pool", no_semaphores)
    assert dict(Workers(2).run(process_ids, LARGE, LARGE)) == dict.fromkeys(range(4), os.getpid())


def test_workers_start_after_polars_from_a_script_with_no_guard():
    script = """
import os, polars
from loopscan.scan.workers import Workers, cores
pids = {pid for _, pid in Workers().run(lambda items: [os.getpid()] * len(items), range(4), [200 << 20] * 4)}
print(os.getpid() not in pids or cores() == 1)
"""
    assert subprocess.check_output([sys.executable, save(script, "script.py")]) == b"True\n"


def test_a_web_address():
    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    save(LOOPING)
    with HTTPServer(("127.0.0.1", 0), Quiet) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"127.0.0.1:{server.server_port}"
        ran = cli("audit", f"http://ann:hunter2@{site}/log.jsonl?signature=hunter2", "-f", "json", "--out", "out")
        missing = cli("analyze", f"http://{site}/gone?signature=hunter2")
        server.shutdown()
    assert (ran.code, ran.json["findings"][0]["source"]) == (1, f"http://{site}/log.jsonl")
    assert missing.code == 2 and "cannot be fetched" in missing.words and "hunter2" not in ran.words + missing.words


@pytest.mark.parametrize("command", ["excerpt", "export"])
def test_every_run_writes_the_same_file(command):
    log = save(writers.jsonl(writers.chat_pairs(loop(6))))
    for seed in "123":
        assert cli(command, log, "-o", f"{seed}.jsonl", env={"PYTHONHASHSEED": seed}).code == 0
    assert len({Path(f"{seed}.jsonl").read_bytes() for seed in "123"}) == 1
