"""A large file of many sessions is read in pieces. Neither that nor the cache of pieces changes an answer."""

import itertools
import os
from pathlib import Path

import pytest
import writers
from captures import openclaw_store
from conftest import cli, save
from hypothesis import given, settings
from hypothesis import strategies as st
from stories import User, loop, say, sh

import loopscan
from loopscan.ingest import limits, read
from loopscan.scan import shard

NAMES = (f"case-{n}" for n in itertools.count())
EDITS = st.lists(st.tuples(st.sampled_from(["add", "grow", "edit", "drop", "fork"]), st.integers(0, 20)), max_size=5)


def session(n, repeats):
    return list(writers.openclaw_records(loop(repeats, f"job {n}"), f"s{n}"))


def edited(sessions, kind, number):
    n = sorted(sessions)[number % len(sessions)]
    new = max(sessions) + 1
    if kind == "add":
        return sessions | {new: session(new, number % 7)}
    if kind == "grow":
        return sessions | {n: session(n, 20)[: len(sessions[n]) + 1 + number]}
    if kind == "edit":  # of the same length
        return sessions | {n: list(writers.openclaw_records(loop(len(sessions[n]) // 2 - 2, f"JOB {n}"), f"s{n}"))}
    if kind == "fork":
        header, *entries = sessions[n]
        own = list(writers.openclaw_records([User(), sh("pwd"), say()], f"s{new}"))[1:]
        return sessions | {new: [header | {"id": f"s{new}", "timestamp": "2026-03-03T00:00:00Z"}, *entries, *own]}
    return {other: records for other, records in sessions.items() if other != n} or sessions


def as_file(path, sessions):
    Path(path).write_bytes(b"".join(map(writers.jsonl, sessions.values())))


def as_store(path, sessions):
    Path(path).unlink(missing_ok=True)
    openclaw_store(path, ((f"s{n}", records) for n, records in sessions.items())).close()


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(limits, "DIVIDED_BYTES", 1000)
    monkeypatch.setattr(limits, "PIECE_BYTES", 5000)


def answer(report):
    data = report.to_dict()
    return (
        sorted(map(str, data["sessions"])),
        sorted(map(str, data["findings"])),
        data["problems"],
        data["files"]["read"],
    )


@pytest.mark.parametrize("write", [as_file, as_store])
@settings(max_examples=20)
@given(EDITS)
def test_an_audit_in_pieces_and_from_the_cache_equals_a_whole_reading(write, edits):
    path, sessions = next(NAMES), {n: session(n, n) for n in range(6)}
    for edit in [("grow", 0), *edits]:
        write(path, sessions := edited(sessions, *edit))
        whole = loopscan.analyze(path)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(limits, "DIVIDED_BYTES", 1000)
            patch.setattr(limits, "PIECE_BYTES", 5000)
            in_pieces = loopscan.audit(path)
            assert answer(in_pieces) == answer(whole)
            assert in_pieces.events.height == whole.events.height


@pytest.mark.parametrize("write", [as_file, as_store])
def test_only_what_grew_is_examined_again(write, small_pieces, monkeypatch):
    examined, examine = [], shard.Case
    monkeypatch.setattr(
        shard, "Case", lambda session, settings: examined.append(session.id) or examine(session, settings)
    )
    sessions = {n: session(n, 9) for n in range(8)}
    write("logs", sessions)
    loopscan.audit("logs")
    assert len(examined) == 8
    write("logs", sessions | {7: session(7, 10)})
    assert [finding.count for finding in loopscan.audit("logs").findings] == [9] * 7 + [10]
    assert examined[8:] == ["s7"]


@pytest.mark.parametrize("write", [as_file, as_store])
def test_workers_share_one_large_file(write):
    story = [User(), *(sh(f"cat {n}", f"{n}" + os.urandom(9000).hex()) for n in range(60)), *[sh("ls")] * 6]
    write("large", {n: list(writers.openclaw_records(story, f"s{n}")) for n in range(25)})
    alone, shared = (cli("analyze", "large", "-j", jobs, "-f", "json").json for jobs in (1, 2))
    assert alone == shared and len(shared["findings"]) == 25 and len(loopscan.analyze("large").units) > 10


def test_a_file_that_is_truncated_while_it_is_read(small_pieces, monkeypatch):
    def truncating(file, piped, load=read.load):
        blob = load(file, piped)
        os.truncate(file.path, 2000)
        return blob

    save(writers.openclaw(loop(40)), "large")
    monkeypatch.setattr(read, "load", truncating)
    with pytest.raises(loopscan.LoopscanError, match="cut short while it was being read"):
        loopscan.analyze("large")
