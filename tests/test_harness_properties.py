"""What must hold for any log of OpenClaw, Claude Code, Codex, OpenHands and ATIF."""

import re
from itertools import pairwise

import pytest
import writers
from conftest import alarms, save
from hypothesis import given
from hypothesis import strategies as st
from recordings import RECORDINGS
from stories import CONTRACT, loop

import loopscan
from loopscan.errors import LoopscanError
from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.containers.text import read_lines
from loopscan.ingest.context import Context
from loopscan.ingest.joined import recognise

LINE_FORMATS = "openclaw", "claude-code", "claude-stream", "codex", "codex-exec"


def written(format, story):
    [data] = writers.FORMATS[format](story).values()
    return data


def recorded(story):
    logs = (path for name in ("claude*", "codex*") for path in sorted(RECORDINGS.glob(f"{name}/{story}/logs/**/*")))
    return {"/".join(log.relative_to(RECORDINGS).parts[:2]): log.read_bytes() for log in logs if log.is_file()}


def read_in_pieces(lines, cuts):
    whole = read_lines(Blob("log", b"".join(lines)), [])
    reader, problems = recognise(whole, whole.head()).reader(Context([])), []
    for start, end in pairwise(sorted({0, *cuts, len(lines)})):
        piece = read_lines(Blob("log", b"".join(lines[start:end]), first_line=start + 1), problems)
        piece.proof = whole.proof
        reader.feed(piece)
        sessions = list(reader.sessions())
    return problems, [(s.id, s.version, s.provider, s.total, s.unread, s.runs) for s in sessions]


WHOLE_STORY = [step for story, _ in CONTRACT.values() for step in story]
LOGS = {format: written(format, WHOLE_STORY) for format in LINE_FORMATS} | recorded("*")


@pytest.mark.parametrize("name", LOGS)
def test_a_log_may_be_fed_line_by_line(name):
    lines = LOGS[name].splitlines(keepends=True)
    assert read_in_pieces(lines, range(len(lines))) == read_in_pieces(lines, [])


@given(st.sampled_from(sorted(LOGS)), st.data())
def test_a_log_may_be_fed_in_any_pieces(name, data):
    lines = LOGS[name].splitlines(keepends=True)
    cuts = data.draw(st.sets(st.integers(0, len(lines))))
    assert read_in_pieces(lines, cuts) == read_in_pieces(lines, [])


LOOPS = {format: written(format, loop()) for format in (*LINE_FORMATS, "openhands-evaluation")} | {
    "openhands-v1": writers.jsonl(writers.harnesses.openhands_v1_events(loop())),
    "atif": writers.jsonl([writers.atif(loop())]),
}


def is_called_clean(data):
    try:
        report = loopscan.analyze(save(data))
    except LoopscanError:
        return False
    return report.complete and not alarms(report)


@pytest.mark.parametrize("format", LOOPS)
def test_no_renaming_of_a_key_or_type_makes_a_loop_look_clean(format):
    data = LOOPS[format]
    keys = set(re.findall(rb'"\w+":', data)) - {b'"thought":'}  # under another name it is an argument that varies
    types = set(re.findall(rb'"(?:type|kind|role|source|action|observation)":"[\w.]+"', data))
    renamed = {key: b'"new_' + key[1:] for key in keys} | {each: each[:-1] + b'_v2"' for each in types}
    assert sorted(old for old, new in renamed.items() if is_called_clean(data.replace(old, new))) == []
