"""Files as people save them, and files that are damaged."""

import gzip
import json
import lzma
import os
from pathlib import Path

import orjson
import pytest
import writers
from captures import tarred, zipped, zstd
from conftest import alarms, cli, save, save_all
from stories import User, loop, sh

import loopscan


def pretty(data):
    return "\n".join(json.dumps(json.loads(line), indent=2) for line in data.splitlines()).encode()


def as_array(data, indent=2):
    return json.dumps([json.loads(line) for line in data.splitlines()], indent=indent).encode()


SAVED = {
    "BOM": lambda data: b"\xef\xbb\xbf" + data,
    "UTF-16 and CRLF": lambda data: data.decode().replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda data: data.decode().encode("utf-16-be"),
    "CR alone": lambda data: data.replace(b"\n", b"\r"),
    "blank lines": lambda data: b"\n\n" + data.replace(b"\n", b"\n  \n"),
    "no last newline": bytes.rstrip,
    "a banner": lambda data: b"[INFO] Exporting {all} sessions\n$ cat log\n" + data,
    "a Markdown fence": lambda data: b"```json\n" + data + b"```\n",
    "between prompts": lambda data: b"$ cat log\n" + data + b"$ exit\n",
    "jq .": pretty,
    "jq -s": as_array,
    "jq -sc": lambda data: as_array(data, None),
    "jq -S": lambda data: b"\n".join(
        orjson.dumps(orjson.loads(x), option=orjson.OPT_SORT_KEYS) for x in data.splitlines()
    ),
    "jq . between prompts": lambda data: b"$ jq . log\n" + pretty(data) + b"\n$ exit\n",
    "jq -s between prompts": lambda data: b"$ jq -s . log\n" + as_array(data) + b"\n$ exit\n",
    "gzip": gzip.compress,
    "zstd": zstd.compress,
    "xz": lzma.compress,
    "zip": lambda data: zipped({"a/log": data, "a/notes.txt": b"hello"}),
    "tar.gz": lambda data: gzip.compress(tarred({"a/log": data})),
}


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("format", ["openclaw", "responses", "claude-code", "codex"])
def test_any_way_of_saving_gives_the_same_result(format, form):
    [data] = writers.FORMATS[format](loop(result="naïve 日本 😀")).values()
    clean, other = loopscan.analyze(save(data, "clean")), loopscan.analyze(save(SAVED[form](data), "other"))
    assert other.problems == []
    assert [(f.id, f.count, f.wasted) for f in other.findings] == [(f.id, 6, f.wasted) for f in clean.findings]


def test_line_numbers_count_banners_and_blank_lines():
    data = b"banner\n" + writers.openclaw(loop()).replace(b"\n", b"\n\n")
    assert loopscan.analyze(save(data)).findings[0].first_line == 10


def test_standard_input():
    ran = cli("analyze", "-", "-f", "json", stdin=gzip.compress(writers.openclaw(loop())))
    assert (ran.code, ran.json["findings"][0]["count"]) == (1, 6)


def test_a_broken_line_is_reported_and_the_rest_is_read():
    lines = writers.openclaw([User(), sh("ls"), sh("pwd")]).splitlines(keepends=True)
    log = save(b"".join([*lines[:2], b'{"type": "mess\n', *lines[2:]]))
    ran = cli("analyze", log)
    assert ran.code == 2 and "log.jsonl:3" in ran.err and "incomplete" in ran.out and "2 tool calls" in ran.words
    assert cli("analyze", log, "--lenient").code == 0


@pytest.mark.parametrize("cut", [slice(-30), slice(20, None)])
def test_a_cut_end_is_noted_but_does_not_fail(cut):
    report = loopscan.analyze(save(writers.openclaw([User(), sh("ls"), sh("pwd")])[cut]))
    assert (len(report.problems), report.complete, report.sessions[0].calls) == (1, True, 2)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"metrics", b"met\\ud83d"),
        (b"metrics", b"caf\xe9"),
        (b'"output":40', b'"output":"many"'),
        (b'"output":40', b'"output":NaN'),
        (b'"isError":false', b'"isError":null'),
        (b'"exitCode":0', b'"exitCode":[]'),
        (b'"role":"user"', b'"role":"oracle"'),
        (b'"type":"toolCall"', b'"type":"tool_use"'),
    ],
)
def test_an_odd_field_does_not_lose_its_line(old, new):
    report = loopscan.analyze(save(writers.openclaw(loop()).replace(old, new)))
    assert (report.problems, alarms(report)) == ([], [("loop", "repeat", 6)])


@pytest.mark.parametrize(
    ("data", "seen"),
    [(b"", "an empty file"), (b"\0\1\2", "binary data"), (b"hello", "text with no JSON"), (b'{"name":1}', "keys name")],
)
def test_a_file_that_is_no_log(data, seen):
    ran = cli("analyze", save(data, "logs/other"))
    assert ran.code == 2 and seen in ran.words and "`loopscan formats`" in ran.words
    save(writers.openclaw([User(), sh("ls")]), "logs/good")
    report = loopscan.analyze("logs")
    assert (report.complete, report.results.files.passed_over) == (True, 1)


@pytest.mark.parametrize(
    "data",
    [
        gzip.compress(writers.openclaw(loop()))[:-20],
        zstd.compress(writers.openclaw(loop()))[:-20],
        as_array(writers.openclaw(loop()))[:-300],
        json.dumps(next(writers.responses_pairs(loop())), indent=1).encode()[:-40],
        b"SQLite format 3\0" + b"x" * 4000,
    ],
    ids=["gzip", "zstd", "array", "document", "sqlite"],
)
def test_a_damaged_log_in_a_folder_is_reported_and_costs_no_other(data):
    report = loopscan.analyze(save_all({"bad": data, "good": writers.openclaw(loop(), session="other")}))
    assert ([Path(p.source).name for p in report.problems], report.complete) == (["bad"], False)
    assert alarms(report) == [("loop", "repeat", 6)]


def test_missing_files_and_link_cycles():
    save(writers.openclaw(loop()), "logs/a")
    os.symlink("..", "logs/up")
    os.symlink("gone", "logs/dangling")
    report = cli("analyze", "logs", "nowhere", "-f", "json").json
    assert len(report["findings"]) == 1
    assert sorted(problem["source"] for problem in report["problems"]) == ["logs/dangling", "nowhere"]


def test_a_file_name_that_is_not_utf8():
    os.mkdir("logs")
    Path(os.fsdecode(b"logs/caf\xe9.jsonl")).write_bytes(writers.openclaw(loop()))
    ran = cli("audit", "logs", "-f", "json", "--out", "out")
    assert (ran.code, len(ran.json["findings"])) == (1, 1)


ALIASES = "interactions:\n- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (ALIASES.encode(), "aliases expand"),
        (b"interactions:\n" + b"- " * 5000, "nested deeper"),
        (b'{"type":"session","id":"a","cwd":"/"}\n{"a":' + b"[" * 10**6 + b"]" * 10**6 + b"}\n{}", "nested too deeply"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"{}"))))), "layers deep"),
        (zstd.compress(b" " * (1 << 24)) * 400, "unpacks to more"),
    ],
    ids=["aliases", "yaml depth", "json depth", "layers", "bomb"],
)
def test_input_past_a_limit_is_refused(data, message):
    ran = cli("analyze", save(data))
    assert ran.code == 2 and message in ran.words


def test_a_file_too_large_to_read_whole_is_mapped():
    story = [User(), *(sh(f"cat {n}", f"{n}" + "x" * 10**6) for n in range(35)), *[sh("ls")] * 3]
    [finding] = loopscan.analyze(save(writers.openclaw(story))).findings
    assert (finding.first_line, finding.count, finding.evidence.result.text) == (73, 3, "ok")


def test_only_a_line_that_breaks_off_is_excused_as_half_written():
    data = writers.openclaw(loop())
    last = data.splitlines()[-1]
    for size in range(1, len(last)):
        assert [problem.fatal for problem in loopscan.analyze(save(data + last[:size])).problems] == [False], size
    assert [problem.fatal for problem in loopscan.analyze(save(data + last[:-1] + b",}")).problems] == [True]
