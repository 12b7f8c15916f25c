"""JUnit XML: a test case for each session, which fails if it has a finding that fails the scan."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from loopscan.model.results import Results
from loopscan.redact.redactor import inert
from loopscan.report import phrases


def as_junit(results: Results, fail_on: str) -> str:
    root = Element("testsuites", name="loopscan")
    suite = SubElement(root, "testsuite", name="loopscan")
    for result in results.by_session:
        case = SubElement(suite, "testcase", classname=inert(result.summary.source), name=result.summary.id)
        if failing := [finding for finding in result.findings if results.fails(finding, fail_on)]:
            failure = SubElement(case, "failure", message=phrases.verdict(failing[0]), type=phrases.label(failing[0]))
            failure.text = "\n\n".join("\n".join([f"{f.locator}: {phrases.verdict(f)}", *f.remedies]) for f in failing)
    errors = [(inert(p.source), f"line {p.line}" if p.line else "read", p.message) for p in results.problems if p.fatal]
    for source, name, message in errors or ([] if results.by_session else [("loopscan", "read", "no session found")]):
        SubElement(SubElement(suite, "testcase", classname=source, name=name), "error", message=message, type="input")
    for element in root, suite:
        element.set("tests", str(len(suite)))
        element.set("failures", str(len(suite.findall("testcase/failure"))))
        element.set("errors", str(len(suite.findall("testcase/error"))))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, "unicode") + "\n"
