"""The one place through which quoted log text passes: secrets are masked and control characters made inert."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from xxhash import xxh3_64_intdigest

from loopscan.settings import Redaction

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|[_-]pass|[_-]pwd|secret|token|credentials?|[_-]pat|[_-]auth"
    r"|(?:api|access|private|secret|signing|encryption|account|license|master|subscription)[_-]?key|(?-i:_KEY))"
    r"(?:[_-]?(?:key|value|b64|base64|id|\d))?"
)
_QUOTE = r"\\{0,7}[\"']"
# Quoted values may hold spaces and escaped quotes. The closing quote is not required, as the text may be cut.
_VALUE = r"""(?:"((?:[^"\\\n]|\\.)+)|'([^'\n]+)|\\{1,7}["']([^"\\\n]+)|([^\s"'\\,;&{}\[\]<>()][^\s"'\\,&]*))"""

# Kind, lower-case hints of which one must be present, and a pattern whose group is the secret.
_RULES: tuple[tuple[str, tuple[str, ...], str], ...] = (
    ("key", ("private key",), r"(?s)(-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z))"),
    ("token", ("eyj",), r"(?<![A-Za-z0-9_-])(eyJ[\w-]{10,}+(?:\.[\w-]*+){0,4})"),
    (
        "key",
        (
            "sk-",
            "sk_",
            "rk_",
            "gh",
            "github_pat",
            "glpat",
            "xox",
            "xapp",
            "xai-",
            "hf_",
            "npm_",
            "pplx-",
            "tvly-",
            "whsec",
        ),
        r"(?:(?<![A-Za-z0-9])|(?<=\\[nt]))((?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-"
        r"|gsk_|hf_|npm_(?![a-z]+_)|pplx-|tvly-|whsec_)[\w-]{16,}+)",
    ),
    (
        "key",
        ("akia", "asia", "aiza", "ya29.", "sg.", "ltai", "pypi-", "nvapi-", "lin_api", "ntn_", "dop_v1", "shpat"),
        r"((?:AKIA|ASIA)[A-Z0-9]{16}\b|\b(?:AIza|ya29\.|SG\.|LTAI|pypi-Ag|nvapi-|lin_api_|ntn_|dop_v1_|shpat_)[\w.-]{16,}+)",
    ),
    ("token", (":aa",), r"(\d{8,12}:AA[\w-]{30,}+)"),
    (
        "token",
        ("hook",),
        r"(?:hooks\.slack\.com/\w{1,12}|discord(?:app)?\.com/api/webhooks|bot/v2/hook)/([\w/-]{12,}+)",
    ),
    (
        "token",
        ("authorization",),
        rf"(?i)authorization(?:{_QUOTE})?\s{{0,3}}[:=]\s{{0,3}}(?:{_QUOTE})?"
        r"(?:(?:bearer|basic|token|bot|digest|\w{0,9}key) )?+"
        r"([^\s\"'\\]{4,}+)",
    ),
    ("token", ("bearer ",), r"(?i)bearer ((?=[a-z]{0,40}[\d_.-]\w)[\w.~+/=-]{12,}+)"),
    (
        "cookie",
        ("cookie",),
        rf"(?i)(?:cookie(?:{_QUOTE})?\s{{0,3}}:\s{{0,3}}|--cookie[ =])(?:{_QUOTE})?([^\n\"'\\]{{4,}}+)",
    ),
    ("cookie", (" -b ",), rf" -b {_QUOTE}(\w{{1,60}}=[^\n\"'\\]++)"),
    ("password", ("://",), r"://[^\s/:@\"']{0,128}:([^\s/\"']{1,256})@"),
    ("token", ("key=", "sig=", "signature="), r"(?i)[?&](?:key|sig|[\w-]{0,12}signature)=([^\s&\"'\\]{8,}+)"),
    (
        "password",
        (" -u ", "--user"),
        rf" (?:-u |--user[ =])(?:{_QUOTE})?[^\s:\"']{{1,128}}:(?!\d{{1,5}}\s)([^\s\"'\\]++)",
    ),
    (
        "password",
        ("sshpass", " login ", "redis-cli"),
        rf"(?:sshpass|login [^\n]{{0,80}}?|redis-cli[^\n]{{0,80}}?) -[pa] ?{_VALUE}",
    ),
    ("password", ("mysql", "mariadb"), rf"(?:mysql|mariadb)[^\n|;]{{0,120}}? -p{_VALUE}"),
    (
        "secret",
        ("pass", "pwd", "secret", "token", "credential", "key", "_pat", "_auth"),
        rf"(?i){_SECRET_NAME}(?:{_QUOTE})?[ \t]{{0,3}}(?::=|=>|[:=](?!=))[ \t]{{0,3}}{_VALUE}",
    ),
    ("secret", ("--",), rf"(?i)--(?:[a-z]{{1,20}}-){{0,3}}(?:{_SECRET_NAME}|pass|pwd) +(?!-){_VALUE}"),
    ("email", ("@",), r"(?<![\w.+-])([\w.+-]{1,64}+@[A-Za-z][\w-]{0,62}+(?:\.[A-Za-z][\w-]{0,62}+){1,6})"),
    ("user", ("home", "users"), r"(?:/home/|/Users/|\\Users\\{1,8}|-(?:home|Users)-(?=\w{1,64}-))(\w[\w.]{0,63}+)"),
)
_NO_SECRET = re.compile(r"\$[{(]?[A-Z_]+[})]?|(?i:null|none|true|false|undefined)|\*+|\[\w+-\d+\]|git@.*")
_SECRET_FIELD = re.compile(rf"(?i)(?:{_SECRET_NAME}|authorization|cookie)$")
_PLACEHOLDER = r"\[(key|token|cookie|password|secret|email|user)-(\d{1,9})\]"
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))|\r(?=\n)"
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_UUID = re.compile(r"[0-9a-f-]{1,60}")
_MARGIN = 300

_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def inert(text: str) -> str:
    """Text that cannot drive a terminal, reorder itself or break an XML document."""
    if text.isprintable() or not _CONTROL.search(text):
        return text
    return _CONTROL.sub("\ufffd", _compiled(_ESCAPE_SEQUENCE).sub("", text))


@lru_cache(maxsize=4096)
def _is_harmless(name: str) -> bool:
    """The same few model and tool names come up in every session."""
    return (
        not name
        or bool(_UUID.fullmatch(name))
        or (len(name) < 300 and name.isprintable() and Redactor().text(name) == name)
    )


class Redactor:
    """Placeholders are numbered in order of appearance. A hash in their place would let a reader test guesses."""

    def __init__(self, level: Redaction = "secrets") -> None:
        self.level = level
        self.numbers: dict[int, int] = {}
        """From each secret's digest to its placeholder's number."""
        self._kinds: dict[int, str] = {}
        self._words: dict[str, str] = {}

    @property
    def masked(self) -> Counter[str]:
        """Distinct secrets by kind."""
        return Counter(self._kinds.values())

    def name(self, text: str) -> str:
        """An identifier or a sentence of ours that holds one. Strict redaction keeps these."""
        return text if _is_harmless(text) else self._mask(inert(text[:2000])).replace("\n", " ")

    def text(self, text: str) -> str:
        masked = self._mask(inert(text))
        return self._without_words(masked) if self.level == "strict" else masked

    def quote(self, text: str, limit: int) -> str:
        """The start of a text. It is cut after masking, so that a secret is never cut out of recognition."""
        window = text[: limit + 2 * _MARGIN]
        masked = self.text(window)
        keep = limit if len(window) == len(text) else min(limit, max(len(masked) - _MARGIN, len(masked) // 2))
        return masked if len(masked) <= keep and len(window) == len(text) else masked[:keep].rstrip() + "…"

    def value(self, value: Any, limit: int | None = None, depth: int = 0) -> Any:
        """JSON with its strings masked and its structure kept."""
        if isinstance(value, str):
            return self.text(value) if limit is None else self.quote(value, limit)
        if depth > 50:
            return "…"
        if isinstance(value, list):
            return [self.value(item, limit, depth + 1) for item in value]
        if isinstance(value, dict):
            return {self.name(key): self._field(key, item, limit, depth) for key, item in value.items()}
        return value

    def adopt(self, text: str, digests: list[int]) -> str:
        """Renumber the placeholders that another redactor wrote, given its digests in order."""

        def renumbered(match: re.Match[str]) -> str:
            number = int(match[2])
            return self._placeholder(match[1], digests[number - 1]) if 0 < number <= len(digests) else match[0]

        return _compiled(_PLACEHOLDER).sub(renumbered, text)

    def _field(self, key: str, value: Any, limit: int | None, depth: int) -> Any:
        is_scalar = isinstance(value, str | int) and not isinstance(value, bool) and value != ""
        if is_scalar and self.level != "none" and _SECRET_FIELD.search(key[-40:]):
            return self._placeholder("secret", xxh3_64_intdigest(inert(str(value)).encode()))
        return self.value(value, limit, depth + 1)

    def _placeholder(self, kind: str, digest: int) -> str:
        if digest not in self.numbers:
            self.numbers[digest] = len(self.numbers) + 1
            self._kinds[digest] = kind
        return f"[{self._kinds[digest]}-{self.numbers[digest]}]"

    def _mask(self, text: str) -> str:
        if self.level == "none":
            return text
        lowered = text.lower()
        for kind, hints, pattern in _RULES:
            for hint in hints:
                if hint in lowered:
                    text = _compiled(pattern).sub(lambda match: self._replace(match, kind), text)  # noqa: B023
                    break
        return text

    def _replace(self, match: re.Match[str], kind: str) -> str:
        group = match.lastindex or 0
        secret, offset = match[group], match.start()
        if _NO_SECRET.fullmatch(secret[:80]):
            return match[0]
        placeholder = self._placeholder(kind, xxh3_64_intdigest(secret.encode()))
        return match[0][: match.start(group) - offset] + placeholder + match[0][match.end(group) - offset :]

    def _without_words(self, text: str) -> str:
        def stand_in(match: re.Match[str]) -> str:
            word = match[0]
            if word[0] == "[" or (word.isdigit() and len(word) < 7):
                return word
            return self._words.setdefault(word, f"w{len(self._words) + 1}")

        return _compiled(rf"{_PLACEHOLDER}|\w+").sub(stand_in, text)
