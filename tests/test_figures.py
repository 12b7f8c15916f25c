"""Figures add up, whatever the archive."""

from contextlib import suppress

import polars as pl
import pytest
import writers
from archives import STORIES, archives, saved
from hypothesis import given, settings
from hypothesis import strategies as st
from stories import Call, User, read, say
from writers.common import START

import loopscan
from loopscan.model.payloads import iso

WASTE = "incidents", "loops", "budget_stops", "provider_errors", "wasted_calls", "wasted_tokens", "wasted_usd"
SPENDING = "runs", "turns", "calls", "input_tokens", "output_tokens", "cache_read_tokens", "spent_usd", "output_usd"
ADDITIVE = *WASTE, *SPENDING, "incident_runs", "loop_runs", "carried_tokens", "near_misses"
some = settings(max_examples=25)


def sums(rows, names):
    return pytest.approx({name: sum(row[name] or 0 for row in rows) for name in names}, abs=1e-4)


def totals(rows, names):
    return sums(rows, names).expected


def in_format(format, story):
    """Not every format can tell of a failure, a compaction or a second prompt, so those are left out."""
    steps = [step for step in story if isinstance(step, Call)]
    return loopscan.analyze(saved(writers.FORMATS[format]([User(), read("/task"), *steps, say()])))


def parts(folder, *filters):
    found = []
    for each in filters:
        with suppress(loopscan.LoopscanError):  # nothing in that part
            found.append(loopscan.analyze(folder, **each).tables.totals)
    return found


@some
@given(archives())
def test_waste_never_exceeds_spending(files):
    report = loopscan.analyze(saved(files))
    rollup = report.rollup
    for row in rollup["totals"], *rollup["by_model"], *rollup["by_day"], *rollup["costliest_sessions"]:
        assert (row["wasted_tokens"] or 0) <= (row["input_tokens"] or 0) + (row["output_tokens"] or 0)
        assert (row["wasted_usd"] or 0) <= (row["spent_usd"] or 0) + 1e-6
        assert row["wasted_calls"] <= row["calls"] and row["loop_runs"] <= row["incident_runs"] <= row["runs"]
        assert (row["carried_tokens"] or 0) <= (rollup["totals"]["input_tokens"] or 0)


@some
@given(st.sampled_from(sorted(writers.FORMATS)), STORIES)
def test_waste_never_exceeds_spending_in_any_format(format, story):
    for result in in_format(format, story).results.by_session:
        for name in "input_tokens", "output_tokens", "cost_usd", "calls":
            wasted = sum(getattr(finding.wasted, name) or 0 for finding in result.findings)
            assert wasted <= (getattr(result.summary, name) or 0) + 1e-5


@some
@given(archives())
def test_the_rows_of_every_table_add_up_to_the_totals(files):
    report = loopscan.analyze(saved(files))
    rollup, frames = report.rollup, report.frames
    whole = [rollup["totals"]]
    for table in "by_model", "by_agent", "by_harness", "by_version", "by_folder", "by_day", "costliest_sessions":
        assert totals(whole, ADDITIVE) == sums(rollup[table], ADDITIVE), table
    for table in "groups", "by_tool", "by_kind":
        assert totals(whole, WASTE) == sums(rollup[table], WASTE), table
    # The sessions' own sums and the frame of turns are made without the ledger.
    own = "turns", "calls", "runs", "input_tokens", "output_tokens"
    assert totals(whole, own) == sums(report.to_dict()["sessions"], own)
    assert (len(frames.turns), len(frames.calls)) == (whole[0]["turns"], whole[0]["calls"])
    assert frames.turns["usd"].sum() == pytest.approx(whole[0]["spent_usd"] or 0, abs=1e-5)


@some
@given(archives(), st.sampled_from([33, 36, 40, 3640, 14 * 3600, 38 * 3600, 100_000]))
def test_adjoining_windows_add_up(files, seconds):
    folder, cut = saved(files), START + seconds
    halves = parts(folder, {"until": iso(cut - 1)}, {"since": iso(cut)})
    assert totals(halves, ADDITIVE) == sums(parts(folder, {"since": "2026-01-01"}), ADDITIVE)
    assert totals(halves, ADDITIVE) == sums(parts(folder, {}), ADDITIVE)


@some
@given(archives())
def test_a_filter_gives_that_row_of_the_table(files):
    folder = saved(files)
    rollup = loopscan.analyze(folder).rollup
    for row in rollup["by_day"]:
        assert totals(parts(folder, {"since": row["day"], "until": row["day"]}), ADDITIVE) == sums([row], ADDITIVE)
    for row in rollup["by_model"]:
        if row["model"] != "(unknown)":
            assert totals(parts(folder, {"model": row["model"]}), ADDITIVE) == sums([row], ADDITIVE)


def found(report):
    return [
        (f.session, f.kind, f.severity, f.count, f.first_call, f.last_call, f.outcome, f.wasted.input_tokens)
        for f in report.findings
    ]


@given(st.sampled_from(sorted(writers.FORMATS)), STORIES)
def test_a_log_and_its_frame_give_the_same_findings(format, story):
    report = in_format(format, story)
    assert found(loopscan.analyze(report.events)) == found(report)


@some
@given(archives(), st.sampled_from(["parquet", "ndjson", "csv"]))
def test_an_archive_and_its_export_give_the_same_findings_and_totals(files, ending):
    report = loopscan.analyze(saved(files))
    report.export(f"events.{ending}")
    again = loopscan.analyze(f"events.{ending}")
    assert again.complete and found(again) == found(report)
    assert totals([again.tables.totals], ADDITIVE) == sums([report.tables.totals], ADDITIVE)
    shuffled = loopscan.analyze(report.events.sort(pl.col("step").hash()))
    assert sorted(found(shuffled), key=str) == sorted(found(report), key=str)


def test_a_complaint_about_a_reply_starts_no_run_in_api_traffic():
    call = {"role": "assistant", "tool_calls": [{"id": "a", "function": {"name": "bash", "arguments": "{}"}}]}
    refused = {"role": "assistant", "content": "Hm."}, {"role": "user", "content": "Tool call error: none was found."}
    messages = [{"role": "user", "content": "Build it."}, *refused, call, {"role": "tool", "content": "Built."}]
    assert loopscan.analyze(messages).sessions[0].runs == 1


def test_a_harness_that_sends_the_agent_back_starts_no_run():
    def reply(text, answer):
        return [{"role": "assistant", "content": text}, {"role": "user", "content": answer}]

    refused = reply("Let me think.", "Please always provide EXACTLY ONE action in triple backticks, found 0 actions.")
    stuck = reply("```bash\nmake\n```", "<returncode>2</returncode>\n<output>\nNo rule to make target\n</output>")
    messages = [{"role": "user", "content": "Build it."}, *refused, *stuck * 3, *refused, *stuck * 3]
    report = loopscan.analyze({"trajectory_format": "mini-swe-agent-1", "messages": messages})
    for scan in report, loopscan.analyze(report.events):
        assert (scan.tables.totals["runs"], scan.tables.totals["loop_rate"], scan.sessions[0].runs) == (1, 1.0, 1)
        assert {*scan.events["run"], *scan.frames.calls["run"], *(each.run for each in scan.findings)} == {1}
