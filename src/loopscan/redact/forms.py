"""Secrets that need no label: those with a known shape, and those with a known place in a URL, header or command."""

from string import ascii_letters, digits
from typing import NamedTuple

from loopscan.redact.looks import JUDGED, Look, look_of
from loopscan.redact.syntax import QUOTE, Span, run_start, searcher, value_at


class Form(NamedTuple):
    kind: str
    hints: str
    """In lower case, with commas between them."""
    pattern: str
    """Matched where a hint starts. Its group is the secret; if it has none, the value that follows is."""
    least: Look = Look.WORD
    before: str = ""
    """The match starts earlier, with the run of these characters."""


_ALPHANUMERIC = ascii_letters + digits
_IN_LOGINS = _ALPHANUMERIC + "_.:!#$%&*+^-"
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\dm))"
"""A word's start, also after an escape, a percent code or a colour."""
_SAME_COMMAND = r"\b(?:(?!&&)[^\n|;]){0,200}?"
_USER = r"[^\s:\"'\\]{0,128}+"
_PREFIXES = (
    "sk- sk_ rk_live_ rk_test_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glrt- gldt- glsa_ xoxb- xoxp- xoxa- xoxc- "
    "xoxs- xapp- xai- gsk_ hf_ npm_ pplx- tvly- whsec_ AIza ya29. GOCSPX- SG. LTAI AKID pypi-Ag nvapi- lin_api_ ntn_ "
    "dop_v1_ shpat_ shpss_ r8_ dckr_pat_ hvs. AGE-SECRET-KEY- sbp_ BSA fc- apify_api_ dapi tskey- ATATT PMAK- NRAK- "
    "sntrys_ dp.pt. dp.st. pul- rubygems_ xkeysib- sq0atp- sq0csp- figd_ lsv2_ pcsk_ jina_ key-"
)
_FILE_ENDINGS = "png|jpe?g|gif|svg|webp|jsx?|tsx?|json|css|py|rb|txt|md|service|fixture|patch"


def _option(commands: str, option: str) -> Form:
    """Commands that take a password after a short option, which means something else to other commands."""
    pattern = rf"(?i:{commands.replace(',', '|')}){_SAME_COMMAND} {option}(?![-\s])"
    return Form("password", commands, pattern)


FORMS = (
    Form(
        "key", "-----begin", r"(?s)(-----BEGIN [A-Z ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z))", Look.NONE
    ),
    Form("token", "eyj", rf"{_START}(eyJ[\w-]{{10,}}+(?:\.[\w-]++){{1,4}})", Look.NONE),
    Form(
        "key",
        _PREFIXES.lower().replace(" ", ","),
        rf"{_START}((?:{_PREFIXES.replace('.', '[.]').replace(' ', '|')})"
        r"(?=[\w.-]{0,60}?(?:\d[A-Za-z]|[a-z][A-Z]|\d{4}|[A-Za-z]{20}))[\w-]{16,}+(?:\.[\w-]{16,}+)*+)",
        Look.NONE,
    ),
    Form("key", "akia,asia", rf"{_START}((?:AKIA|ASIA)[A-Z0-9]{{16}})\b", Look.NONE),
    Form("token", ":aa", r"(\d{8,12}:AA[\w-]{30,}+)", Look.NONE, digits),  # a Telegram bot's
    # URLs
    Form("token", "hook", r"hooks?(?:\.[a-z.]{1,40}/\w{1,12}|b2)?/([\w/@-]{12,300}+)", Look.RANDOM),
    Form("token", "/v2/hook/", r"/v2/hook/([\w-]{12,}+)", Look.MIXED),
    Form(
        "password",  # or a token in place of the user's name
        "://",
        r"://(?:([\w-]{20,200}+)(?::|:x-oauth-basic)?@"
        r"|[^\s/:\"']{0,128}+:(?!\d{1,5}[/?])([^\s\"'<>]{1,200}?)@(?![^\s/\"']{0,99}@))",
    ),
    Form(
        "token", "key=,code=,sig=,sid=,appid=", r"(?<=[?&;])(?i:key|code|sig|sid|appid)=([\w.~%/+-]{16,}+)", Look.MIXED
    ),
    # Headers
    Form(
        "token",
        "authorization",
        rf"(?i)authorization(?:{QUOTE})?\]? ?[:=,] ?f?(?:{QUOTE})?[\w-]{{2,30}} (?![\w-]{{1,30}}=[^=\s])",
        Look.MIXED,
    ),
    Form("token", "digest ", r"Digest [^\n]{0,300}?response=", Look.MIXED),
    Form("token", "bearer ,bearer%20", r"(?i)bearer(?: |%20)(?![a-z_]{1,20}=[^=\s])", Look.MIXED),
    Form("token", "basic ", r"Basic ((?=\w{0,40}?[a-z][A-Z]\w{0,40}?[a-z\d][A-Z])[\w+/]{8,}+=*+)", Look.NONE),
    Form(
        "cookie",
        "cookie, -b ",
        rf"(?:(?i:cookies?)(?:{QUOTE})?(?: ?[:=] ?| (?={QUOTE}))| -b )(?:{QUOTE})?([\w.-]{{1,60}}=[^\n\"'\\]++)",
        Look.NONE,
    ),
    # Commands
    Form("password", " -u,-user", rf"(?: -[uU] ?|-user[ =])(?:{QUOTE})?(?![-$+]){_USER}:(?!\d{{1,5}}\b|//|\s)"),
    Form("token", " -u,-user", rf"(?: -u ?|-user[ =])(?:{QUOTE})?([\w-]{{16,200}}+):", Look.RANDOM),
    _option("mysql,mysqldump,mysqladmin,mariadb,7z,7za,rar,unrar", "-p"),
    _option("sshpass,mongo,mongosh,mongodump,mongorestore", "-p ?"),
    _option(" login", "-p "),
    _option("redis-cli", "(?:-a|AUTH|auth) "),
    _option("ssh-keygen", "-[NP] "),
    _option("openssl enc,openssl aes", "-[kK] "),
    _option("snmpwalk,snmpget,snmpset", "-[cAX] "),
    _option("lftp", r"-u ?[^\s,]{1,80},"),
    _option("rabbitmqctl", r"(?:add_user|change_password) \S{1,80} "),
    _option("mc alias", r"set (?:\S{1,200} ){3}"),
    Form("password", "sqlplus ,expdp ,impdp ", r"\w{5,7} (?:-\w )?\w{1,60}/([^\s@]{1,200}+)"),
    Form("password", "@tcp(,@unix(", r"[\w.-]{1,60}:([^\s\"']{1,64}?)@(?:tcp|unix)\(", Look.WORD, _IN_LOGINS),
    Form("password", ":5432:", r":5432:[\w*-]{1,60}:[\w*-]{1,60}:"),  # .pgpass
    _option("sqlcmd,bcp,zip,ipmitool,mosquitto_pub,mosquitto_sub", "-P "),
    _option("ldapsearch,ldapadd,ldapmodify,add-generic-password", "-w "),
    _option("smbclient,rpcclient", r"-U ?[^\s%]{1,80}%"),
    _option("secret set", "(?:--body|-b)[ =]"),
    _option("htpasswd", r"-\w{0,4}b\w{0,4} (?:\S{1,200} ){1,2}(?=\S{1,200}(?:$|\n| [|>&]))"),
    Form("password", "net user ", r"net user \S{1,80} (?!/)", Look.MIXED),
    Form("token", "vault login ", r"vault login (?!-)", Look.MIXED),
    Form("password", " login ", r" login \S{1,80} password ", Look.WORD),  # .netrc
    Form("password", " pass:", r" pass:(?!\s)"),
    Form("password", "securestring ", rf"(?i)securestring (?:-String )?(?={QUOTE})"),
    Form("password", "echo ", r"echo (?:-n )?(?=[^\n|]{1,200}\|[^\n|]{0,80}(?:sudo -S|-stdin))"),
    Form("password", "echo ", rf"echo (?:{QUOTE})?{_USER}:(?=[^\n|]{{1,200}}\| ?(?:sudo )?chpasswd)"),
    # Code
    Form("password", "identified ", rf"(?i)identified (?:with \w{{1,40}} )?by (?={QUOTE})"),
    Form("password", "password ", r"(?:PASSWORD|(?<=with )password) (?=\\{0,7}')"),
    Form(
        "password",
        "auth(,auth=(,auth = (,login(,credential(,credentials(",
        rf"[\w =]{{4,12}}\([^\n,()]{{1,80}}, ?(?={QUOTE})",
    ),
    Form("secret", "jwt.sign(,jwt.verify(,jwt.encode(,jwt.decode(", rf"jwt\.\w{{4,6}}\([^\n,]{{1,200}}, ?(?={QUOTE})"),
    Form("password", "password", rf"(?i)password[^\n()]{{0,20}}\)\.(?:fill|type|send_?keys)\((?={QUOTE})"),
    Form("password", "login: ,credentials: ,creds: ", r"\w{5,11}: [\w.@-]{1,60} ?/ ?", Look.MIXED),
    Form("secret", "recovery code,backup code", r"\w{6,8} codes?(?::| is) ", Look.MIXED),
    # People
    Form(
        "email",
        "@",
        rf"(?!git@)[.+-]*+(?:(?<=\\)[nt])?+(\w[\w.+-]{{0,63}}+@(?:[A-Za-z0-9][\w-]{{0,62}}+\.){{1,6}}"
        rf"(?!(?:{_FILE_ENDINGS})\b)[A-Za-z]{{2,24}}+)(?![\w(]|\.\w)",
        Look.NONE,
        _ALPHANUMERIC + "_.+-",
    ),
    Form(
        "user",
        "/home/,/users/,\\users\\,-home-,-users-",
        r"(?:/home/|/Users/|\\Users\\{1,8}|-(?:home|Users)-(?=\w{1,64}-))(\w(?:[\w.]{0,62}\w)?)",
        Look.NONE,
    ),
)
_LONGEST_BEFORE = 64


def form_at(form: Form, text: bytes, start: int) -> Span | None:
    if form.before:
        start = run_start(text, start, form.before.encode(), _LONGEST_BEFORE)
    if not (found := searcher(form.pattern).match(text, start)):
        return None
    if found.lastindex:
        is_enough = not form.least or look_of(found[found.lastindex][:JUDGED].decode(errors="ignore")) >= form.least
        return (*found.span(found.lastindex), form.kind) if is_enough else None
    value = value_at(text, found.end())
    return (*value.span(text), form.kind) if value and look_of(value.text) >= form.least else None
