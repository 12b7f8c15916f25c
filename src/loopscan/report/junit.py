"""JUnit XML: a test case for each session, which fails if it has a finding that fails the scan."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from loopscan.model.results import Results
from loopscan.redact.redactor import inert
from loopscan.report import phrases, stories
from loopscan.report.overview import ceiling_verdict, conditions


def as_junit(results: Results, fail_on: str) -> bytes:
    root = Element("testsuites", name="loopscan")
    suite = SubElement(root, "testsuite", name="loopscan")
    properties = SubElement(suite, "properties")
    for name, value in [("Passed over", str(results.files.passed_over)), *conditions(results)]:
        SubElement(properties, "property", name=name.lower().replace(" ", "_"), value=value)
    _add_sessions(suite, results, fail_on)
    if results.ceiling:
        case = SubElement(suite, "testcase", classname="loopscan", name="rate of incidents")
        if results.ceiling.exceeded:
            SubElement(case, "failure", message=ceiling_verdict(results.ceiling), type="ceiling")
    errors = [(inert(p.source), f"line {p.line}" if p.line else "read", p.message) for p in results.problems if p.fatal]
    for source, name, message in errors or ([] if results.by_session else [("loopscan", "read", "no session found")]):
        SubElement(SubElement(suite, "testcase", classname=source, name=name), "error", message=message, type="input")
    for element in root, suite:
        for name, path in ("tests", "testcase"), ("failures", "testcase/failure"), ("errors", "testcase/error"):
            element.set(name, str(len(suite.findall(path))))
    indent(root)
    return b'<?xml version="1.0" encoding="UTF-8"?>\n%b\n' % tostring(root, "utf-8")


def _add_sessions(suite: Element, results: Results, fail_on: str) -> None:
    """Findings that do not fail, such as near misses, are the case's output."""
    failing: dict[int, list[stories.Story]] = {}
    for story in stories.failing_stories(results, fail_on):
        failing.setdefault(id(story.result), []).append(story)
    for result in results.by_session:
        case = SubElement(suite, "testcase", classname=inert(result.summary.source), name=result.summary.id)
        if told := failing.get(id(result)):
            worst = told[0].finding
            failure = SubElement(case, "failure", message=phrases.verdict(worst), type=phrases.label(worst))
            failure.text = "\n\n".join(stories.as_text(story, results) for story in told)
        if passing := [finding for finding in result.findings if not results.fails(finding, fail_on)]:
            SubElement(case, "system-out").text = "\n".join(
                f"{stories.standing(f, results) or f.severity}, {f.locator}: {phrases.verdict(f)}" for f in passing
            )
