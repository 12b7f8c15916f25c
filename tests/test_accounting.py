"""Every file that a scan comes across is read, passed over and counted, or a problem."""

import gzip
import os
import re
import sqlite3
import tarfile
from pathlib import Path

import pytest
import writers
from captures import openclaw_store, tarred, zipped
from conftest import ROOT, alarms, cli, save, save_all
from saving import indented
from stories import User, loop, say, sh

import loopscan

HEALTHY = writers.openclaw([User(), sh("ls"), say()], session="healthy")
LOOPING = writers.openclaw(loop())
UNKNOWN = b'{"steps": [{"who": {"role": "assistant"}, "does": "ls"}]}'


def packings(files):
    yield save_all(files)
    yield save(zipped(files), "all.zip")
    yield save(gzip.compress(tarred(files)), "all.tgz")


def test_other_files_are_counted_and_listed():
    others = {"a.py": b'x = {"role": "assistant"}', "users.json": b'{"role": "admin"}', "notes": b"hello", "b": b"\0\1"}
    for path in packings(others | {"log": HEALTHY}):
        report = loopscan.analyze(path)
        listed = sorted(
            each.source.replace("!", "/").rpartition("/")[2] for each in report.results.files.passed_over_files
        )
        assert (report.complete, report.results.files.passed_over, listed) == (True, 4, sorted(others))


@pytest.mark.parametrize("format", ["text", "json", "markdown", "sarif", "junit"])
def test_every_output_counts_what_was_passed_over(format):
    save_all({"log": HEALTHY} | {f"notes-{n}": b"hello" for n in range(13)})
    count = re.compile(r"(?i)passed.over.{1,20}?13|13 passed over")
    assert count.search(cli("analyze", "logs", "-f", format, "--html", "page.html").words)
    assert count.search(cli("audit", "logs", "-f", format).words) and count.search(Path("page.html").read_text())


def test_a_folder_of_code_is_listed_and_read_if_it_is_named():
    save_all({"log": HEALTHY, "node_modules/log": LOOPING})
    [skipped] = loopscan.analyze("logs").results.files.passed_over_files
    assert alarms(loopscan.analyze(skipped.source))


def test_a_file_that_looks_like_a_log_and_is_not_read_is_a_problem():
    for path in packings({"log": HEALTHY, "odd.json": UNKNOWN}):
        [problem] = loopscan.analyze(path).problems
        assert problem.fatal and problem.source.endswith("odd.json") and "loopscan formats" in problem.message


@pytest.mark.parametrize("name", ["log.md", "log.csv", "s1.trajectory.jsonl"])
def test_a_named_file_is_read_whatever_its_name(name):
    path = save_all({name: LOOPING, "healthy": HEALTHY}) / name
    for paths in path, [path, "logs"]:
        report = loopscan.analyze(paths)
        assert (len(report.findings), report.results.files.passed_over) == (1, 0)


def test_a_named_file_that_is_no_log_is_a_problem_though_its_folder_is_named_too():
    save_all({"log": HEALTHY, "notes": b"hello"})
    assert not loopscan.analyze(["logs", "logs/notes"]).complete


@pytest.mark.parametrize("filler", [b'{"level": "debug", "n": 1}\n', b"starting " + b"." * 500 + b"\n"])
def test_a_log_is_found_behind_any_amount_of_other_output(filler):
    report = loopscan.analyze(save_all({"healthy": HEALTHY, "late": filler * 3000 + LOOPING}))
    assert (report.findings[0].first_line, report.problems) == (3005, [])


def test_a_tar_that_is_cut_anywhere_is_incomplete():
    whole = tarred({"healthy": HEALTHY, "looping": LOOPING})
    second = whole.index(b"looping")
    for size in second - 10, second, second + 100, second + 512, second + 900:
        assert cli("analyze", save(whole[:size], "cut.tar")).code == 2, size
    assert not loopscan.analyze(save(whole[:second] + b"?" * 20 + whole[second + 20 :], "bad.tar")).complete


@pytest.mark.parametrize("format", [tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_the_extra_headers_of_a_tar_are_no_damage(format):
    with tarfile.open("all.tar", "w", format=format, pax_headers={"comment": "as git archive writes it"}) as tar:
        tar.add(save(LOOPING, "logs/" + "long" * 40).parent)
    assert loopscan.analyze("all.tar").problems == []


def test_joined_tars_are_read_whole():
    report = loopscan.analyze(save(tarred({"healthy": HEALTHY}) + tarred({"looping": LOOPING}), "both.tar"))
    assert (len(report.sessions), report.problems) == (2, [])


def test_a_member_that_cannot_be_opened_costs_no_other():
    data = bytearray(zipped({"locked": HEALTHY, "looping": LOOPING}))
    data[data.index(b"PK\1\2") + 8] |= 1  # encrypted
    report = loopscan.analyze(save(bytes(data), "all.zip"))
    assert ([problem.source for problem in report.problems], len(report.findings)) == (["all.zip!locked"], 1)


def test_a_packed_database_whose_rows_are_in_its_write_ahead_log_is_incomplete():
    with openclaw_store("a.sqlite", [("s1", writers.openclaw_records(loop()))]):
        files = {name: Path(name).read_bytes() for name in ("a.sqlite", "a.sqlite-wal")}
    assert "-wal" in loopscan.analyze(save(zipped(files | {"log": HEALTHY}), "all.zip")).problems[0].message


@pytest.mark.parametrize("form", [lambda data: data, indented, lambda data: b"[%b]" % b",\n".join(data.splitlines())])
def test_text_after_the_last_value_is_a_problem_and_a_prompt_is_not(form):
    assert not loopscan.analyze(save(form(HEALTHY) + b"\nassistant called exec 40 more times\n")).complete
    assert loopscan.analyze(save(form(HEALTHY) + b"\nann@box:~/logs$ exit\n")).problems == []


def test_a_folder_that_cannot_be_listed(monkeypatch):
    def refusing(path, scandir=os.scandir):  # the superuser may list any folder
        if str(path).endswith("closed"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    save_all({"log": HEALTHY, "closed/log": LOOPING})
    monkeypatch.setattr(os, "scandir", refusing)
    assert [(p.source, p.message) for p in loopscan.analyze("logs").problems] == [("logs/closed", "Permission denied")]


@pytest.mark.parametrize("name", ["a b#c?d%20é.sqlite", "a.sqlite"])
def test_a_database_under_any_path(name):
    openclaw_store(name, [("s1", writers.openclaw_records(loop()))]).close()
    # Two slashes open a UNC path on Windows, and a plain one elsewhere.
    for path in name, "/" * (os.name == "posix") + os.path.abspath(name):
        assert alarms(loopscan.analyze(path)) == [("loop", "repeat", 6)]


def test_an_empty_store_of_this_machine_is_no_problem():
    home = Path(os.environ["HOME"], ".openclaw/agents/main")
    save(HEALTHY, home / "sessions/a.jsonl")
    (home / "agent").mkdir()
    sqlite3.connect(home / "agent/openclaw-agent.sqlite").executescript("CREATE TABLE other (a)").connection.close()
    assert cli("audit").code == 0


def test_the_command_and_the_docs_list_the_formats():
    formats = cli("formats", "-f", "json").json
    read = {
        loopscan.analyze(save_all(write(loop()), name)).sessions[0].format for name, write in writers.FORMATS.items()
    }
    assert read <= {id for format in formats for id in format["ids"]}
    rows = [f"| {each['label']} | {', '.join(f'`{id}`' for id in each['ids'])} |" for each in formats]
    lines = (ROOT / "docs" / "formats.md").read_text().splitlines()
    listed = lines[lines.index("| Format | Id in reports |") + 2 :]
    assert listed[: listed.index("")] == rows, "\n".join(rows)
    assert "~/.claude" in cli("formats").out
