"""Invariants over generated input."""

import itertools
import json
import re

import orjson
import pytest
import writers
from conftest import alarms, as_bytes, save, save_all
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from stories import CONTRACT, Call, User, edit, loop, read, say, sh
from test_api_dumps import DUMPS

import loopscan

FOLDERS = (f"case-{n}" for n in itertools.count())
STEPS = st.one_of(
    st.builds(sh, st.sampled_from(["ls", "make", "pytest"]), st.sampled_from(["a", "b"])),
    st.builds(read, st.sampled_from(["/a", "/b"])),
    st.builds(edit, st.integers(0, 3)),
)
STORIES = st.lists(st.tuples(STEPS, st.integers(1, 4)), min_size=1, max_size=8).map(
    lambda runs: [User(), *(step for step, times in runs for _ in range(times)), say()]
)
ONE_FILE = [
    as_bytes(data)
    for write in writers.FORMATS.values()
    for story in (loop(4), CONTRACT["unknown tool"][0])
    for data in list(write(story).values())[:1]
] + list(map(as_bytes, DUMPS.values()))
ODD_VALUES = [None, True, -1, 1e308, 2**63, "", "x", [], [[]], [None], {}, {"type": []}]


def assert_handled(data):
    try:
        report = loopscan.analyze(save(data))
    except loopscan.NoSessionError as error:
        report = error.report
    assert report.sessions or report.problems
    assert not any("bug" in problem.message for problem in report.problems)
    assert orjson.dumps(report.to_dict()) and report.to_markdown()


@given(
    st.sampled_from(ONE_FILE),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), st.binary(max_size=6)), max_size=4),
)
def test_damaged_bytes_give_findings_or_a_problem(data, damages):
    for place, length, insert in damages:
        start = int(place * len(data))
        data = data[:start] + insert + data[start + length :]
    assert_handled(data)


@given(st.sampled_from(ONE_FILE), st.randoms(use_true_random=False))
def test_values_of_the_wrong_type_give_findings_or_a_problem(data, random):
    def odd(match):
        return match[1] + orjson.dumps(random.choice(ODD_VALUES)) if random.random() < 0.05 else match[0]

    assert_handled(re.sub(rb'("\w+":)(?:"[^"\\]*"|\d+|\{[^{}]*\}|\[[^\[\]]*\])', odd, data))


@pytest.mark.parametrize("format", writers.FORMATS)
def test_any_one_field_may_be_missing(format):
    [data, *_] = map(as_bytes, writers.FORMATS[format]([User(), sh("ls"), say()]).values())
    for key in {key[0]: key for key in re.finditer(rb'\w+":', data)}.values():
        assert_handled(data[: key.start()] + b"x" + data[key.start() :])


@settings(max_examples=15, phases=[Phase.generate])  # shrinking would read fifty formats at each try
@given(STORIES)
def test_one_conversation_gives_the_same_findings_in_every_format(story):
    formats = writers.FORMATS.keys() - {"codex-exec"}  # which does not record what an edit changed
    found = {name: alarms(loopscan.analyze(save_all(writers.FORMATS[name](story), next(FOLDERS)))) for name in formats}
    assert {name: each for name, each in found.items() if each != found["openclaw"]} == {}


@given(st.randoms(use_true_random=True), st.booleans())
def test_a_chant_counts_the_same_in_any_script_and_escaping(random, escaped):
    def text(size):
        first = random.choice([0x61, 0x430, 0x4E00, 0x20000])
        return "".join(chr(first + random.randrange(26)) for _ in range(size))

    passage, around = text(random.choice([1, 7, 15, 16, 30, 200])), random.choice([0, 20, 400])
    chant = passage * max(11, 330 // len(passage) + 1)
    story = [User(), say(text(around) + chant + text(around))]
    lines = (json.dumps(record, ensure_ascii=escaped) + "\n" for record in writers.openclaw_records(story))
    found = alarms(loopscan.analyze(save("".join(lines))))
    assert [kind for _, kind, _ in found] == ["text"]
    assert found == alarms(loopscan.analyze(save(writers.jsonl(writers.chat_pairs(story)))))


@given(STORIES, st.randoms(use_true_random=False))
def test_noise_and_copies_change_nothing(story, random):
    def noisy(step):
        noise = f"pid {random.randrange(10**5)} at 10:{random.randrange(60):02}:00, took {random.randrange(999)}ms"
        return Call(step.name, step.arguments, f"{step.result} {noise}") if isinstance(step, Call) else step

    lines = writers.openclaw(list(map(noisy, story))).splitlines(keepends=True)
    files = {"whole": b"".join(lines), "backup": b"".join(lines[: random.randrange(len(lines))])}
    assert alarms(loopscan.analyze(save_all(files, next(FOLDERS)))) == alarms(
        loopscan.analyze(save(writers.openclaw(story)))
    )


@given(st.text(max_size=300), st.text(max_size=20), st.sampled_from([" sk-{} ", " password={} ", " http://a:{}@b "]))
def test_a_planted_secret_is_never_quoted(before, after, carrier):
    secret = "Jd83kPq0Zr61mXw5Tb27"
    text = before + " " + carrier.format(secret) + after
    report = loopscan.analyze(save(writers.openclaw(loop(command=text, result=text))))
    assert secret[:6] not in str(report.to_dict()) + report.to_markdown() + report.excerpt().decode()
