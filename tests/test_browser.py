"""The pages, in headless Chromium."""

import hashlib
import shutil
from pathlib import Path

import pytest
import writers
from conftest import FIXTURES, analyzed, cli, save, save_all
from pages import decoded
from playwright.sync_api import expect, sync_playwright
from stories import Call, Fail, User, loop, say, sh

import loopscan

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
HOSTILE = '</script><img src="http://127.0.0.1:9/x" onerror="window.ran=1"><a href="x">%{x}</a><script>window.ran=1'


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a page. Afterwards the console must be clean and nothing but local files requested."""
    complaints, contexts = [], []

    def open_page(path, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        page.on(
            "request", lambda request: request.url.startswith(Path.cwd().as_uri()) or complaints.append(request.url)
        )
        page.goto(Path(path).absolute().as_uri())
        if options.get("java_script_enabled", True):
            page.wait_for_selector("body[data-ready]")
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert complaints == []


def page_of(log):
    return save(loopscan.analyze(log).to_html(), "report.html")


@pytest.mark.parametrize("log", sorted(FIXTURES.iterdir()), ids=lambda path: path.name)
def test_charts_draw_on_a_dark_phone(visit, log):
    page = visit(page_of(log), color_scheme="dark", viewport={"width": 380, "height": 800})
    assert all(chart.locator(".point").count() for chart in page.locator(".chart").all())
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_click_or_a_key_reaches_its_step(visit):
    page = visit(page_of(FIXTURES / "exec-loop.jsonl"), viewport={"width": 1200, "height": 1400})
    point = page.locator("[data-loop] .point").nth(60).bounding_box()
    page.mouse.move(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2)
    page.wait_for_selector(".hovertext")
    page.mouse.down()
    page.mouse.up()
    step = page.locator("[data-loop] + .step")
    expect(step).to_contain_text("line 125")
    page.locator("[data-loop]").press("ArrowRight")
    expect(step).to_contain_text("line 127")
    expect(page.locator("[data-loop]")).to_contain_text("guard blocks")
    page.get_by_role("button", name="Clock").first.click()
    expect(page.locator("[data-overview]")).to_contain_text("time (UTC)")


def test_a_log_with_no_clock_has_no_clock_switch(visit):
    page = visit(page_of(save(writers.jsonl(writers.anthropic_pairs(loop())))))
    assert page.locator(".point").count() > 6 and page.get_by_role("button", name="Clock").count() == 0


def test_markup_from_a_log_stays_text(visit):
    story = [User(HOSTILE), *[Call(HOSTILE, {"a": HOSTILE}, HOSTILE)] * 4, Fail(HOSTILE)]
    save(writers.openclaw(story, session=HOSTILE, model="<b>bold</b>"), "logs/<i>.jsonl")
    cli("audit", "logs", "--out", "out")
    for path in "out/index.html", page_of("logs"):
        page = visit(path)
        assert page.locator("img, main script, svg a, svg tspan[style*=bold]").count() == 0
    expect(page.locator("[data-overview]")).to_contain_text("</script><img")
    page.locator("[data-overview]").press("Home")
    expect(page.locator(".step pre").first).to_have_text(HOSTILE)
    assert page.evaluate("window.ran") is None


def test_the_verdict_and_evidence_need_no_script(visit):
    log = FIXTURES / "exec-loop.jsonl"
    page = visit(page_of(log), java_script_enabled=False)
    page.locator("summary").click()
    text = page.locator("body").inner_text()
    assert all(
        part in text for part in ("121 times", "x120 more", "1 metrics", hashlib.sha256(log.read_bytes()).hexdigest())
    )
    assert text.count("dash.sh sources") < 5


def test_the_dashboard_searches_sorts_and_links(visit):
    save_all({str(n): writers.openclaw(loop(3 + n), session=str(n), model=f"model-{n % 2}") for n in range(60)})
    cli("audit", "logs", "--out", "out")
    page = visit("out/index.html")
    rows = page.locator("#incidents tbody tr")
    assert rows.count() == 50 and page.locator("#models .point").count() == 2
    page.get_by_label("Search incidents").fill("model-1")
    expect(rows).to_have_count(30)
    for _ in range(2):
        page.get_by_role("button", name="Calls").click()
    rows.first.get_by_role("link").click()
    expect(page.locator("h1")).to_contain_text("4 times")
    expect(page.locator(".point").first).to_be_visible()


def test_a_huge_session_gives_a_small_page():
    noise = [hashlib.sha512(str(n).encode()).hexdigest() * 3 for n in range(25_000)]
    steps = [[sh(text, text)] if n % 500 else [say(), User(), *[sh(text)] * 200] for n, text in enumerate(noise)]
    report = analyzed([User(), *(step for group in steps for step in group)])
    page = report.to_html()
    assert 3 * report.sessions[0].calls > 100_000 and len(page.encode()) <= 2_500_000
    assert "Smaller findings" in decoded(page)
