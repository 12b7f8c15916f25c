"""An incident's story as captioned lines, for the terminal, a test's failure, JUnit and a notebook."""

from typing import NamedTuple

from loopscan.explain.remedies import observed
from loopscan.model.findings import Finding, worst_first
from loopscan.model.results import Results
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import inert
from loopscan.report import phrases
from loopscan.report.overview import Fact, conclusion, conditions, incomplete

MOST_TOLD = 10
_QUOTED_LINES = 4


class Story(NamedTuple):
    result: SessionResult
    finding: Finding
    stops: list[Finding]


def worst_stories(results: Results) -> list[Story]:
    """Near misses come last, and what the baseline accepts just before them."""
    told = [
        Story(result, *each) for result in results.by_session if result.findings for each in phrases.stories(result)
    ]
    return sorted(told, key=lambda s: (s.finding.severity == "info", s.finding.id in results.known, worst_first(s[1])))


def details(story: Story, results: Results) -> str:
    """What follows the severity, under the verdict."""
    finding = story.finding
    confidence = None if finding.confidence is None else f"confidence {finding.confidence:.2f}"
    parts = phrases.label(finding), confidence, phrases.harness(story.result.summary), finding.model
    return " · ".join(filter(None, (*parts, standing(finding, results))))


def standing(finding: Finding, results: Results) -> str | None:
    if finding.id in results.worse:
        return f"{results.worse[finding.id]} since the baseline"
    return "in the baseline" if finding.id in results.known else None


def place(finding: Finding) -> str:
    return inert(finding.source) + (f":{finding.first_line}" if finding.first_line else f", {finding.locator}")


def began(story: Story) -> str:
    finding = story.finding
    when = [phrases.clock(finding.started) if finding.started else "", phrases.steps(finding)]
    return f"{place(finding)}\n{', '.join(filter(None, [*when, f'run {finding.run} of session {finding.session}']))}"


def quoted(finding: Finding) -> list[tuple[str, str, str]]:
    """Each piece of evidence: its caption, its first lines, and where it stands."""
    pieces = []
    for caption, quote in phrases.quotes(finding):
        lines = [line for line in quote.text.splitlines() if line.strip()]
        shown = "\n".join(lines[:_QUOTED_LINES]) + (" …" if len(lines) > _QUOTED_LINES else "")
        pieces.append((caption, shown, quote.where))
    return pieces


def account(story: Story) -> list[Fact]:
    finding, stops = story.finding, story.stops
    facts = [
        ("Nearest", ", ".join(finding.nearest)),
        ("Why", phrases.reasons(finding)),
        ("Phases", phrases.phases(finding)),
        ("Wasted", phrases.waste(finding) or ""),
        ("Left behind", phrases.carried(finding.wasted.carried_tokens, finding.wasted.carried_usd)),
        *(("Also", f"{phrases.also(stop)} (id {stop.id})") for stop in stops),
        ("Ended", phrases.ending(finding) if finding.severity != "info" else ""),
        ("Seen", " ".join(observed(finding))),
        ("Guard", "\n".join(guard.sentence for guard in finding.guards)),
    ]
    return [fact for fact in facts if fact[1]]


def identity(finding: Finding) -> Fact:
    return "Id", f"{finding.id}, of group {finding.group}"


def all_facts(story: Story) -> list[Fact]:
    finding = story.finding
    evidence = [(caption, f"{text}  ({where})") for caption, text, where in quoted(finding)]
    remedies = [("What to do", "\n".join(finding.remedies))] if finding.remedies else []
    return [("Began", began(story)), *evidence, *account(story), *remedies, identity(finding)]


def as_text(story: Story, results: Results) -> str:
    head = phrases.verdict(story.finding), f"{story.finding.severity} · {details(story, results)}"
    return "\n".join([*head, *map(_indented, all_facts(story))])


def failing_stories(results: Results, fail_on: str) -> list[Story]:
    return [s for s in worst_stories(results) if any(results.fails(each, fail_on) for each in (s.finding, *s.stops))]


def failure_text(results: Results, fail_on: str) -> str:
    """Why a scan does not pass."""
    failing = failing_stories(results, fail_on)
    parts = ["\n".join([conclusion(results), *map(_indented, conditions(results))])]
    parts += [as_text(story, results) for story in failing[:MOST_TOLD]]
    parts += [f"{len(failing) - MOST_TOLD:,} more are not shown."] if len(failing) > MOST_TOLD else []
    if problems := [phrases.problem(each) for each in results.problems if each.fatal]:
        parts.append("\n".join([incomplete(results), *problems[:MOST_TOLD]]))
    return "\n\n".join(parts)


def _indented(fact: Fact) -> str:
    return f"  {fact[0]:<13}" + fact[1].replace("\n", "\n" + " " * 15)
