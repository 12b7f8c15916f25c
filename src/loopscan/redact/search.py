"""Finds all the secrets in a text. One pass finds the hints, and only the text around a hint is looked at."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from string import ascii_letters, digits

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from loopscan.redact import spellings
from loopscan.redact.forms import FORMS, Form, form_at
from loopscan.redact.labelled import labelled_value
from loopscan.redact.labels import HINTS, names_an_id
from loopscan.redact.looks import compiled, is_random
from loopscan.redact.structure import Walk
from loopscan.redact.syntax import Span, run_start, searcher

_ALPHANUMERIC = f"{ascii_letters}{digits}".encode()
_IN_KEYS = _ALPHANUMERIC + b"_-+/"
_DISCORD_TOKEN = r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}+"
_AS_RUNS = bytes(ord("x" if byte in _ALPHANUMERIC else " ") for byte in range(256))
_LONG_RUN = b"x" * 20
_KEY_SIZES = range(30, 200)
"""Shorter random strings are mostly ids, and longer ones encoded files."""
_ID_PREFIX = r"(?:call|toolu|srvtoolu|tooluse|msg|req|resp|chatcmpl|run|thread|asst|file|fc|rs|ses|prt|gen|sha\d+)[_-]"
_WORTH_PARSING = b"pass", b"pwd", b"secret", b"token", b"cred", b"auth", b"cookie"
_MOST_FAILURES = 8
"""Each may have read to the end of the text."""
_LABEL, _SPELLING = "label", "spelling"


@cache
def _hints() -> tuple[Callable[..., list[tuple[int, int, int]]], list[Form | str]]:
    """The search, and what each hint is a hint of."""
    meanings: list[tuple[str, Form | str]] = [(hint, form) for form in FORMS for hint in form.hints.split(",")]
    meanings += [(hint, _LABEL) for hint in sorted(HINTS)] + [(hint, _SPELLING) for hint in spellings.HINTS]
    finder = BytesAhoCorasick([hint.encode().lower() for hint, _ in meanings], implementation=Implementation.DFA)
    return finder.find_matches_as_indexes, [meaning for _, meaning in meanings]


def secrets_in(text: bytes, by_look: bool = True) -> list[Span]:
    """In order, and not overlapping. Without `by_look`, a random string is no secret unless something says so."""
    spans, may_hide_more = _hinted(text)
    if may_hide_more and (plain := spellings.Respelled(text)).text:
        spans += map(plain.original, _hinted(plain.text, is_respelled=True)[0])
    if by_look and _LONG_RUN in (runs := text.translate(_AS_RUNS)):
        spans += _random_strings(text, runs)
    return merged(spans) if len(spans) > 1 else spans


def _hinted(text: bytes, is_respelled: bool = False) -> tuple[list[Span], bool]:
    """The secrets, and whether the text may be spelled more plainly."""
    find, meanings = _hints()
    lowered, spans, taken = text.lower(), list[Span](), range(0)
    is_worth_parsing = is_spelled = False
    for hint, start, end in find(lowered, True):
        meaning = meanings[hint]
        if meaning is _SPELLING:
            is_spelled = True
        elif start not in taken:
            if span := form_at(meaning, text, start) if isinstance(meaning, Form) else labelled_value(text, start, end):
                spans.append(span)
                taken = range(span[0], span[1] + 1)
            if meaning is _LABEL and not is_worth_parsing:
                is_worth_parsing = lowered.startswith(_WORTH_PARSING, start) or b"api" in lowered[start - 4 : end]
    if is_worth_parsing and not is_respelled:
        spans += _in_json(text)
    return spans, is_spelled


def _in_json(text: bytes) -> Iterator[Span]:
    """The secrets that show only in the structure, found again in the text so that its layout is kept."""
    found: set[str] = set()

    def note(secret: str) -> str:
        found.add(secret)
        return secret

    def look_inside(string: str, *_: str) -> str:
        for value in _json_within(string):
            walk.over(value)
        return string

    walk = Walk(note, look_inside, str)
    look_inside(text.decode())
    written = {json.dumps(secret, ensure_ascii=escaped)[1:-1].encode() for secret in found for escaped in (False, True)}
    if written:
        for _, start, end in BytesAhoCorasick(written, MatchKind.LeftmostLongest).find_matches_as_indexes(text):
            is_name = text[end : end + 2] == b'":'
            if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum() or is_name):
                yield start, end, "secret"


def _json_within(text: str) -> Iterator[object]:
    """A result's JSON often follows a heading, and a command's stands in quotes."""
    at, failures = 0, 0
    while failures < _MOST_FAILURES and (opening := compiled(r'[\[{]\s{0,40}+["{\[]').search(text, at)):
        try:
            value, at = json.JSONDecoder().raw_decode(text, opening.start())
            yield value
        except ValueError, RecursionError:
            at, failures = opening.end(), failures + 1


def _random_strings(text: bytes, runs: bytes) -> Iterator[Span]:
    """Keys of any provider: long, and random in both cases. Hashes are in one case."""
    end = 0
    while (at := runs.find(_LONG_RUN, end)) >= 0:
        if bot := searcher(_DISCORD_TOKEN).match(text, at):
            yield at, (end := bot.end()), "token"
            continue
        start = run_start(text, at, _IN_KEYS, _KEY_SIZES.stop)
        end = rest.end() if (rest := searcher(r"[\w+/-]++={0,2}").match(text, at)) else len(text)
        start += text[start - 1 : start] == b"\\"
        word = text[start:end]
        if len(word) not in _KEY_SIZES or word.islower() or word.isupper() or searcher(_ID_PREFIX).match(word):
            continue
        is_path = b"/" in word and not (word.endswith(b"=") or (len(word) == 40 and word[0] != ord("/")))
        if is_path or word.translate(None, digits.encode()) == word:
            continue
        name_end = run_start(text, start, b"\\\"' :=", 12)
        name = text[run_start(text, name_end, _IN_KEYS, 30) : name_end].decode()
        if not names_an_id(name) and is_random(word.decode()):
            yield start, end, "key"


def merged(spans: list[Span]) -> list[Span]:
    kept: list[Span] = []
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if kept and start < kept[-1][1]:
            kept[-1] = kept[-1][0], max(end, kept[-1][1]), kept[-1][2]
        else:
            kept.append((start, end, kind))
    return kept
