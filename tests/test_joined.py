"""Logs that were joined, or that passed through Docker, the journal or a logger, give what the plain logs give."""

import itertools

import pytest
import writers
from conftest import alarms, save, save_all
from saving import CARRIERS, as_bytes, is_json_text, lines_of
from stories import User, loop, say, sh

import loopscan

HEALTHY = [User("Count the files."), sh("ls"), sh("wc -l"), say()]
FOLDERS = (f"case-{n}" for n in itertools.count())


def single(format, story):
    [(name, data)] = as_bytes(writers.FORMATS[format](story)).items()
    return name, data


ONE_FILE = [
    format
    for format, write in writers.FORMATS.items()
    if len(files := as_bytes(write(loop()))) == 1 and is_json_text(*files.values())
]


def outcome(report):
    return sum(session.calls for session in report.sessions), alarms(report), report.problems


@pytest.mark.parametrize("format", ONE_FILE)
def test_a_carried_log_reads_like_the_plain_one(format):
    name, data = single(format, loop(result="x" * 17_000))
    expected = outcome(loopscan.analyze(save_all({name: data}, next(FOLDERS))))
    assert expected[1]
    for carrier, carry in CARRIERS.items():
        assert outcome(loopscan.analyze(save_all({name: carry(data)}, next(FOLDERS)))) == expected, carrier


def test_the_lines_of_two_containers_are_told_apart_and_keep_their_numbers():
    logs = {b"one": writers.openclaw(loop(), session="a"), b"two": writers.openclaw(loop(4, "make"), session="b")}
    streams = ([name + b"-1  | " + line for line in data.splitlines(True)] for name, data in logs.items())
    report = loopscan.analyze(save(b"".join(itertools.chain(*itertools.zip_longest(*streams, fillvalue=b"")))))
    assert [(f.count, f.first_line) for f in report.findings] == [(6, 9), (4, 10)] and report.complete


@pytest.mark.parametrize("prefixes", [(b"INFO | ", b"error | "), (b"1772445600 | ", b"1772445601 | ")])
def test_a_level_or_a_time_before_a_bar_is_no_container(prefixes):
    lines = zip(itertools.cycle(prefixes), writers.openclaw(loop()).splitlines(True), strict=False)
    assert outcome(loopscan.analyze(save(b"".join(map(b"".join, lines))))) == (7, [("loop", "repeat", 6)], [])


def test_a_container_whose_log_is_not_understood_is_reported():
    other = b'two-1  | {"who": {"role": "assistant", "does": 1}}\n'
    report = loopscan.analyze(save(CARRIERS["docker compose"](writers.openclaw(HEALTHY)) + other))
    assert not report.complete


@pytest.mark.parametrize("first", ONE_FILE)
def test_a_loop_is_found_behind_a_healthy_log_of_another_format(first):
    healthy = b"\n".join(lines_of(single(first, HEALTHY)[1])) + b"\n"
    label = loopscan.analyze(save(healthy)).sessions[0].label
    for second in ONE_FILE:
        looping = b"\n".join(lines_of(single(second, loop())[1]))
        alone = loopscan.analyze(save(looping))
        if alone.sessions[0].label != label:
            both = loopscan.analyze(save(healthy + looping))
            assert (sum(s.calls for s in both.sessions), alarms(both)) == (9, alarms(alone)), second


@pytest.mark.parametrize("glue", [b"\n", b"", b"\n\n==> next.jsonl <==\n"])
@pytest.mark.parametrize("records", [writers.openclaw_records, writers.claude_records, writers.codex_records])
def test_healthy_sessions_that_were_joined_make_no_loop(records, glue):
    report = loopscan.analyze(save(glue.join(writers.jsonl(records(HEALTHY, f"s{n}")).rstrip() for n in range(5))))
    assert ([session.calls for session in report.sessions], report.findings, report.problems) == ([2] * 5, [], [])
