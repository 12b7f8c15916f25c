"""Each quick way gives the answer of the plain one."""

import gzip
import json
import string
from compression import zstd
from pathlib import Path
from tempfile import mkdtemp

import orjson
import pytest
import writers
from conftest import analyzed, cli, save
from hypothesis import given, settings
from hypothesis import strategies as st
from stories import CONTRACT, User, say, sh
from test_loop_properties import STORIES

from loopscan import Settings
from loopscan.api import report_on
from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import Blob, Unpacker, unpack_value
from loopscan.ingest.formats.api.resent import ResentParser
from loopscan.ingest.registry import formats, harness_of
from loopscan.live.policy import Policy
from loopscan.model.payloads import loads
from loopscan.model.wording import GENERAL
from loopscan.scan.depth import Depth
from loopscan.scan.revisit import revisit
from loopscan.scan.workers import Workers

ANY_STORY = STORIES | st.sampled_from([story for story, *_ in CONTRACT.values()])
EVERY_WORDING = harness_of("chat")
LINE = string.ascii_letters + string.digits + string.punctuation + " "


@pytest.mark.parametrize("command", ["analyze", "audit"])
@pytest.mark.parametrize(
    ("before", "after"),
    [([], []), ([], ["-f", "markdown"]), (["--format", "markdown"], [])],
    ids=["no format", "format last", "format first"],
)
@settings(max_examples=3)
@given(story=ANY_STORY, others=st.sampled_from([[], ["missing.jsonl"]]))
def test_a_direct_call_gives_what_typers_parser_gives(command, before, after, story, others):
    paths = save(writers.openclaw(story)), *others
    bare, parsed = (
        cli(command, *before, *paths, *after, *options, env={"XDG_CACHE_HOME": mkdtemp(dir=".")})
        for options in ([], ["--fail-on", "warning"])
    )
    assert bare.out and (bare.code, bare.out, bare.err) == (parsed.code, parsed.out, parsed.err)


@settings(max_examples=10)
@given(st.lists(ANY_STORY, max_size=3))
def test_json_written_in_pieces_is_the_whole_report(stories):
    folder = Path(mkdtemp(dir="."))
    for number, story in enumerate(stories):
        (folder / f"{number}.jsonl").write_bytes(writers.openclaw(story, session=f"s{number}"))
    whole = report_on([str(folder)], Settings(), Workers(), False).to_dict(with_rollup=True)
    written = cli("audit", folder, "--no-cache", "--format", "json").out
    assert written == orjson.dumps(whole, option=orjson.OPT_INDENT_2).decode() + "\n"


@settings(max_examples=25)
@given(ANY_STORY)
def test_outlines_of_findings_give_the_same_tables(story):
    paths = [str(save(writers.openclaw(story)))]
    bare, outlined, full = (report_on(paths, Settings(), Workers(), False, depth) for depth in Depth)
    assert bare.sessions == full.sessions
    assert outlined.rollup == full.rollup
    assert outlined.results.exit_code() == full.results.exit_code()


@given(ANY_STORY)
def test_a_replay_rules_as_the_live_guard_does(story):
    report = analyzed(story)
    for session, _ in revisit(report.results.by_session, report.units):
        live, replayed = (Policy(session.harness, Settings(), may_keep_calls=keeps) for keeps in (False, True))
        for call in session.calls:
            assert (live.before(call) or live.after(call)) == (replayed.before(call) or replayed.after(call))


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**70), 2**70) | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=4,
)
FIELDS = st.dictionaries(st.sampled_from(["model", "input", "request", 'a"b', "é"]), VALUES, max_size=2)


def read_or_refused(read, data, refusal):
    try:
        return read(data)
    except refusal as error:
        return str(error)


@settings(max_examples=100)
@given(st.sampled_from(["messages", "input", "contents"]), st.booleans(), FIELDS, FIELDS, st.data())
def test_parsing_resent_messages_once_gives_the_same_records(key, is_pair, options, beside, data):
    parser, history = ResentParser(), [{"role": "system", "content": "Be brief. " * 500}, "a", "b"]
    for number in range(6):
        history = [*history, data.draw(VALUES)]
        request = options | {key: history} | (data.draw(FIELDS) if number == 4 else {})
        line = json.dumps(beside | {"request": request} if is_pair else request).encode()
        line = line[: data.draw(st.sampled_from([None, -1, -9]))] if number == 3 else line
        assert read_or_refused(parser, line, ValueError) == read_or_refused(loads, line, ValueError)


def test_a_resent_message_is_parsed_once():
    parser, story = ResentParser(), [User("Go on. " * 1000), *[sh("ls")] * 5, say()]
    *_, one, other = (parser(writers.jsonl([pair])) for pair in writers.chat_pairs(story))
    assert one["request"]["messages"][1] is other["request"]["messages"][1]


def test_both_regex_engines_take_every_pattern():
    every = [harness_of(format.id).says(topic) for format in formats() for topic in GENERAL]
    assert [phrases.within("~") for phrases in every] == [phrases.find("~") is not None for phrases in every]


@settings(max_examples=200)
@given(st.sampled_from(["rate-limit", "auth", "server", "context", "still-waiting", "scheduled-prompt"]), st.data())
def test_both_regex_engines_find_the_same_phrases(topic, data):
    phrases = EVERY_WORDING.says(topic)
    phrase = data.draw(st.from_regex(phrases._whole.pattern.removeprefix("(?i)"), fullmatch=True, alphabet=LINE))
    text = data.draw(st.text(LINE, max_size=2)) + phrase + data.draw(st.text(LINE, max_size=2))
    assert phrases.within(text) == (phrases.find(text) is not None)


def as_a_stream(data):
    first = next(Unpacker().unpack(Blob("", data)))
    if not isinstance(first, Blob):
        raise first[1]
    return first.data[:]


@settings(max_examples=200)
@given(
    st.lists(st.sampled_from([gzip.compress, zstd.compress]), min_size=1, max_size=2),
    st.binary(max_size=50),
    st.sampled_from([None, -1, -9]),
    st.sampled_from([b"", b"\0\0", b"junk", gzip.compress(b"more", mtime=0), zstd.compress(b"more")]),
)
def test_a_value_unpacked_at_once_is_what_its_stream_gives(layers, data, cut, tail):
    for compress in layers:
        data = compress(data)
    data = data[:cut] + tail
    assert read_or_refused(unpack_value, data, Unreadable) == read_or_refused(as_a_stream, data, Unreadable)
