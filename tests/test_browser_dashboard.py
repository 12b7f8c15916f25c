"""The dashboard and the comparison, in Chromium and Firefox, at the width of a desk and of a phone."""

import re

import pytest
import writers
from browsers import browser, only_on  # noqa: F401
from conftest import save, save_all
from pages import many_loops, on_day
from stories import Call, Fail, User, loop, read, say, send, sh

import loopscan
from loopscan.analytics.statistics import independent_part, p_value
from loopscan.report import phrases

LOOPER = "some-provider/a-model-with-a-very-long-name-2026-03-01-preview-instruct:free"
HEALTHY = [User(), read("/a"), say()]
ROWS = "#incidents tbody tr"


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    """Ten days. From the seventh, one model loops in every session. The model used most never does."""
    folder, logs = tmp_path_factory.mktemp("audit"), {}
    for day in range(10):
        for n in range(4):
            story = loop(4 + 2 * day) if day >= 6 else HEALTHY
            logs[f"eval-{day}/{n}.jsonl"] = on_day(day, story, session=f"l{day}{n}", model=LOOPER)
        logs[f"chat/{day}.jsonl"] = on_day(day, HEALTHY * 8, session=f"c{day}", model="steady", cost=0.1 + day)
    fetch = Call("message_history", {"channel": "ops"}, "no message found")
    logs["sends.jsonl"] = on_day(1, [User(), *(send(n=n) for n in range(3)), say()], session="m", model="small")
    logs["history.jsonl"] = on_day(2, [User(), *[fetch] * 5, say()], session="h", model="small")
    logs["full.jsonl"] = on_day(3, [User(), sh("cat big"), Fail()], session="f", model="")
    logs["other.jsonl"] = writers.jsonl(writers.claude_records(loop(5, "git status", "clean")))
    report = loopscan.analyze(save_all(logs, folder / "logs"))
    return report, report.write_dashboard(folder / "out")


def dashboard_of(logs):
    return loopscan.analyze(save_all(logs)).write_dashboard("out")


def subtotals(page):
    return dict(page.run("$$('#subtotals .tile').map((e) => [e.firstChild.textContent, e.lastChild.firstChild.data])"))


def test_it_says_what_was_scanned_and_answers_the_three_questions(browser, audited):
    report, index = audited
    page, totals = browser.open(index), report.rollup["totals"]
    scope = page.text("#scope")
    assert "54 sessions in logs/" in scope and "2026-03-02 to 2026-03-11" in scope and "Filters none" in scope
    assert re.search(r"Audited \d{4}-\d\d-\d\d \d\d:\d\d UTC", scope)
    assert page.text("#money .answer").startswith(f"{phrases.spent(totals)} was spent, and {phrases.wasted(totals)}")
    assert "chat/9.jsonl" in page.texts("#money .name")
    assert page.text("#models .answer").startswith(f"{LOOPER}: 16 of 40 runs (40.0%)")
    assert "is beyond chance" in page.text("#models .answer")
    assert "steady 0 of 80 runs" in page.texts("#models h3 + ul .bar")
    assert page.text("#trend .answer").startswith("Worse since 2026-03-08")
    assert page.flaws() == []


@only_on("desktop")
def test_the_subtotals_under_each_filter_are_the_audits_own(browser, audited):
    report, index = audited
    page = browser.open(index)
    for key in "model", "day", "harness", "kind", "tool":
        for row in report.rollup[f"by_{key}"]:
            page.choose(f"#filter-{key}", row[key])
            wanted = {"Incidents": str(row["incidents"]), "Calls wasted": str(row["wasted_calls"])}
            if "runs" in row:
                wanted |= {"Spent": phrases.spent(row), "Runs hit": f"{row['rate']:.1%}" if row["rate"] else "0%"}
            if row["wasted_usd"]:
                wanted |= {"Cost of the waste": phrases.wasted(row), "Tokens wasted": phrases.wasted_tokens(row)}
            shown = {name: {"unknown": "-", "100%": "100.0%"}.get(text, text) for name, text in subtotals(page).items()}
            assert wanted.items() <= shown.items(), row
        page.choose(f"#filter-{key}", "")


@only_on("chromium-desktop")
def test_the_page_tests_a_difference_as_compare_does(browser, audited):
    page = browser.open(audited[1])
    samples = [[(1, 1)] * 9 + [(0, 1)] * 3, [(0, 5), (4, 4), (1, 9), (0, 30)], [(0, 200)] * 3, [(7, 7)]]
    for one, other in zip(samples, samples[1:] + samples[:1], strict=True):
        clusters = [[{"hits": hits, "runs": runs} for hits, runs in side] for side in (one, other)]
        expected = p_value(independent_part(one), independent_part(other))
        assert page.run(f"pValue(...{clusters})") == pytest.approx(expected)


def test_a_filter_is_exact_and_drives_everything(browser, audited):
    page = browser.open(audited[1])
    page.choose("#filter-tool", "message")
    assert len(page.texts(ROWS)) == 1 and subtotals(page)["Incidents"] == "1"
    page.shows("#trend .answer", "Seen only on 2026-03-03")
    assert page.text("#models .answer").startswith("small: 1 of 2 runs")
    page.click("#clear")
    page.wait("location.hash === ''")
    page.choose("#filter-severity", "critical")
    assert subtotals(page)["Incidents"] == "16"
    page.back()
    page.wait("$('#filter-severity').value === ''")
    page.click("#rate-small")
    page.shows("#narrowed", "model “small”")
    assert subtotals(page)["Incidents"] == "2"
    page.click("#trend .barlayer .trace:first-child path", 1)
    page.shows("#narrowed", "day “2026-03-04”")
    assert "history.jsonl" in page.text(ROWS) and len(page.texts(ROWS)) == 1
    assert page.texts("#trend .xtick text") == ["2026-03-04"] and page.flaws() == []


@only_on("desktop")
def test_the_keyboard_filters_and_keeps_its_place(browser, audited):
    page = browser.open(audited[1])
    page.run("$('#rate-steady').focus()")
    for narrowed in "Showing only model “steady”.", "":
        page.press("Enter")
        assert page.text("#narrowed") == narrowed and page.run("document.activeElement.id") == "rate-steady"


def test_a_group_opens_and_filter_order_and_place_survive_a_visit(browser, audited):
    page = browser.open(audited[1], "#harness=OpenClaw")
    page.click("[data-sort=calls] button")
    page.wait("location.hash.includes('sort=-calls')")
    assert page.texts(".opener") == ["16 alike, in 16 sessions"] and len(page.texts(ROWS)) == 4
    page.click(".opener")
    page.wait("$$('tr.member').length === 16")
    rows = page.texts(ROWS)
    assert "eval-9/" in rows[1] and "eval-6/" in rows[16] and page.flaws() == []
    for leave in page.back, lambda: page.click("#back"):
        page.click("tr.member a", 15)
        assert "16 times" in page.ready("sessions/").text("h1")
        leave()
        page.ready("index.html").wait("$$('tr.member a')[15].getBoundingClientRect().bottom < innerHeight")
        assert page.texts(ROWS) == rows and page.run("$('#filter-harness').value") == "OpenClaw"


def test_an_incomplete_scan_is_not_green_and_axes_make_sense_with_no_incident(browser):
    log = writers.openclaw(HEALTHY)
    torn, damaged = log + b'{"type": "mess', writers.openclaw(HEALTHY * 2, session="b").replace(b'"read"', b'"re', 1)
    page = browser.open(dashboard_of({"a-torn.jsonl": torn, "b-damaged.jsonl": damaged}))
    assert page.text(".notice").startswith("This scan is incomplete") and "b-damaged" in page.texts(".notice li")[0]
    assert page.text("h1") == "No incidents in the part that could be read." and page.texts(".clear") == []
    assert page.texts("#trend .xtick text") == ["2026-03-02"] and page.texts("#trend .ytick text") == ["0", "1"]
    assert page.text("#models .answer") == "No run had a loop." and page.flaws() == []


@only_on("chromium-desktop", "firefox-phone")
def test_a_long_table_holds_one_page_of_rows(browser):
    page = browser.open(dashboard_of({"a.jsonl": writers.openclaw(many_loops(60))}), "#page=3")
    assert len(page.texts(ROWS)) == 10 and subtotals(page)["Incidents"] == "60"
    address = page.run("$('tbody a').href")
    page.click("tbody a")
    assert page.ready("sessions/").run("$('.chosen').id") == address.rpartition("#")[2]


def test_a_comparison_has_a_page(browser):
    sides = []
    for name, looping in ("old", 1), ("new", 12):
        stories = [loop()] * looping + [HEALTHY] * (20 - looping)
        logs = {f"{n}.jsonl": writers.openclaw(story, session=f"{name}{n}") for n, story in enumerate(stories)}
        sides.append(loopscan.analyze(save_all(logs, name)))
    page = browser.open(save(loopscan.compare(*sides).to_html(), "comparison.html"))
    assert page.text("h1").startswith("Worse: runs with an incident rose from 5.0% to 60.0%")
    before, after = page.run("$$('#rates circle').slice(0, 2).map((dot) => dot.getBoundingClientRect().x)")
    assert before < after and "12 times" in page.text(".groups") and page.flaws() == []


@only_on("chromium-desktop")
def test_a_session_is_named_by_the_model_that_it_spent_most_on(browser):
    log = on_day(0, [User(), say(), *loop()], model="zeta", cost=1.0).replace(b'"model":"zeta"', b'"model":"alpha"', 1)
    page = browser.open(dashboard_of({"a.jsonl": log}))
    [bar] = [text for text in page.texts("#money .bar") if "a.jsonl" in text]
    assert "zeta" in bar and "alpha" in page.text("#money")
