"""The report page, in Chromium and Firefox, at the width of a desk and of a phone."""

import shutil
import subprocess
from pathlib import Path

import pytest
import writers
from browsers import browser, only_on  # noqa: F401
from conftest import FIXTURES, save
from pages import HOSTILE, many_loops
from stories import Call, Fail, User, loop, read, say, sh

import loopscan

LOOP = FIXTURES / "exec-loop.jsonl"
CALLS = "#chart .scatterlayer .point"
TRACEBACK = "Traceback (most recent call last):\n" + "  File deep.py, in frame\n" * 400 + "KeyError: 'region'"


def page_of(log):
    return save(loopscan.analyze(log).to_html(), "report.html")


def page_for(story, **options):
    return page_of(save(writers.openclaw(story, **options)))


def test_verdict_cause_remedy_and_error_come_first(browser):
    page = browser.open(page_for([User(), *[sh("deploy now", TRACEBACK, 1)] * 5, say()]))
    assert "5 times" in page.text("h1") and page.texts(".causes li") and page.texts(".remedies li")
    assert "KeyError: 'region'" in page.text(".card .result")
    tops = page.run("['h1', '.causes', '.remedies', '.tiles', '#explorer'].map((s) => $(s).offsetTop)")
    assert tops == sorted(tops) and page.run("$('.card .result').offsetTop") < page.height
    assert page.texts("#transcript .selected dt") == ["Call", "Result"]
    result = page.text("#transcript .result")
    assert result.startswith("Traceback") and result.endswith("KeyError: 'region'") and "show more" in result
    page.click("#transcript .result button")
    page.wait("!$('#transcript .result button')")
    assert len(page.text("#transcript .result")) > len(result) and page.flaws() == []


def test_repeats_are_folded_and_what_varied_is_marked(browser):
    error = "Could not find the exact text in /a.py."
    tries = [Call("edit", {"path": "/a.py", "oldText": f"return {v}"}, error, error=True) for v in "abcdefghij"]
    page = browser.open(page_for([User(), read("/a"), *tries, say()]))
    assert page.text(".fold").startswith("Steps 2\N{EN DASH}11 · 10 calls")
    assert page.texts("del") == ["a", "b", "i"] and page.texts("ins") == ["b", "c", "j"]
    page.click(".unfold button")
    page.wait("$$('ins').every((e) => e.checkVisibility())")
    assert len(page.texts("ins")) == 9


def test_chart_and_transcript_follow_each_other(browser):
    story = [User(), *(read(f"/file{n}") for n in range(12)), *[sh("job list", "none")] * 6, say()]
    page = browser.open(page_for(story))
    ring = "$('#chart').layout.shapes[1].xanchor"
    assert "steps 13\N{EN DASH}18" in page.text(".verdict") and page.text("#selection").startswith("Step 13 of 18")
    page.click(CALLS, 3)  # the prompt is drawn first
    page.shows("#selection", "Step 3 of 18")
    assert "/file2" in page.text(".selected") and page.run(ring) == 3
    box, pane = page.run("['.selected', '#transcript'].map((s) => $(s).getBoundingClientRect())")
    assert pane["top"] <= box["top"] and box["bottom"] <= pane["bottom"]
    page.press("Right")
    page.shows("#selection", "Step 4 of")
    page.click("#next-step")
    page.shows(".selected", "Step 5 ")
    page.click(".entry > header", 13)
    page.wait(f"{ring} === 13")
    page.click("#skip")
    page.shows(".selected", "Done.")
    page.press("Home")
    page.shows(".selected", "Please look into it.")


def test_bands_have_labels_and_a_zoom_can_be_reset(browser):
    page = browser.open(page_of(LOOP))
    labels = page.texts("#chart .annotation-text")
    assert "repeat \N{MULTIPLICATION SIGN}121" in labels and "step" in page.text(".xtitle")
    assert [label for label in labels if "would" in label] == [label for label in labels if "(estimate)" in label] != []
    span = "$('#chart').layout.xaxis.range.reduce((from, to) => to - from)"
    whole = page.run(span)
    if page.pointer == "mouse":
        x, y = page.centre("#chart .nsewdrag")
        page.stroke([(x, y), (x + 40, y), (x + 80, y)])
    else:
        page.click("#zoom-in")
    page.wait(f"{span} !== {whole} && $('#zoom-out').ariaDisabled === 'false'")
    page.click("#zoom-out")
    page.wait(f"{span} === {whole}")
    page.click("#clock")
    page.shows("#chart", "10:02")
    assert page.flaws() == []


@only_on("phone")
def test_a_swipe_over_the_chart_scrolls_the_page(browser):
    page = browser.open(page_of(LOOP))
    x, y = page.centre("#chart .nsewdrag")
    before, zoom = page.run("[scrollY, $('#chart').layout.xaxis.range]")
    page.run("(window.touches = [], addEventListener('touchstart', (event) => touches.push(event), true))")
    page.stroke([(x + 5 * n, y + 25 * n) for n in range(6)])
    assert page.run("touches.map((event) => event.defaultPrevented)") == [False]
    assert page.run("$('#chart').layout.xaxis.range") == zoom
    if page.name == "chromium":  # Firefox does not scroll for a made-up finger on any page
        page.wait(f"scrollY < {before}")


def test_several_incidents_open_with_an_index_and_each_link_opens_its_own(browser):
    report = loopscan.analyze(save(writers.openclaw(many_loops(150))))
    path, findings = save(report.to_html(), "report.html"), report.findings
    page = browser.open(path, f"#{findings[140].id}")
    assert page.text("h1") == "150 incidents in this session" and "job140 status" in page.text(".card")
    assert len(page.texts(".card")) == 1 and "job140 status" in page.text(".selected")
    opened = page.run("""$$('#index a').filter((_, n) => n % 30 === 9).map((link) => {
        link.click();
        return [link.hash.slice(1), $('.chosen').id, $('.selected pre').textContent];
    })""")
    commands = {finding.id: finding.evidence.call.text for finding in findings}
    assert all(named == shown and commands[named] == f"exec {command}" for named, shown, command in opened)
    assert sorted(page.run("$$('#index a').map((link) => link.hash.slice(1))")) == sorted(commands)
    page.click("#next-card")
    page.shows("#position", "131 of 150")
    page.back()
    page.shows("#position", "130 of 150")
    assert page.flaws() == []
    page.run("location.hash = 'gone'")
    page.shows("#lost", "not on this page")


def test_one_button_copies_the_ticket(browser):
    page = browser.open(page_of(LOOP))
    if page.name == "chromium":
        page.allow_clipboard()
    page.click("#copy")
    page.shows("#copy", "Copied")
    copied = page.run("navigator.clipboard.readText()")
    assert "### Suggested fix" in copied and copied.strip() in loopscan.analyze(LOOP).to_markdown()


@pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs Poppler")
def test_paper_gets_the_whole_chart_in_the_light_palette(browser):
    page = browser.open(page_of(LOOP))
    Path("report.pdf").write_bytes(page.pdf())
    words = subprocess.check_output(["pdftotext", "report.pdf", "-"], text=True).split()
    assert "Timeline" in words and "120" in words[words.index("Timeline") : words.index("Transcript")]
    pixels = subprocess.check_output(["pdftoppm", "-r", "40", "report.pdf"])
    light_band, dark_band = bytes.fromhex("fcefe7") * 100, bytes.fromhex("33241e") * 3
    assert light_band in pixels and dark_band not in pixels


@only_on("desktop")
def test_the_keyboard_reaches_every_control(browser):
    page, reached = browser.open(page_of(LOOP)), []
    page.run("$('#copy').focus()")
    for _ in range(8):
        page.press("Tab")
        reached.append(page.run("document.activeElement.matches(':focus-visible') && document.activeElement.id"))
    assert reached == ["zoom-in", "zoom-out", "clock", "chart", "previous-step", "next-step", "skip", "transcript"]
    page.press("Shift", "Left")
    page.shows("#selection", "Step 1 of")


@only_on("chromium-phone", "firefox-desktop")
def test_every_fixture_draws(browser):
    for log in sorted(FIXTURES.iterdir()):
        page = browser.open(page_of(log))
        assert page.run(f"$$('{CALLS}').length") and page.texts(".selected") and page.flaws() == [], log.name


@only_on("desktop")
def test_a_log_with_no_clock_has_no_clock_button(browser):
    page = browser.open(page_of(save(writers.jsonl(writers.anthropic_pairs(loop())))))
    assert page.run(f"$$('{CALLS}').length") > 6 and page.texts("#clock") == []


@only_on("desktop")
def test_markup_from_a_log_stays_text(browser):
    run = [User(HOSTILE), *[Call(HOSTILE, {"a": HOSTILE}, HOSTILE)] * 4, Fail(HOSTILE)]
    log = save(writers.openclaw(many_loops(12) + run, session=HOSTILE, model="<b>bold</b>"), "logs/<i>.jsonl")
    report = loopscan.analyze(log)
    for path in report.write_dashboard("out"), page_of(log):
        page = browser.open(path)
        page.run("$$('#index a').forEach((link) => link.click())")
        assert page.run("[$$('img, main script, svg a, main i:not([aria-hidden])').length, window.ran]") == [0, None]
        assert "<b>bold</b>" in page.text("main")
    assert HOSTILE in page.texts("#transcript pre")
