"""What burned the money: spending, its split, filters, groups and the marks on partial sums."""

import re

import jsonschema
import orjson
import pytest
import writers
from archives import DAY, HEALTHY, RATE_LIMITED, archive, mixed
from conftest import FIXTURES, ROOT, cli, save, save_all
from stories import Compaction, User, edit, loop, say, sh

import loopscan
from loopscan import Price, Settings

WORK = [User(), *map(edit, range(40)), say()]
TWO_DAYS = [User(), sh("ls"), say(), User(gap=DAY), *loop()[1:]]


def test_a_session_counts_for_its_model_though_its_first_turn_names_none():
    def log(story, session):
        records = list(writers.openclaw_records(story, session))
        del records[2]["message"]["model"]
        return writers.jsonl(records)

    folder = save_all({f"{n}.jsonl": log(loop() if n < 4 else HEALTHY, str(n)) for n in range(10)})
    assert [(row["model"], row["rate"]) for row in loopscan.audit(folder).rollup["by_model"]] == [(writers.MODEL, 0.4)]


@pytest.mark.parametrize("command", ["audit", "analyze"])
def test_a_day_costs_what_its_turns_cost_and_the_filter_is_named(command):
    folder, day = archive("logs", TWO_DAYS), ["--since", "2026-03-02", "--until", "2026-03-02"]
    ran = cli(command, folder, *day)
    assert ran.code == 0 and "$0.010" in ran.words and "Filters --since 2026-03-02 --until 2026-03-02" in ran.words
    assert "2026-03-03" not in ran.words
    later = cli(command, folder, "--since", "2026-03-03", "-f", "json").json
    assert (later["sessions"][0]["cost_usd"], len(later["findings"])) == (0.035, 1)
    assert later["filters"] == {"since": "2026-03-03"}


def test_a_model_filter_leaves_out_the_other_models_of_a_session():
    log = writers.openclaw(TWO_DAYS, model="new").replace(b'"model":"new"', b'"model":"old"', 2)
    report = loopscan.analyze(save(log), model="old")
    assert (report.sessions[0].cost_usd, report.findings, report.frames.turns["model"].to_list()) == (
        0.01,
        [],
        ["old"] * 2,
    )


def test_a_window_in_the_middle_of_a_loop_is_not_called_clean():
    ran = cli("audit", FIXTURES / "exec-loop.jsonl", "--since", "2026-03-02T10:04:00")
    assert "began outside the filters" in ran.words and "Wasted 18 calls" in ran.words


def test_a_long_unpriced_loop_outranks_a_short_priced_one_and_the_total_is_marked_partial():
    archive("logs/priced", loop(4, "make"))
    archive("logs/unpriced", loop(100), model="unlisted", cost=0)
    rollup = loopscan.audit("logs").rollup
    assert [group["wasted_calls"] for group in rollup["groups"]] == [99, 3]
    assert (rollup["totals"]["wasted_usd"], rollup["totals"]["partial"]) == (0.015, True)
    assert [row["model"] for row in rollup["unpriced_models"]] == ["unlisted"]
    words = cli("audit", "logs").words
    assert "$0.015+" in words and "Models that need a price" in words
    priced = loopscan.audit("logs", Settings(prices={"unlisted": Price(1, 1)})).rollup
    assert (priced["totals"]["partial"], priced["totals"]["estimated"], priced["unpriced_models"]) == (False, True, [])


def test_a_group_s_totals_do_not_stand_beside_one_incident_s_words():
    lines = cli("audit", archive("logs", loop(6), loop(20))).out.splitlines()
    [row] = [line for line in lines if "2 incidents in 2 sessions" in line and "loop/repeat on exec" in line]
    assert " 24 " in row and "the worst: exec ran the same command 20 times" in lines[lines.index(row) + 1]


def test_a_provider_s_errors_do_not_rank_a_model():
    archive("logs/free", *[RATE_LIMITED] * 20, model="free")
    archive("logs/loopy", *[loop()] * 2, *[HEALTHY] * 18, model="loopy")
    rows = loopscan.audit("logs").rollup["by_model"]
    assert [(r["model"], r["rate"], r["loops"], r["provider_errors"]) for r in rows] == [
        ("loopy", 0.1, 2, 0),
        ("free", 0, 0, 20),
    ]


def test_the_costliest_session_is_named_though_it_is_clean():
    archive("logs/small", loop())
    log = writers.openclaw(WORK, session="big", model="m", cost=0).replace(b'"cacheWrite":0', b'"cacheWrite":90000')
    save(log, "logs/big.jsonl")
    save("[prices.m]\ninput = 3\noutput = 15\ncache_read = 0.3\ncache_write = 4", "loopscan.toml")
    row = cli("audit", "logs", "-f", "json").json["rollup"]["costliest_sessions"][0]
    fresh = sum(writers.tokens(n) - 1000 for n in range(1, 42))
    split = [row[f"{part}_usd"] for part in ("input", "cache_read", "cache_write", "output")]
    assert split == pytest.approx([fresh * 3e-6, 41 * 1000 * 0.3e-6, 41 * 90000 * 4e-6, 41 * 40 * 15e-6])
    assert (row["session"], row["incidents"], row["spent_usd"]) == ("big", 0, pytest.approx(sum(split)))
    assert "no incident · 96% cache writes" in cli("audit", "logs").words


def test_cache_writes_for_an_hour_cost_more():
    log = writers.jsonl(writers.claude_records(HEALTHY)).replace(writers.MODEL.encode(), b"claude-sonnet-4-5")
    hourly = log.replace(b'5m_input_tokens":500', b'5m_input_tokens":0').replace(
        b'1h_input_tokens":0', b'1h_input_tokens":500'
    )
    costs = [loopscan.analyze(each).tables.totals["cache_write_usd"] for each in (log, hourly)]
    assert costs == pytest.approx([1000 * 3.75e-6, 1000 * 6e-6])


def test_later_turns_carry_a_loop_until_the_context_shrinks():
    story = [*loop(6), *map(edit, range(3)), Compaction(), edit(3), say()]
    records = list(writers.openclaw_records(story))
    for record in records[-3], records[-1]:
        record["message"]["usage"]["input"] = 10
    [finding] = loopscan.analyze(writers.jsonl(records)).findings
    assert finding.wasted.carried_tokens == 5 * 100 * 3  # five wasted turns of 100 tokens, read by three turns
    assert "Left behind 1,500 tokens" in cli("analyze", save(writers.jsonl(records))).words


def test_tables_by_any_key():
    archive("logs/a", loop())
    save(writers.jsonl(writers.claude_records(HEALTHY, "c")), "logs/b/c.jsonl")
    words = cli("audit", "logs", "--by", "version,folder", "--by", "harness").words
    assert all(
        part in words for part in ("Claude Code 2.1.100", "Files are in logs/", "By harness", "Spending by folder")
    )
    assert " b 1 0.0% " in words
    assert "By model" not in words and "--by takes model" in cli("audit", "logs", "--by", "colour").words


@pytest.mark.parametrize("arguments", [["audit"], ["audit", "--all"], ["analyze", "--all"], ["compare", FIXTURES]])
def test_output_fits_80_columns(arguments):
    folder = archive("logs", loop(), HEALTHY, RATE_LIMITED, model="some-maker/a-model-with-a-long-name-20260101")
    assert max(map(len, cli(*arguments, folder).out.splitlines())) <= 80


@pytest.mark.parametrize("command", ["analyze", "audit"])
def test_every_output_counts_the_files_passed_over(command):
    folder = mixed("logs", 1, 2)
    save("hello", "logs/notes.txt")
    counted = {"analyze": "1 file with no agent log", "audit": "1 passed over"}[command]
    assert counted in cli(command, folder).words and counted in cli(command, folder, "-f", "markdown").words
    assert "logs/notes.txt" in cli(command, folder, "--all").words
    assert 'name="passed_over" value="1"' in cli(command, folder, "-f", "junit").out
    assert [each["source"] for each in cli(command, folder, "-f", "json").json["passed_over"]] == ["logs/notes.txt"]


def test_the_schema_describes_every_field_and_still_takes_an_old_report():
    schema = orjson.loads((ROOT / "docs" / "report.schema.json").read_bytes())
    jsonschema.validate(orjson.loads((ROOT / "tests/stored/report-1.json").read_bytes()), schema)
    folder = archive("logs", RATE_LIMITED, loop(), [*loop(), say()], model="unlisted", cost=0)
    save(f'[[dismiss]]\nid = "{loopscan.analyze(folder).findings[1].id}"\nreason = "Meant"', "loopscan.toml")
    report = cli("audit", folder, FIXTURES, "-f", "json", "--max-rate", "5%", "--since", "2020-01-01").json
    jsonschema.validate(report, schema)
    described = schema["$defs"]
    assert set(report) == set(schema["properties"]) and set(report["rollup"]) == set(described["rollup"]["properties"])
    assert set(report["findings"][0]) == set(described["finding"]["properties"])
    assert set(report["sessions"][0]) == set(described["session"]["properties"])
    assert set(report["rollup"]["totals"]) == {
        name for part in ("waste", "spending", "rates") for name in described[part]["properties"]
    }


def test_kept_tables_are_never_stale():
    folder = archive("logs", loop(), loop(4, "make"), HEALTHY)
    save(cli("audit", folder, "-f", "json").out, "known.json")
    group = loopscan.analyze(folder).findings[0].group

    def assert_as_without_the_cache(*options):
        expected = cli("audit", folder, *options, "--no-cache").words
        for _ in range(2):
            assert re.sub(r" \(\d+ unchanged\)", "", cli("audit", folder, *options).words) == expected

    for options in [], ["--baseline", "known.json"], ["--by", "day"], ["--since", "2026-03-02T10:00:40"]:
        assert_as_without_the_cache(*options)
    archive("logs", loop(9))
    assert_as_without_the_cache()
    save(f'[[dismiss]]\nid = "{group}"\nreason = "Meant"', "loopscan.toml")
    assert_as_without_the_cache()
    assert " polars" not in cli("audit", folder, env={"PYTHONPROFILEIMPORTTIME": "1"}).err
