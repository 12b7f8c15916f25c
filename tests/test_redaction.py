"""No secret reaches any output, and no log text is ever more than text."""

import os
import re
from pathlib import Path

import polars as pl
import pytest
import writers
from conftest import analyzed, cli, only, save, save_all
from pages import decoded
from stories import Call, Fail, User, loop, say, sh

import loopscan

S = "Zq7" + "xW4pLk9Rt2vB8nM3cD6fG1hJ"
CARRIERS = [
    f"sk-ant-api03-{S}",
    f"ghp_{S}",
    f"xoxb-1-{S}",
    f"AIza{S}",
    f"123456789:AA{S}abcdef",
    f"eyJhbGciOiJIUzI1NiJ9.{S}.sig",
    f"curl -H 'Authorization: Bearer {S}'",
    f'{{"Authorization": "Basic {S}"}}',
    f"X-Api-Key: {S}",
    f"Cookie: theme=dark; sid={S}",
    f"postgres://app:{S}@db/prod",
    f"https://x.example/v1?key={S}&a=1",
    f"curl -u admin:{S} x",
    f"deploy --password {S}",
    f"deploy --api-key={S}",
    f"mysql -u root -p{S} shop",
    f"sshpass -p '{S}' ssh box",
    f"export STRIPE_KEY={S}",
    f'DB_PASSWORD="two words {S}"',
    f'{{"client_secret":"{S}"}}',
    f'"{{\\"accessToken\\": \\"{S}\\"}}"',
    f"password: {S}",
    f"x-auth: {S}",
    f"set the password to 'two words {S}'",
    f"Server=db;Pwd={S};",
    f"openclaw config set gateway.auth.token {S}",
    f"echo '{S}' | sudo -S ls",
    f"<password>{S}</password>",
    f"API Key: {S}",
    f"**Token**: `{S}`",
    f'{{"name":"Authorization","value":"Basic {S}"}}',
    f"- name: API_TOKEN\n  value: {S}",
    f'os.environ["API_KEY"] = "{S}"',
    f'api_key: str = "{S}"',
    f'"openaiKey": "{S}"',
    f"CREATE USER a WITH PASSWORD '{S}'",
    f"unzip -P {S} a.zip",
    f"mongosh -u a -p {S}",
    f"auth=('me', '{S}')",
    f"密码\uff1a{S}",
    f"GOCSPX-{S}",
    f"M{'x' * 23}.Gabcde.{S}",
    f"{'İ' * 99} subscription-key = '{'long ' * 40}{S}'",
    f"github_pat_{S}",
    f"whsec_{S}",
    f"use BSA{S} to search",
    f"apify_api_{S}",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{S}\n-----END OPENSSH PRIVATE KEY-----",
    f"https://hooks.slack.com/services/T1/B2/{S}",
    f"{S}@example.com",
    f"/home/{S}/app",
    f"C:\\Users\\{S}\\app",
    f"sk-\x1b[0m{S}",
]


@pytest.mark.parametrize("carrier", CARRIERS)
def test_each_kind_of_secret_is_masked(carrier):
    report = analyzed([User(carrier), *[Call("tide", {"note": carrier}, f"a\n{carrier}")] * 3, Fail(carrier)])
    assert S not in str(report.to_dict()) + report.events.write_csv()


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
    [cache] = Path(os.environ["XDG_CACHE_HOME"]).rglob("*.audit")
    outputs.append(cache.read_bytes().decode(errors="replace"))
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
    assert prompts == [f"token=[secret-{own}] token=[secret-3] [key-1]" for own in (2, *range(4, 15))]


def test_ordinary_commands_stay_readable():
    command = "git clone git@github.com:a/b && pip install x==1.2 --max-tokens 50 && echo $API_TOKEN TOKEN=$OTHER"
    command += " && PWD=/srv cat auth/oauth2_provider_v2.py && grep token src/tokenizer_v2_config.json"
    assert only(analyzed(loop(command=command))).evidence.call.text == f"exec {command}"


def test_strict_keeps_only_structure_tool_names_and_numbers():
    log = save(writers.openclaw([User("quokka"), *[Call("tide", {"port": "quokka", "days": 3}, "quokka 14")] * 3]))
    ran = cli("analyze", log, "--redact", "strict", "--html", "a.html")
    assert "quokka" not in ran.words + decoded(Path("a.html").read_text())
    assert 'tide {"port":"w1","days":3}' in ran.words and "w1 14" in ran.words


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
