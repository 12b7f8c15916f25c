"""`loopscan watch`, as a process that follows logs while the test writes them."""

import json
import os
import queue
import shlex
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise
from pathlib import Path

import pytest
import writers
from conftest import FIXTURES, cli, save, save_all
from hypothesis import given, settings
from hypothesis import strategies as st
from stories import Fail, Turn, User, loop, read, say, sh

import loopscan
from loopscan.live.watch.watcher import Watcher
from loopscan.scan.follow import Follower

KEY = "sk-ant-api03-" + "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0Lm" * 2


def log(story, session="s"):
    data = writers.openclaw(story, session=session)
    return data if isinstance(data, bytes) else data.encode()


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


class Watch:
    def __init__(self, process):
        self.process, self._lines, self._marks = process, queue.SimpleQueue(), 0
        threading.Thread(target=lambda: [self._lines.put(line) for line in process.stdout], daemon=True).start()

    def next(self):
        return json.loads(self._lines.get(timeout=60))

    def told(self, folder="logs"):
        """All that it has to say of what was written so far. Two more loops show that it has polled since."""
        found = []
        for _ in range(2):
            self._marks += 1
            save(log(loop(), mark := f"mark{self._marks}"), f"{folder}/{mark}.jsonl")
            while (finding := self.next())["session"] != mark:
                found.append((finding["session"], finding["kind"]))
        return found


@contextmanager
def watching(*arguments):
    command = [sys.executable, "-m", "loopscan", "watch", "--format", "json", *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert b"Watching" in process.stderr.readline()
            yield Watch(process)
        finally:
            process.kill()


def test_a_growing_file_with_half_written_lines_is_told_once():
    data, file = log(loop(30)), save(b"", "logs/a.jsonl")
    with watching("logs") as watch:
        append(file, data[: len(data) // 12])
        assert watch.told() == []
        append(file, data[len(data) // 12 : len(data) // 2])
        finding = watch.next()
        append(file, data[len(data) // 2 :])
        assert watch.told() == []
    [whole] = loopscan.analyze(file).to_dict()["findings"]
    assert (finding["outcome"], whole["outcome"]) == ("ongoing", "unfinished")
    assert finding.keys() == whole.keys() and all(finding[key] == whole[key] for key in ("id", "kind", "first_call"))


def test_rotation_is_no_news_and_a_loop_after_truncation_is():
    file = save(log([User(), read("/a")]), "logs/a.jsonl")
    with watching("logs") as watch:
        file.write_bytes(log(loop()))
        assert watch.told() == [("s", "repeat")]
        file.rename("logs/a.jsonl.reset.2026-03-02T10-00-00.000Z")
        file.write_bytes(log([User(), read("/a"), say()], "next"))
        assert watch.told() == []
        file.write_bytes(log(loop(), "third"))
        assert watch.told() == [("third", "repeat")]


@pytest.mark.parametrize("format", ["responses-folder", "completion-logs"])
def test_a_folder_with_a_file_for_each_request_is_told_once(format):
    Path("logs").mkdir()
    follower, watcher, told = Follower(["logs"]), Watcher(loopscan.Settings(), "warning"), []
    save_all(writers.FORMATS[format]([*loop(9), say()]), "all")
    for file in sorted(Path("all").rglob("*.json"), key=lambda file: file.stat().st_size):
        file.rename(Path("logs", file.name))
        told += [found for session in follower.poll() if (found := watcher.see(session, is_backlog=False))]
    assert ([finding.kind for found in told for finding in found.findings], follower.problems) == (["repeat"], [])


def test_a_fork_is_told_only_what_it_adds():
    shared = [*loop(), say()]
    fork = log([*shared, User(), sh("cat big"), Fail()]).replace(b'"id":"s"', b'"id":"fork"')
    Path("logs").mkdir()
    with watching("logs") as watch:
        save(log(shared), "logs/a.jsonl")
        assert watch.told() == [("s", "repeat")]
        save(fork, "logs/b.jsonl")
        assert watch.told() == [("fork", "context")]


def test_of_what_is_there_already_only_an_open_incident_is_told():
    save(log([*loop(), say(), User(), read("/b"), say()], "over"), "logs/a.jsonl")
    save(log(loop(), "open"), "logs/b.jsonl")
    with watching("logs") as watch:
        assert watch.told() == [("open", "repeat")]
    with watching("logs/a.jsonl", "--from-start") as watch:
        assert watch.next()["session"] == "over"


def test_in_an_old_archive_a_new_log_and_a_woken_one_are_told_and_no_old_loop():
    old = [*loop(), say()]
    for number in range(150):
        save(log(old, f"old{number}"), f"logs/{number % 7}/{number}.jsonl")
    for path in Path("logs"), *Path("logs").rglob("*"):
        os.utime(path, (1e9, 1e9))
    with watching("logs") as watch:
        append("logs/0/0.jsonl", log([*old, User(), *[read("/b")] * 4], "old0")[len(log(old, "old0")) :])
        assert watch.next()["tool"] == "read"
        assert watch.told("logs/3/new") == []


def test_a_store_is_followed():
    Path("logs").mkdir()
    with closing(sqlite3.connect("logs/openclaw-agent.sqlite", isolation_level=None)) as store:
        store.execute("pragma journal_mode = wal")
        store.execute("create table transcript_events (session_id, seq, event_json, created_at)")

        def insert(session, start, stop):
            rows = [(session, n, line.decode(), 0) for n, line in enumerate(log(loop(), session).splitlines())]
            store.executemany("insert into transcript_events values (?, ?, ?, ?)", rows[start:stop])

        insert("old", 0, None)
        insert("live", 0, 4)
        with watching("logs") as watch:
            insert("live", 4, None)
            assert watch.told() == [("live", "repeat")]


def test_with_no_path_it_finds_an_agent_that_starts_later():
    with watching() as watch:
        assert watch.told(Path.home() / ".openclaw/agents/main/sessions") == []


def test_a_pipe_is_told_of_before_it_closes():
    with watching("-") as watch:
        watch.process.stdin.write(log(loop()))
        watch.process.stdin.flush()
        assert watch.next()["kind"] == "repeat"
        watch.process.stdin.close()
        assert watch.process.wait(60) == 1


def test_the_text_shows_the_incident_and_the_spending():
    ran = cli("watch", "-", stdin=(FIXTURES / "exec-loop.jsonl").read_bytes())
    assert ran.code == 1 and "ran the same command" in ran.words
    assert "exec-loop (OpenClaw) 122 1.24M $0.6" in ran.words


@pytest.mark.parametrize(
    ("story", "options", "kinds"),
    [
        ([User(), read("/a"), say()], [], []),
        ([User(), Turn([], stop="stop")], [], ["silent-exit"]),
        (loop(), ["--severity", "critical"], []),
        (loop(20), ["--severity", "critical"], ["repeat"]),
        ([*loop(), Fail()], ["--ignore", "loop"], ["context"]),
    ],
)
def test_what_is_told_and_the_exit_code(story, options, kinds):
    ran = cli("watch", "-", "-f", "json", *options, stdin=log(story))
    assert ([json.loads(line)["kind"] for line in ran.out.splitlines()], ran.code) == (kinds, int(bool(kinds)))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["gone.jsonl"], "no such file"),
        (["-"], "error"),
        (["-", "--exec", "no-such-program"], "no program"),
        (["-", "--webhook", "file:///etc/hosts"], "http://"),
    ],
)
def test_mistakes_are_errors(arguments, cause):
    ran = cli("watch", *arguments, stdin=b"no log\n")
    assert ran.code == 2 and cause in ran.words


HOSTILE = log(loop(command=f"curl -H 'x-api-key: {KEY}' $(touch injected)"), "$(touch injected)<!here>")


def test_a_command_gets_the_redacted_finding_as_data():
    keep = shlex.join([sys.executable, "-c", "import sys; open('got', 'a').write(sys.stdin.read()); print('noise')"])
    ran = cli("watch", "-", "-f", "json", "--redact", "none", "--exec", keep, stdin=HOSTILE)
    assert json.loads(got := Path("got").read_text()) == ran.json
    assert "touch injected" in got and KEY not in got and os.listdir() == ["got"]


@pytest.mark.parametrize("status", [204, 302, 500])
def test_a_webhook_gets_the_redacted_finding_and_no_redirect_is_followed(status):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        do_GET = do_POST

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        ran = cli("watch", "-", "--webhook", f"http://127.0.0.1:{server.server_port}/private-path", stdin=HOSTILE)
        server.shutdown()
    [body] = requests
    assert json.loads(body)["kind"] == "repeat" and KEY.encode() not in body and "<" not in json.loads(body)["text"]
    assert ("--webhook failed" in ran.err) == (status != 204) and "private-path" not in ran.words


def told_while_writing(pieces):
    file, watcher, found = save(b""), Watcher(loopscan.Settings(), "warning"), []
    follower = Follower([str(file)])
    for piece in pieces:
        append(file, piece)
        found += [watcher.see(session, is_backlog=False) for session in follower.poll()]
    assert watcher.problems == []
    return [(f.kind, f.first_call) for results in filter(None, found) for f in results.findings]


def test_a_call_that_waits_for_its_result_opens_no_loop():
    story = [User(), sh("make", "busy"), sh("make", "busy"), sh("make", "built"), say()]
    assert told_while_writing(log(story).splitlines(keepends=True)) == []


def test_a_failed_request_that_is_retried_at_once_is_not_told():
    story = [User(), Fail("529 overloaded"), read("/a"), say()]
    assert told_while_writing(log(story).splitlines(keepends=True)) == []


def test_a_loop_late_in_a_long_session_is_told_at_once():
    lines = log([User(), *(read(f"/{n}") for n in range(3000)), *[sh("ls")] * 3]).splitlines(keepends=True)
    assert told_while_writing([b"".join(lines[:-8]), *lines[-8:]]) == [("repeat", 3001)]


TWO_LOOPS = log([*loop(5), say(), User(), read("/b"), *[sh("make", "no rule", 2)] * 8, Fail()])


@settings(max_examples=20)
@given(st.sets(st.integers(1, len(TWO_LOOPS)), max_size=12))
def test_however_a_log_is_written_each_incident_is_told_once(cuts):
    places = [0, *sorted(cuts), len(TWO_LOOPS)]
    told = told_while_writing(TWO_LOOPS[start:end] for start, end in pairwise(places))
    assert told == [("repeat", 2), ("repeat", 8), ("context", None)]
