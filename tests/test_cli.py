"""Terminal output, exit codes, settings, excerpts and exports."""

import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import writers
from conftest import FIXTURES, alarms, analyzed, cli, save
from stories import Turn, User, loop, say, sh
from test_loops import LOOPS

import loopscan

STORED = Path(__file__).parent / "stored"
LOOP, HEALTHY = FIXTURES / "exec-loop.jsonl", FIXTURES / "healthy.jsonl"


def test_the_story_opens_with_the_verdict_and_fits_80_columns():
    ran = cli("analyze", LOOP)
    assert ran.code == 1
    assert ran.words.startswith("exec ran the same command 121 times with the same result; the agent never answered.")
    assert "120 calls" in ran.words and "$0.60" in ran.words and "blocked step 22" in ran.words
    assert max(map(len, ran.out.splitlines())) <= 80 and list(Path().iterdir()) == []


def test_the_all_clear_says_what_was_and_was_not_checked():
    ran = cli("analyze", HEALTHY)
    assert ran.code == 0 and "No incidents" in ran.out and "busy-wait" in ran.words and "no full tool list" in ran.words


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ([FIXTURES / "unknown-tool.jsonl", "--fail-on", "critical"], 0),
        ([LOOP, "--fail-on", "never"], 0),
        ([LOOP, "--select", "budget,storm"], 0),
        ([LOOP, "nowhere"], 1),
        ([HEALTHY, "nowhere"], 2),
        ([".", "--lenient"], 2),
    ],
)
def test_exit_codes(arguments, code):
    assert cli("analyze", *arguments).code == code


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["analyze", LOOP, "--ignore", "repaet"], "Did you mean 'repeat'?"),
        (["analyze", LOOP, "--session", "other"], "matches --session other"),
        (["analyze", LOOP, "--html", "no/such/folder.html"], "No such file"),
        (["audit", LOOP, "--since", "yesterday"], "takes a date"),
        (["audit", LOOP, "--baseline", HEALTHY], "is no baseline"),
        (["export", LOOP, "-o", "a.xlsx"], ".parquet"),
        (["excerpt", HEALTHY, "-o", "a"], "no incident"),
        (["replay", LOOP, "--release", "new"], "such as 2026.3.2"),
        (["probe", "m"], "Name one endpoint"),
    ],
)
def test_mistakes_get_a_clear_message(arguments, message):
    ran = cli(*arguments)
    assert ran.code == 2 and message in ran.words


def test_a_log_is_never_written_over():
    log = save(data := writers.openclaw(loop()))
    for arguments in ("analyze", "--html"), ("excerpt", "-o"), ("export", "-o"):
        assert cli(arguments[0], log, arguments[1], log).code == 2
    assert log.read_bytes() == data


@pytest.mark.parametrize(
    ("name", "table"), [("loopscan.toml", "thresholds"), ("pyproject.toml", "tool.loopscan.thresholds")]
)
def test_settings_file(name, table):
    save(f"[{table}]\nrepeat = 200\n".encode("utf-8-sig"), name)
    assert cli("analyze", LOOP).code == 0
    save(f"[{table}]\nrepaet = 200\n", name)
    assert "unknown key 'repaet'. Did you mean 'repeat'?" in cli("analyze", LOOP).words


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_closed_pipe_is_quiet_and_keeps_the_exit_code(format):
    command = [sys.executable, "-m", "loopscan", "analyze", HEALTHY, "-f", format]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_colour_only_where_it_is_wanted():
    assert "\x1b[1;31m" in cli("analyze", LOOP, env={"FORCE_COLOR": "1", "TERM": "xterm"}).out
    assert "31m" not in cli("analyze", LOOP, env={"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": "1"}).out


def test_version_help_and_completion():
    assert cli("--version").out == f"loopscan {loopscan.__version__}\n"
    for command in "analyze", "audit", "export", "excerpt", "replay", "probe":
        assert cli(command, "--help").out.count(f"loopscan {command}") > 1
    completing = {"_LOOPSCAN_COMPLETE": "complete_bash", "COMP_WORDS": "loopscan an", "COMP_CWORD": "1"}
    assert cli(env=completing).out.split() == ["analyze"]


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("openai", ["probe", "m", "--base-url", "http://127.0.0.1:9"], "probe"),
        ("distributed", ["audit", LOOP, "--cluster", "127.0.0.1:9"], "cluster"),
        ("fsspec", ["audit", "s3://bucket"], "remote"),
    ],
)
def test_a_missing_extra_is_named(module, arguments, extra):
    save("raise ImportError", f"hidden/{module}.py")
    ran = cli(*arguments, env={"PYTHONPATH": "hidden"})
    assert ran.code == 2 and f"pip install '.[{extra}]'" in ran.words


@pytest.mark.parametrize("redact", ["secrets", "strict"])
@pytest.mark.parametrize("log", sorted(set(FIXTURES.iterdir()) - {HEALTHY}), ids=lambda path: path.name)
def test_an_excerpt_is_short_and_shows_the_same_incident(log, redact):
    report = loopscan.analyze(log, loopscan.Settings(redact=redact))
    excerpt = report.excerpt()
    assert [alarm[:2] for alarm in alarms(loopscan.analyze(save(excerpt)))] == [alarms(report)[0][:2]]
    assert excerpt.count(b"\n") < 30


@pytest.mark.parametrize("name", LOOPS)
def test_every_kind_of_loop_has_an_excerpt(name):
    steps, kind, _ = LOOPS[name]
    found = alarms(loopscan.analyze(save(analyzed([User(), *steps]).excerpt(), "excerpt")))
    assert kind in [each[1] for each in found]


@pytest.mark.parametrize("redact", ["secrets", "strict"])
@pytest.mark.parametrize(
    ("steps", "kind"),
    [
        ([sh("ls"), User("Another topic.", 3600), say()], "silent-exit"),
        ([Turn([], "", "stop", thinking="Look first. <function=read>")], "leaked-call"),
    ],
    ids=["shown by the next prompt", "shown by the reasoning"],
)
def test_an_excerpt_holds_what_shows_its_incident(steps, kind, redact):
    excerpt = analyzed([User(), *steps], loopscan.Settings(redact=redact)).excerpt()
    assert [alarm[1] for alarm in alarms(loopscan.analyze(excerpt))] == [kind]
    assert b"topic" not in excerpt


def test_a_stored_excerpt_of_version_1_opens():
    assert alarms(loopscan.analyze(STORED / "excerpt-1.jsonl")) == [("loop", "repeat", 5)]


def test_a_stored_report_of_schema_1_is_a_baseline():
    assert cli("audit", LOOP, "--baseline", STORED / "report-1.json").code == 0


def test_a_boolean_is_no_timestamp():
    [data] = writers.FORMATS["responses"](loop()).values()
    report = loopscan.analyze(save(re.sub(rb'"created_at": ?\d+', b'"created_at":true', data)))
    assert [session.start for session in report.sessions] == [None]


@pytest.mark.parametrize(
    ("name", "read"), [("a.parquet", pl.read_parquet), ("a.ndjson", pl.read_ndjson), ("a.csv", pl.read_csv)]
)
def test_export_writes_the_frame(name, read):
    assert cli("export", HEALTHY, "-o", name).code == 0
    table, events = read(name), loopscan.analyze(HEALTHY).events
    assert table.columns == events.columns
    assert table["kind"].to_list() == ["user", *["assistant", "tool_call", "tool_result"] * 2, "assistant"]
    assert table["input_tokens"].sum() == 12600 and table["input_tokens"].null_count() == 5
