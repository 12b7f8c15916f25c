"""What secrets and personal details look like in text."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|[_-]pass|[_-]pwd|secret|token|credentials?|[_-]pat|[_-]auth"
    r"|(?:api|access|private|secret|signing|encryption|account|license|master|subscription)[_-]?key|(?-i:_KEY))"
    r"(?:[_-]?(?:key|value|b64|base64|id|\d))?"
)
_QUOTE = r"\\{0,7}[\"']"
# Quoted values may hold spaces and escaped quotes. The closing quote is not required, as the text may be cut.
_VALUE = r"""(?:"((?:[^"\\\n]|\\.)+)|'([^'\n]+)|\\{1,7}["']([^"\\\n]+)|([^\s"'\\,;&{}\[\]<>()][^\s"'\\,&]*))"""
_SECRET_WORDS = "pass", "pwd", "secret", "token", "credential", "key", "_pat", "-pat", "_auth", "-auth"
# Where the syntax is loose, only a value that looks drawn at random counts: long, with letters and digits.
_RANDOM = r"((?=[\w+=~-]{0,24}\d)(?=[\w+=~-]{0,24}[a-z])[\w+=~-]{14}[^\s\"'`\\,;<>()]*+)"
_BETWEEN = r"(?:\\[nt]|[^\w/.\\]|\\(?=[\\\"']))"


class _Rule(NamedTuple):
    kind: str
    hints: tuple[str, ...]
    """In lower case. Every match holds one of them."""
    pattern: str
    """Its last group is the secret."""
    reach: int | None = None
    """For slow patterns with common hints: a match starts at most this many characters before a hint."""


_RULES = (
    _Rule("key", ("private key",), r"(?s)(-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z))"),
    _Rule("token", ("eyj",), r"(?<![A-Za-z0-9_-])(eyJ[\w-]{10,}+(?:\.[\w-]*+){0,4})"),
    _Rule(
        "key",
        tuple("sk- sk_ rk_ ghp_ gho_ ghu_ ghs_ ghr_ github_ glpat xox xapp xai- hf_ npm_ pplx- tvly- whsec_".split()),  # noqa: SIM905
        r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))((?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-"
        r"|gsk_|hf_|npm_(?![a-z]+_)|pplx-(?=\w{16})|tvly-|whsec_)[\w-]{16,}+)",
        reach=1,
    ),
    _Rule(
        "key",
        ("akia", "asia", "aiza", "ya29.", "sg.", "ltai", "pypi-", "nvapi-", "lin_api", "ntn_", "dop_v1", "shpat"),
        r"((?:AKIA|ASIA)[A-Z0-9]{16}\b|\b(?:AIza|ya29\.|SG\.|LTAI|pypi-Ag|nvapi-|lin_api_|ntn_|dop_v1_|shpat_)[\w.-]{16,}+)",
    ),
    _Rule(
        "key",
        ("glrt-", "r8_", "gocspx-", "dckr_pat", "hvs.", "age-secret", "sbp_"),
        r"\b((?:glrt-|r8_|GOCSPX-|dckr_pat_|hvs\.|AGE-SECRET-KEY-|sbp_)[\w-]{20,}+)",
    ),
    _Rule(
        "key",
        ("bsa", "fc-", "apify_api_"),  # search and scraping services
        r"(?:\b|(?<=\\[nt]))(BSA(?=[A-Z_]{0,30}[a-z])[\w-]{24,}+|fc-[0-9a-f]{32}\b|apify_api_\w{20,}+)",
        reach=0,
    ),
    _Rule("token", (".g",), r"\b([MNO][\w-]{23,27}\.G[\w-]{5}\.[\w-]{27,}+)", reach=28),  # a Discord bot's
    _Rule("token", (":aa",), r"(\d{8,12}:AA[\w-]{30,}+)"),
    _Rule(
        "token",
        ("hook",),
        r"(?:hooks\.slack\.com/\w{1,12}|discord(?:app)?\.com/api/webhooks|bot/v2/hook)/([\w/-]{12,}+)",
    ),
    _Rule(
        "token",
        ("authorization",),
        rf"(?i)authorization(?:{_QUOTE})?\s{{0,3}}[:=]\s{{0,3}}(?:{_QUOTE})?"
        r"(?:(?:bearer|basic|token|bot|digest|\w{0,9}key) )?+"
        r"([^\s\"'\\]{4,}+)",
    ),
    _Rule("token", ("bearer ",), r"(?i)bearer ((?=[a-z]{0,40}[\d_.-]\w)[\w.~+/=-]{12,}+)"),
    _Rule(
        "cookie",
        ("cookie",),
        rf"(?i)(?:cookie(?:{_QUOTE})?\s{{0,3}}:\s{{0,3}}|--cookie[ =])(?:{_QUOTE})?([^\n\"'\\]{{4,}}+)",
    ),
    _Rule("cookie", (" -b ",), rf" -b {_QUOTE}(\w{{1,60}}=[^\n\"'\\]++)"),
    _Rule("password", ("://",), r"://[^\s/:@\"']{0,128}:([^\s/\"']{1,256})@"),
    _Rule("token", ("key=", "sig=", "signature="), r"(?i)[?&](?:key|sig|[\w-]{0,12}signature)=([^\s&\"'\\]{8,}+)"),
    _Rule(
        "password",
        (" -u ", "--user"),
        rf" (?:-u |--user[ =])(?:{_QUOTE})?[^\s:\"']{{1,128}}:(?!\d{{1,5}}\s)([^\s\"'\\]++)",
    ),
    _Rule(
        "password",
        ("sshpass", " login ", "redis-cli", "mongo"),
        rf"(?:sshpass|login [^\n]{{0,80}}?|(?:redis-cli|mongo(?:sh|dump|restore))[^\n]{{0,80}}?) -[pa] ?{_VALUE}",
    ),
    _Rule(
        "password",
        ("sudo -s", "-stdin"),
        rf"echo (?:-n )?{_VALUE}(?=[\\\"' ]{{0,9}}\|[^\n|]{{0,80}}(?:sudo -S|-stdin))",
    ),
    _Rule("password", ("identified by", "with password"), r"(?i)(?:identified by|with password) \\{0,7}'([^'\\\n]++)"),
    _Rule("password", ("zip -p", " pass:", "smbclient"), rf"(?:zip -P | pass:|smbclient[^\n%]{{0,120}}%){_VALUE}"),
    _Rule("password", ("auth=(",), r"auth=\([^\n,()]{1,80}, ?\\{0,7}[\"']([^\"'\\\n]++)"),
    _Rule("password", ("pass=", "pwd="), rf"(?i)\b(?:pass|pwd)=(?![/\d]\W|/){_VALUE}", reach=0),
    _Rule("password", ("password>",), r"(?i)<\w{0,20}password>([^<\n]++)"),
    _Rule(
        "password",
        ("\uff1a", "密码:"),
        r"(?i)(?:密码|密钥|令牌|password|token|key)[:\uff1a] ?`?([!#-&(-_a-~]{4,}+)",
        reach=8,
    ),
    _Rule("password", ("mysql", "mariadb"), rf"(?:mysql|mariadb)[^\n|;]{{0,120}}? -p{_VALUE}"),
    _Rule(
        "secret",
        _SECRET_WORDS,
        rf"(?i){_SECRET_NAME}(?:{_QUOTE})?[ \t]{{0,3}}(?::=|=>|[:=](?!=))[ \t]{{0,3}}{_VALUE}",
        reach=14,
    ),
    _Rule("secret", ("--",), rf"(?i)--(?:[a-z]{{1,20}}-){{0,3}}(?:{_SECRET_NAME}|pass|pwd) +(?!-){_VALUE}"),
    _Rule(
        "secret",
        (*_SECRET_WORDS, "auth", "salt"),
        rf"(?i)(?:{_SECRET_NAME}|api key|\w(?:_key|(?-i:Key))|auth(?:orization)?|salt)(?!-){_BETWEEN}{{1,12}}+"
        rf"(?:(?:value|is|secret-\d{{1,9}}(?=\]'|\] =)){_BETWEEN}{{1,12}}+(?:basic )?)?{_RANDOM}",
        reach=14,
    ),
    _Rule(
        "password",  # in a sentence, where it must be quoted or be no plain word
        ("password ", "passphrase ", "passcode "),
        r"(?i)pass(?:word|phrase|code) (?:(?:for \S{1,60} )?(?:is|was|to):? (?:\\{0,7}[\"'`]([^\"'`\\\n]{3,}+))?)?"
        r"(?(1)|((?=[\w-]{0,40}?(?:\d|[!#$%&*+@^]\S))\w[^\s\"'`\\,;()]{4,}+))",
        reach=0,
    ),
    _Rule(
        "email",
        ("@",),
        r"(?<![\w.+-])([\w.+-]{1,64}+@[A-Za-z][\w-]{0,62}+(?:\.[A-Za-z][\w-]{0,62}+){1,6})",
        reach=64,
    ),
    _Rule(
        "user", ("home", "users"), r"(?:/home/|/Users/|\\Users\\{1,8}|-(?:home|Users)-(?=\w{1,64}-))(\w[\w.]{0,63}+)"
    ),
)
_NO_SECRET = re.compile(r"\$[{(]?[A-Z_]+[})]?|(?i:null|none|true|false|undefined)|\*+|\[\w+-\d+\]|git@.*")
SECRET_FIELD = re.compile(rf"(?i)(?:{_SECRET_NAME}|authorization|cookie)$")

_HINTS = [(hint, number) for number, rule in enumerate(_RULES) for hint in rule.hints]
_FINDER = AhoCorasick([hint for hint, _ in _HINTS])


def replace_secrets(text: str, stand_in: Callable[[str, str], str]) -> str:
    """`stand_in` is given each secret's kind and text."""
    places = _hint_places(text)
    for number in sorted(places):
        rule, pieces, end = _RULES[number], list[str](), 0
        for found in _matches(rule, text, places[number]):
            group = found.lastindex or 0
            if not _NO_SECRET.fullmatch(found[group][:80]):
                pieces += text[end : found.start(group)], stand_in(rule.kind, found[group])
                end = found.end(group)
        if pieces:
            places = _hint_places(text := "".join([*pieces, text[end:]]))
    return text


def _hint_places(text: str) -> defaultdict[int, list[int]]:
    """For each rule, where its hints stand."""
    lowered = text.replace("\u0130", "i").lower()  # the one letter that `lower` would make two of
    places = defaultdict(list)
    for hint, start, _ in _FINDER.find_matches_as_indexes(lowered, overlapping=True):
        places[_HINTS[hint][1]].append(start)
    return places


def _matches(rule: _Rule, text: str, places: list[int]) -> Iterator[re.Match[str]]:
    pattern, end = _compiled(rule), 0
    if rule.reach is None:
        yield from pattern.finditer(text)
        return
    for place in sorted(places):
        while end <= place and (found := pattern.match(text, max(end, place - rule.reach))):
            yield found
            end = found.end()


@cache
def _compiled(rule: _Rule) -> re.Pattern[str]:
    if rule.reach is None:
        return re.compile(rule.pattern)
    body = rule.pattern.removeprefix("(?i)")
    return re.compile(f"(?s:.){{0,{rule.reach}}}?(?:{body})", re.NOFLAG if body == rule.pattern else re.IGNORECASE)
