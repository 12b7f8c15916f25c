"""Finds the value that follows a label in text of any syntax, and tells it from code and prose."""

from string import ascii_letters, digits

from loopscan.redact.labels import Label, is_secret, label_of
from loopscan.redact.looks import JUDGED, Look, compiled, look_of
from loopscan.redact.syntax import QUOTE, Span, Value, run_start, searcher, value_at
from loopscan.redact.vocabulary import COMMON_WORDS

_NAME_CHARACTERS = f"{ascii_letters}{digits}_-".encode()
_CLOSERS = rf"(?:{QUOTE}|[\]*]){{0,4}}+"
_GAP = r"(?:[ \t]|\*\*(?= )){0,40}+"
_NEW_LINE = r"(?:\n|\\n)[ \t]{1,40}+"
_WIDE_COLON = "\uff1a"
_IS = "is|was|to|ist|est|es"
_IS_UNSPACED = "是|为|為|は|는|은"
_TIE = (
    rf"(?P<rest>[\w-]{{0,40}}+){_CLOSERS}(?:"
    # A pair: name: X, value: Y
    rf"(?P<paired>(?:\\n|</\w{{1,9}}>|[^\w.]){{1,60}}+(?:[Vv]alue|default|string(?=>)){_CLOSERS} {{0,9}}[:=>]{_GAP})"
    rf"|(?P<assigned>(?:: ?[\w&\[\]]{{1,20}} (?==))?{_GAP}(?::=|=>|\?=|=(?![=~])|%3[Dd]|<<<){_GAP}"
    rf"|\)? (?:\|\||\?\?|or) (?={QUOTE})|><!\[CDATA\[)"
    rf"|(?P<said>{_GAP}(?::(?!:)|{_WIDE_COLON}|(?:{_IS})\b:?|{_IS_UNSPACED}){_GAP}"
    rf"(?:(?:[|>][+-]?)?{_NEW_LINE}(?![\w-]{{1,60}}:)|(?:&|!!?)[a-z_]{{1,30}} (?=\S))?)"
    r"|(?P<element>>(?=[^<\n]{1,200}</))"
    rf"|(?P<listed>(?:\(|, ?)(?={QUOTE}))"
    rf"|(?P<described>(?: [\w()@.-]{{1,30}}){{1,4}}?(?::| is| was) )"
    r"|(?P<beside> {0,20}\| {1,20}| -?[->] |[ \t]{1,20}+)"
    rf")(?![\s,;)\]}}])"
)
_VALUE_FIELD = rf"alue{_CLOSERS} ?[:=] ?"
_NAME_FIELD = rf"(?:\\n|[\s,\\\"']){{1,60}}+\w{{0,12}}(?:[Nn]ame|[Kk]ey){_CLOSERS} ?[:=] ?(?:{QUOTE})?([\w.-]{{1,80}})"
_SAID_FIRST = rf"(?<![^\s\"'`])([^\s\"'`\\]{{6,80}}+)(?:{QUOTE})? (?:as|is)(?: the| my| your)? $"
_SCHEME = r"(?i)(?:bearer|basic|token) "
_ALSO_PLAIN_WORDS = "pass", "secret", "secrets", "pwd", "auth", "pin", "authorization", "credentials"
_CODE = (
    r"[&*!@]?[A-Za-z_$]+(?:(?:[._]|::|->|\?\.)[\w$]+)*[(\[].*"  # a call or a look-up
    r"|[&*!@]?[A-Za-z_$]+(?:(?:\.|::|->|\?\.)[A-Za-z_$]+)+!?|[A-Z]+(?:_[A-Z\d]+)+|[(\[{].*"
)
_LONGEST_NAME = 40


def labelled_value(text: bytes, start: int, end: int) -> Span | None:
    """`start` and `end` are those of a hint within the label."""
    return _value_after(text, start, end) or _value_before(text, start, end) or _value_in_sentence(text, start)


def _value_before(text: bytes, start: int, end: int) -> Span | None:
    """A pair that gives its value first, as one with sorted or shuffled fields does."""
    if (at := text.rfind(b"alue", max(start - JUDGED, 0), start)) < 0:
        return None
    if not (tie := searcher(_VALUE_FIELD).match(text, at)) or not (value := value_at(text, tie.end())):
        return None
    named = searcher(_NAME_FIELD).match(text, value.end)
    if named and named.start(1) <= start < end <= named.end(1) and is_secret(label_of(named[1].decode()), value.text):
        return *value.span(text), "secret"
    return None


def _value_in_sentence(text: bytes, start: int) -> Span | None:
    said = text.endswith((b" the ", b" my ", b" your ", b" as "), 0, start) and searcher(_SAID_FIRST).search(
        text, max(start - 100, 0), start
    )
    name = said and searcher(r"\w{1,40}").match(text, start)
    if said and name and is_secret(label_of(name[0].decode()) - 1, said[1].decode(errors="ignore")):
        return *said.span(1), "password"
    return None


def _value_after(text: bytes, start: int, end: int) -> Span | None:
    if not (tie := searcher(_TIE).match(text, end)):
        return None
    first = run_start(text, start, _NAME_CHARACTERS, _LONGEST_NAME)
    name = text[first : tie.end("rest")].decode()
    if text[first - 1 : first] == b"\\":  # the letter of an escape
        name = name[1:]
    label = label_of(name)
    if name.lower() in ("key", "pass") and text[first - 1 : first] == b" ":  # "Secret Key", "first pass"
        label = label_of(text[run_start(text, first - 1, _NAME_CHARACTERS, _LONGEST_NAME) : end].decode())
    if not label or text.endswith(b"/etc/", 0, first):
        return None
    places = [(tie.lastgroup or "", tie.end())]
    if tie.lastgroup == "described":  # or else the first of those words was the value
        places.insert(0, ("beside", tie.start("described") + 1))
    for kind, at in places:
        if kind in ("listed", "beside", "described") and (label == Label.WEAK or text[first - 1 : first] == b"$"):
            continue
        value = value_at(text, at)
        if value and is_secret(label, value.text) and is_secret(label - _doubt(name, kind, value, text), value.text):
            start, end = value.span(text)
            scheme = compiled(_SCHEME).match(value.text)
            return start + (scheme.end() if scheme else 0), end, "password" if "pass" in name.lower() else "secret"
    return None


def _doubt(name: str, tie: str, value: Value, text: bytes) -> int:
    """By how much the syntax weakens the label. None is left where the value is plainly assigned to it."""
    is_flag, is_variable = name.startswith("-"), name.isupper() and text[value.start - 1 : value.start] == b"="
    look = look_of(value.text[:JUDGED])
    if not value.is_quoted and look < Look.RANDOM and _is_code(value, text, is_variable):
        return Label.CERTAIN
    is_passed_on = not value.is_quoted and not is_variable and "_" in name and value.text.endswith(name)
    if is_passed_on or (tie == "listed" and name[-1].isdigit() and value.text[:-1] == name[:-1]):
        return Label.CERTAIN
    if tie in ("assigned", "paired", "element") or (tie == "said" and value.is_quoted):
        return 0
    if is_flag and tie in ("beside", "listed"):
        return int(value.text.lower() in COMMON_WORDS or value.text.isupper()) + 3 * value.text.startswith("-")
    if name == "PASS":  # a test's verdict
        return 2
    if tie == "said":
        ends_line = searcher(r"\.?[ \t]{0,40}(?:$|[\n#\"']|\\[n\"]|[\xe3\xef])").match(text, value.end)
        return int(look == Look.WORD and (not ends_line or value.text.lower() in COMMON_WORDS))
    if tie == "described" and value.is_quoted and " " in value.text:
        return int(name.lower() in _ALSO_PLAIN_WORDS)
    is_plain = name.lower() in _ALSO_PLAIN_WORDS or not compiled(r".*(?:\d|[!#$%&*+@^]\w).*").fullmatch(value.text)
    return 2 if is_plain and look < Look.RANDOM else 1


def _is_code(value: Value, text: bytes, is_variable: bool) -> bool:
    if is_variable:  # NAME=value, as in a shell
        return bool(compiled(r"[a-z]+[._][\w.]+[(\[].*").fullmatch(value.text))
    if compiled(_CODE).fullmatch(value.text):
        return True
    is_name = compiled(r"[A-Za-z_]+").fullmatch(value.text)
    is_argument = text[value.end : value.end + 1] in (b",", b")")
    is_spaced = text[value.start - 2 : value.start] == b"= "
    return bool(is_name and (is_argument or label_of(value.text) or (is_spaced and value.text in COMMON_WORDS)))
