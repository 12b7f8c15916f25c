"""No secret reaches any output, and no log text is ever more than text."""

import json
import os
import re
from pathlib import Path

import polars as pl
import pytest
import secret_forms as forms
import writers
from conftest import analyzed, cli, only, save, save_all
from pages import decoded
from stories import Call, Fail, User, loop, say, sh

import loopscan

S = "Zq7" + "xW4pLk9Rt2vB8nM3cD6fG1hJ"
WRITTEN = [
    *((form, secret) for form in forms.ANY_PASSWORD for secret in (forms.WORD, forms.PASSWORD, forms.HEX)),
    *((form, secret) for form in forms.PASSWORDS for secret in (forms.PASSWORD, forms.KEY)),
    *((form, secret) for form in forms.KEYS for secret in (forms.KEY, forms.HEX)),
    *((form, forms.KEY) for form in forms.PREFIXED),
    ("İ" * 99 + f" subscription-key = '{'quokka ' * 40}§'", forms.WORD),
    ("sk-\x1b[0m§", forms.KEY),
]


def exported(texts, settings=None):
    """Each text as it leaves us."""
    report = analyzed([step for text in texts for step in (User(text), say("ok"))], settings)
    return report.events.filter(kind="user")["text"].to_list()


@pytest.mark.parametrize("wrap", [str, "log: {}\nmore".format, lambda text: json.dumps([text])])
def test_each_way_to_write_a_secret_is_masked(wrap):
    shown = exported(wrap(form.replace("§", secret)) for form, secret in WRITTEN)
    pairs = zip(shown, WRITTEN, strict=True)
    assert [text for text, (_, secret) in pairs if secret[:6] in text or secret[-6:] in text] == []


def test_evidence_that_looks_like_a_secret_stays():
    assert exported(forms.INNOCENT) == forms.INNOCENT


@pytest.mark.parametrize("structure", forms.STRUCTURES, ids=str)
def test_a_secret_in_a_structure_is_masked_as_arguments_and_as_a_result(structure):
    text = json.dumps(structure).replace("\\u00a7", forms.PASSWORD)
    report = analyzed([User(), *[Call("tide", json.loads(text), text)] * 6])
    outputs = str(report.to_dict()), report.to_markdown(), report.excerpt().decode(), report.events.write_csv()
    assert [forms.PASSWORD in output for output in outputs] == [False] * 4


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("my password is hunter2", "my password is [password-1]"),
        ("log in with password S3cret! and go", "log in with password [password-1] and go"),
        ("the passphrase for bob was `open sesame`", "the passphrase for bob was `[password-1]`"),
        ("Password is required (8 characters)", None),
        ("the password was wrong! See the password reset-link", None),
    ],
)
def test_a_password_in_a_sentence_is_masked(said, shown):
    assert only(analyzed(loop(result=said))).evidence.result.text == (shown or said)


@pytest.mark.parametrize("offset", range(200, 260, 9))
def test_a_secret_is_masked_before_the_quote_is_cut(offset):
    finding = only(analyzed(loop(result="x" * offset + f" redis://app:{S}@db " + "y " * 900)))
    assert S[:4] not in finding.evidence.result.text


def test_no_output_and_no_cache_holds_the_secret():
    command = f"deploy --token {S}"
    calls = [Call("exec", {"command": command, "password": S}, f"token={S}", id=f"sk-{S}")] * 5
    story = [User(f"password={S}"), *calls, Call(f"sk-{S}", {}, unknown=True), say(f"Bearer {S}")]
    log = save(writers.openclaw(story, session=f"sk-{S}", model=f"sk-{S}"), "logs/a")
    os.utime(log, (0, 0))
    outputs = [cli("analyze", log, "-f", format).words for format in ("text", "json", "markdown", "sarif", "junit")]
    outputs += [cli("audit", "logs", "--out", "out").words, cli("replay", log, "-f", "json").words]
    outputs += [cli("probe", "m", "--base-url", "http://127.0.0.1:9", "--from", log, "--dry-run").words]
    cli("analyze", log, "--html", "a.html")
    cli("excerpt", log, "-o", "excerpt")
    cli("export", log, "-o", "a.parquet")
    outputs += [decoded(page.read_text()) for page in Path().rglob("*.html")]
    outputs += [Path("excerpt").read_text(), pl.read_parquet("a.parquet").write_csv()]
    caches = Path(os.environ["XDG_CACHE_HOME"]).rglob("*.audit")
    outputs.append(b"".join(map(Path.read_bytes, caches)).decode(errors="replace"))
    assert len(outputs) == 14 and "deploy --token [" in outputs[-1]
    assert [number for number, output in enumerate(outputs) if S in output] == []
    assert S in cli("analyze", log, "--redact", "none").words


def test_equal_secrets_get_equal_placeholders_across_files():
    logs = {"a": f"token=other{S} token={S}", "b": f"token={S}"}
    report = loopscan.analyze(save_all({n: writers.openclaw(loop(result=text), session=n) for n, text in logs.items()}))
    first, second = (re.findall(r"\[secret-\d\]", finding.evidence.result.text) for finding in report.findings)
    assert first[1] == second[0] != first[0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_equal_secrets_get_equal_placeholders_in_all_parts_of_an_export(jobs):
    def log(n):
        story = [User(f"token=own{n}{S} token={S} fc-{'0a' * 16}"), sh("cat big", "filler " * 40_000)]
        return writers.openclaw(story, session=str(n))

    loopscan.analyze(save_all({f"{n:02}": log(n) for n in range(12)}), jobs=jobs).export("a.parquet")
    prompts = pl.read_parquet("a.parquet").filter(kind="user")["text"].to_list()
    assert prompts == [f"token=[secret-{own}] token=[secret-2] [key-3]" for own in (1, *range(4, 15))]


def test_a_secret_keeps_its_placeholder_throughout_a_page():
    results = {name: f"{name}: token=own{name}{S} shared: token={S}" for name in ("first", "second")}
    logs = save_all({name: writers.openclaw(loop(result=text), session=name) for name, text in results.items()})
    cli("analyze", logs, "--html", "a.html")
    quoted = set(re.findall(r"(first|second|shared): token=(\[secret-\d\])", decoded(Path("a.html").read_text())))
    assert len(quoted) == len({name for name, _ in quoted}) == len({placeholder for _, placeholder in quoted}) == 3


def test_ordinary_commands_stay_readable():
    command = "git clone git@github.com:a/b && pip install x==1.2 --max-tokens 50 && echo $API_TOKEN TOKEN=$OTHER"
    command += " && PWD=/srv cat auth/oauth2_provider_v2.py && grep token src/tokenizer_v2_config.json"
    assert only(analyzed(loop(command=command))).evidence.call.text == f"exec {command}"


def test_strict_keeps_only_structure_tool_names_and_numbers():
    log = save(writers.openclaw([User("quokka"), *[Call("tide", {"port": "quokka", "days": 3}, "quokka 14")] * 3]))
    ran = cli("analyze", log, "--redact", "strict", "--html", "a.html")
    assert "quokka" not in ran.words + decoded(Path("a.html").read_text())
    assert 'tide {"port":"w1","days":3}' in ran.words and "w1 14" in ran.words


def test_strict_keeps_the_words_of_errors_and_shells():
    error = "cat: /srv/quokka.txt: No such file or directory (FileNotFoundError, exit code 1)"
    [shown] = exported([error], loopscan.Settings(redact="strict"))
    assert shown == "cat: /w1/w2.txt: No such file or directory (FileNotFoundError, exit code 1)"


def test_control_sequences_and_markup_are_inert_in_the_terminal():
    hostile = "\x1b]0;title\x07\x1b[2J\x9b31m\u202e[bold red]loud[/] :smile:"
    log = save(writers.openclaw([User(), *[Call(f"t{hostile}", {"a": hostile}, hostile)] * 3], model=hostile))
    for command in "analyze", "audit", "replay":
        assert not set("\x1b\x07\x9b\u202e") & set(cli(command, log).out)
    assert "[bold red]loud[/] :smile:" in cli("analyze", log).words


def test_markdown_cannot_be_broken_out_of():
    from markdown_it import MarkdownIt

    hostile = "```\n````\n@everyone <img src=x> [a](http://x) #12 " + "`" * 300
    story = [User(), *[Call("@team`<b>", {"a": hostile * 9}, hostile * 9)] * 4, Fail()]
    text = analyzed(story, model="@bot `x`").to_markdown()
    prose = re.sub(r"<code.*?</code>", "", MarkdownIt().render(text), flags=re.S)
    assert not re.search(r"@|<img|<a |<b>|#12", prose)
    assert len(text) < 4000 and all(
        word in prose for word in ("Environment", "Expected", "Actual", "Evidence", "Impact")
    )


def test_csv_cells_are_no_formulas():
    analyzed([User("=1+1"), sh("ls", "@SUM(A1)"), say("-2")]).export("a.csv")
    assert pl.read_csv("a.csv")["text"].drop_nulls().to_list() == ["'=1+1", "'@SUM(A1)", "'-2"]


def test_a_secret_that_was_labelled_once_is_masked_where_it_stands_bare():
    story = [User("Log in. The password is Tulip-47x!q"), *[sh("./enter ops Tulip-47x!q", "Tulip-47x!q: no", 1)] * 5]
    report = analyzed(story)
    outputs = report.to_dict(), report.excerpt(), report.events.rows(), decoded(report.to_html())
    assert not any("Tulip" in str(output) for output in outputs)
    assert only(report).evidence.call.text == "exec ./enter ops [password-1]"


def test_a_word_that_was_once_a_password_keeps_its_usual_meaning():
    assert exported(["POSTGRES_PASSWORD=postgres", "psql: role postgres exists"])[1] == "psql: role postgres exists"
