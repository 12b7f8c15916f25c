"""Whatever is done to a looping log, the loop is found or the scan is incomplete. It lies beside a healthy log."""

import itertools
import json

import orjson
import pytest
import writers
from conftest import save_all
from hypothesis import given, settings
from hypothesis import strategies as st
from saving import as_bytes, is_json_text, values_of
from stories import User, loop, say, sh
from writers.agents import WITHOUT_RESULTS

import loopscan

FOLDERS = (f"case-{n}" for n in itertools.count())
HEALTHY = {"other/healthy.jsonl": writers.openclaw([User("Hello."), sh("date"), say()], session="healthy")}
LOGS = {format: as_bytes(write(loop(16))) for format, write in (writers.FORMATS | WITHOUT_RESULTS).items()}
TEXT_LOGS = [format for format, files in LOGS.items() if all(map(is_json_text, files.values()))]

CHANGES = {
    "renamed": lambda key, value: (f"{key[::-1]}_2", value),
    "wrapped in an object": lambda key, value: (key, {"inner": value}),
    "wrapped in a list": lambda key, value: (key, [value]),
    "stored as text": lambda key, value: (key, json.dumps(value)),
}


def is_clean(files):
    """A change can also make it a log of no loop: of calls that differ, or of as many sessions. Then all are read."""
    report = loopscan.analyze(save_all(files | HEALTHY, next(FOLDERS)))
    if report.results.exit_code():
        return False
    calls, results = (report.events.filter(kind=kind) for kind in ("tool_call", "tool_result"))
    return max(calls.drop_nulls("arguments").n_unique(["session", "arguments"]), results["text"].n_unique()) < 18


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_in, value.values()))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def changed(value, key, change):
    if isinstance(value, dict):
        pairs = ((name, changed(inner, key, change)) for name, inner in value.items())
        return dict(change(*pair) if pair[0] == key else pair for pair in pairs)
    return [changed(inner, key, change) for inner in value] if isinstance(value, list) else value


def rewritten(format, rewrite):
    return {name: writers.jsonl(map(rewrite, values_of(data))) for name, data in LOGS[format].items()}


@pytest.mark.parametrize("format", TEXT_LOGS)
def test_any_key_may_be_renamed_or_its_value_wrapped(format):
    assert not is_clean(LOGS[format]) and is_clean({})
    keys = keys_in([values_of(data) for data in LOGS[format].values()])
    missed = [
        (key, name)
        for key, (name, change) in itertools.product(sorted(keys), CHANGES.items())
        if is_clean(rewritten(format, lambda value: changed(value, key, change)))  # noqa: B023
    ]
    assert not missed, str(missed)


@pytest.mark.parametrize("format", TEXT_LOGS)
def test_whole_records_may_be_wrapped(format):
    wraps = {
        "object": lambda value: {"kind": "entry", "entry": value},
        "deep": lambda value: {"a": {"b": {"c": [value]}}},
        "text": lambda value: {"line": json.dumps(value)},
        "string": json.dumps,
        "list": lambda value: [0, value],
    }
    assert [name for name, wrap in wraps.items() if is_clean(rewritten(format, wrap))] == []
    printed = {name: "\n".join(map(repr, values_of(data))).encode() for name, data in LOGS[format].items()}
    assert not is_clean(printed)


@settings(max_examples=400)
@given(st.sampled_from(sorted(LOGS)), st.randoms(use_true_random=True))
def test_bytes_may_be_damaged(format, random):
    files = dict(LOGS[format])
    for _ in range(random.randint(1, 3)):
        name = random.choice(sorted(files))
        data, junk = files[name], random.choice([b"", b"\n", b"\0" * 30, b'"', b"}", random.randbytes(5)])
        start = random.randrange(len(data) + 1) if random.random() < 0.8 else 0
        files[name] = data[:start] + junk + data[start + random.randrange(40) :]
    assert not is_clean(files)


@pytest.mark.parametrize("format", TEXT_LOGS)
def test_a_whole_document_may_be_cut(format):
    files = {name: orjson.dumps(values_of(data), option=orjson.OPT_INDENT_2) for name, data in LOGS[format].items()}
    for share in 0.5, 0.9:
        assert not is_clean({name: data[: int(len(data) * share)] for name, data in files.items()})
