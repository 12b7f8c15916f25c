"""The same scenarios through every format."""

from itertools import product

import pytest
import writers
from conftest import alarms, save, save_all
from stories import CONTRACT, Call, User, loop

import loopscan

# These formats have no place for a failed request.
UNRECORDED = {(format, "budget stop") for format in ("pydantic-ai", "vercel-ai", "dataclaw")}


@pytest.mark.parametrize(("format", "scenario"), sorted(set(product(writers.FORMATS, CONTRACT)) - UNRECORDED))
def test_scenario_gives_the_same_findings(format, scenario):
    story, expected = CONTRACT[scenario]
    report = loopscan.analyze(save_all(writers.FORMATS[format](story)))
    assert report.problems == []
    assert alarms(report) == expected
    assert [session.calls for session in report.sessions] == [sum(isinstance(step, Call) for step in story)]


@pytest.mark.parametrize("format", sorted(writers.FORMATS.keys() - {"openhands-v1"}))
def test_each_response_is_charged_once(format):
    [session] = loopscan.analyze(save_all(writers.FORMATS[format](loop(12)))).sessions
    assert (session.input_tokens, session.output_tokens) == (
        sum(map(writers.tokens, range(1, 14))),
        13 * writers.OUTPUT,
    )


@pytest.mark.parametrize("format", writers.FORMATS)
def test_a_copy_counts_once(format):
    files = writers.FORMATS[format](loop())
    save_all(files, "logs/first")
    save_all(files, "logs/second")
    report = loopscan.analyze("logs")
    assert ([session.calls for session in report.sessions], alarms(report)) == ([7], [("loop", "repeat", 6)])


def test_codex_arguments_are_compared_by_value():
    spellings = ['{"q":"a","n":1}', '{"n": 1, "q": "a"}', '{ "q": "\\u0061", "n": 1 }']
    records = list(writers.codex_records([User(), *[Call("tide", {})] * 3]))
    calls = [record["payload"] for record in records if record["payload"].get("type") == "function_call"]
    for call, spelling in zip(calls, spellings, strict=True):
        call["arguments"] = spelling
    assert alarms(loopscan.analyze(save(writers.jsonl(records)))) == [("loop", "repeat", 3)]


@pytest.mark.parametrize("format", ["openclaw", "claude-code", "codex"])
def test_types_from_a_later_release_are_passed_over(format):
    [data] = writers.FORMATS[format](loop()).values()
    later = b'{"type":"hologram","payload":{"type":"beam"}}\n'
    report = loopscan.analyze(save(data.replace(b'"type":"thinking"', b'"type":"musing"') + later))
    assert (report.problems, alarms(report)) == ([], [("loop", "repeat", 6)])
