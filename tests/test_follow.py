"""A log that is followed while it is written ends up as what one reading of it gives."""

import itertools
import json
import os
import time
from pathlib import Path

import pytest
import writers
from captures import openclaw_store
from conftest import save
from hypothesis import given, settings
from hypothesis import strategies as st
from stories import User, loop, say, sh
from writers import agent_stores

from loopscan.scan.follow import Follower

NAMES = (f"case-{n}" for n in itertools.count())
STORY = [*loop(4), say(), User(), sh("ls", "naïve"), say()]


def shape(sessions):
    return {s.id: ([(c.at, c.name, c.status) for c in s.calls], len(s.turns), len(s.runs)) for s in sessions if s.calls}


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


@pytest.mark.parametrize("records", [writers.openclaw_records, writers.claude_records, writers.codex_records])
@settings(max_examples=15)
@given(st.lists(st.floats(0, 1), max_size=12), st.booleans())
def test_any_chunking_gives_the_same_sessions(records, shares, at_lines):
    data = writers.jsonl([*records(STORY, "a"), *records(STORY, "b")])
    cuts = sorted(data.rfind(b"\n", 0, int(s * len(data))) + 1 if at_lines else int(s * len(data)) for s in shares)
    follower, seen = Follower([str(path := save(b"", next(NAMES)))]), {}
    for start, end in itertools.pairwise([0, *cuts, len(data)]):
        append(path, data[start:end])
        seen |= {session.id: session for session in follower.poll()}
    assert (shape(seen.values()), follower.problems) == (shape(Follower([str(path)]).poll()), [])
    assert len(shape(seen.values())) == 2 and list(follower.poll()) == []


def test_new_lines_go_to_the_same_reader_and_a_new_file_is_read_anew():
    lines = writers.openclaw(loop()).splitlines(keepends=True)
    follower = Follower([str(save(b"".join(lines[:6]), "logs/a").parent)])
    [first] = follower.poll()
    append("logs/a", b"".join(lines[6:]))
    [grown] = follower.poll()
    assert grown is first and len(grown.calls) == 7
    save(writers.openclaw(loop(9, "other")), "logs/a")
    [anew] = follower.poll()
    assert anew is not first and len(anew.calls) == 10


def test_of_a_store_only_the_sessions_that_changed_are_given():
    *rows, last = writers.openclaw_records(loop(), "b")
    db = openclaw_store("agent.sqlite", [("a", writers.openclaw_records(loop(), "a")), ("b", rows)])
    follower = Follower(["agent.sqlite"])
    assert [session.id for session in follower.poll()] == ["a", "b"]
    db.execute("INSERT INTO transcript_events VALUES ('b', 99, ?, NULL)", (writers.dumps(last),))
    db.commit()
    assert [session.id for session in follower.poll()] == ["b"]


def test_a_quiet_log_is_left_alone_until_it_changes():
    data = writers.openclaw(loop())
    os.utime(save(data[:2000], "logs/old"), (0, 0))
    follower = Follower(["logs"], skip_older_than=60)
    assert (list(follower.poll()), follower.skipped) == ([], {"logs/old"})
    append("logs/old", data[2000:])
    assert [len(session.calls) for session in follower.poll()] == [7]


def test_a_pipe_does_not_block_a_poll():
    os.mkfifo("pipe")
    follower, seen = Follower(["pipe"]), []
    assert list(follower.poll()) == []
    Path("pipe").write_bytes(writers.openclaw(loop()))
    while not follower.has_ended:
        seen += follower.poll()
        time.sleep(0.01)
    assert len(seen[-1].calls) == 7


def test_a_document_is_called_damaged_only_once_it_has_stopped_changing(monkeypatch):
    whole = json.dumps(agent_stores.opencode_export(loop()), indent=2).encode()
    os.utime(save(whole[:-20], "logs/a.json"), (0, 0))
    follower = Follower(["logs"])
    assert (list(follower.poll()), list(follower.poll()), follower.problems) == ([], [], [])
    later = time.monotonic() + 5
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert list(follower.poll()) == [] and "cut off" in follower.problems[0].message
