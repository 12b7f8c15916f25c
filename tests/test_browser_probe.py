"""The probe's page, in Chromium and Firefox, at the width of a desk and of a phone."""

from browsers import browser  # noqa: F401
from conftest import cli
from test_probe import server  # noqa: F401


def test_a_grade_leads_to_its_reply(browser, server):
    cli("probe", "answers", "leaks", "--base-url", server.url, "--scenario", "all", "--html", "probe.html")
    page = browser.open("probe.html")
    page.click("tbody tr:last-child a")
    page.shows(":target + dd", "<tool_call>")
    page.run("$$('details').forEach((details) => (details.open = true))")
    assert page.flaws() == []
