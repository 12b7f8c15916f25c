"""The same scenarios through every format."""

from itertools import product

import pytest
import writers
from conftest import alarms, save, save_all
from stories import CONTRACT, Call, User, loop
from writers.agents import WITHOUT_RESULTS

import loopscan

# These formats have no place for a failed request.
NO_ERRORS = "pydantic-ai", "vercel-ai", "dataclaw", "kimi-cli", "kimi-cli-context", "hermes", "hermes-export"
UNRECORDED = {(format, "budget stop") for format in (*NO_ERRORS, "cursor-text")}
# With no results, nothing says that a tool is missing, and a loop takes more repeats to show.
UNRECORDED |= set(product(WITHOUT_RESULTS, ("unknown tool", "loop")))
EVERY_FORMAT = writers.FORMATS | WITHOUT_RESULTS


@pytest.mark.parametrize(("format", "scenario"), sorted(set(product(EVERY_FORMAT, CONTRACT)) - UNRECORDED))
def test_scenario_gives_the_same_findings(format, scenario):
    story, expected = CONTRACT[scenario]
    report = loopscan.analyze(save_all(EVERY_FORMAT[format](story)))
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


@pytest.mark.parametrize("format", WITHOUT_RESULTS)
def test_a_longer_loop_shows_without_results(format):
    for folder in "logs/first", "logs/second":
        save_all(WITHOUT_RESULTS[format](loop(12)), folder)
    report = loopscan.analyze("logs")
    assert (report.problems, alarms(report)) == ([], [("loop", "repeat", 12)])
    assert [(session.calls, session.input_tokens) for session in report.sessions] == [(13, None)]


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
