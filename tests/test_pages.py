"""What the pages hold, without a browser."""

import hashlib
import re
from pathlib import Path

import writers
from conftest import FIXTURES, analyzed, cli, save, save_all
from pages import data_of, decoded, many_loops
from stories import User, loop, read, say, sh

import loopscan

HEALTHY = writers.openclaw([User(), read("/a"), say()])


def test_the_verdict_and_evidence_need_no_script():
    log = FIXTURES / "exec-loop.jsonl"
    markup = loopscan.analyze(log).to_html().partition("<script")[0]
    wanted = "121 times", "What to do", "1 metrics", hashlib.sha256(log.read_bytes()).hexdigest()
    assert all(part in markup for part in wanted)


def test_a_huge_session_gives_a_small_page_that_keeps_the_start_of_each_loop():
    noise = [hashlib.sha512(str(n).encode()).hexdigest() for n in range(8000)]
    steps = [[read(text, text * 3)] if n % 200 else [say(), User(), *[sh(text)] * 50] for n, text in enumerate(noise)]
    report = analyzed([User(), *(step for group in steps for step in group)])
    page = report.to_html()
    [transcript] = data_of(page)["transcripts"]
    assert len(page.encode()) <= 2_500_000 and transcript["thinned"] and len(report.results.incidents) == 40
    steps_at = {point["index"]: point["step"] for point in transcript["points"]}
    quoted = {steps_at[variant["index"]] for row in transcript["rows"] for variant in row["variants"]}
    assert {finding.first_call for finding in report.results.incidents} <= quoted
    assert sum(row["size"] for row in transcript["rows"]) == max(steps_at) + 1


def test_a_ticket_says_what_does_not_fit_and_a_dashboard_leaves_nothing_out():
    report = analyzed(many_loops(520))
    page = report.to_html()
    left_out = 520 - len(data_of(page)["cards"])
    assert len(page.encode()) <= 2_500_000 and "520 incidents" in page and f"{left_out} smaller findings" in page
    [page] = report.write_dashboard("out").with_name("sessions").iterdir()
    assert {card["id"] for card in data_of(page.read_text())["cards"]} == {finding.id for finding in report.findings}


def test_one_number_means_one_secret_on_a_page_of_many_sessions():
    keys = ["sk-proj-" + hashlib.sha256(bytes([n])).hexdigest() for n in range(7)]
    logs = {f"{n}.jsonl": writers.openclaw(loop(6, f"job{n} {key}"), session=str(n)) for n, key in enumerate(keys)}
    page = decoded(loopscan.analyze(save_all(logs)).to_html())
    pairs = set(re.findall(r"job(\d) \[key-(\d+)\]", page))
    assert len(pairs) == len(dict(pairs)) == len({number for _, number in pairs}) == 5
    assert all(f"job{n} [key" in page and key not in page for n, key in enumerate(keys))


def test_findings_with_one_id_have_links_of_their_own():
    def messages(tool):
        yield {"role": "user", "content": "Solve task 1."}
        for id in "abcdef":
            call = {"id": id, "type": "function", "function": {"name": tool, "arguments": "{}"}}
            yield {"role": "assistant", "tool_calls": [call]}
            yield {"role": "tool", "tool_call_id": id, "content": "nothing new"}

    run = {"trajectory_format": "mini-swe-agent-1.1", "instance_id": "task-1", "info": {}}
    logs = {f"{tool}.json": run | {"messages": list(messages(tool))} for tool in ("lookup", "fetch")}
    report = loopscan.analyze(save_all(logs))
    assert len(report.findings) == 2 and len({finding.id for finding in report.findings}) == 1
    assert len({card["id"] for card in data_of(report.to_html())["cards"]}) == 2


def test_logs_have_names_that_tell_them_apart():
    uuid = "0b9e1c52-7d0f-4c1e-9a55-3f2d8c7e6b10"
    names = "gpt/runs/72.jsonl", "kimi/runs/72.jsonl", f"main/runs/{uuid}.jsonl"
    report = loopscan.analyze(save_all({name: writers.openclaw(loop(), session=name) for name in names}))
    shown = data_of(report.write_dashboard("out").read_text())["sessions"]["log"]
    assert sorted(shown) == ["gpt/runs/72.jsonl", "kimi/runs/72.jsonl", "main/runs/0b9e1c52.jsonl"]


def test_a_failed_audit_leaves_no_all_clear_behind():
    logs, index = save_all({"a.jsonl": HEALTHY}), Path("out/index.html")
    for failing in ["missing"], [logs, "--config", "missing.toml"]:
        assert cli("audit", logs, "--out", "out", "--since", "2026-01-01").code == 0
        assert "No incidents." in index.read_text() and "--since 2026-01-01" in index.read_text()
        assert cli("audit", *failing, "--out", "out").code == 2
        assert "No incidents" not in index.read_text() and "withdrawn" in index.read_text()


def test_compare_writes_its_page_but_never_over_a_log():
    log = save(HEALTHY, "old/a.jsonl")
    save(writers.openclaw(loop()), "new/a.jsonl")
    assert cli("compare", "old", "new", "--html", "c.html").code == 0 and "New incidents" in Path("c.html").read_text()
    assert cli("compare", "old", "new", "--html", log).code == 2 and log.read_bytes() == HEALTHY
