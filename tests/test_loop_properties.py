"""What findings must not depend on."""

from dataclasses import replace

import writers
from conftest import analyzed, save
from hypothesis import given
from hypothesis import strategies as st
from stories import Call, User, edit, poll, read, say, send, sh

import loopscan

STEPS = st.one_of(
    st.builds(
        sh, st.sampled_from(["ls", "make", "make -j2", "rm -rf out"]), st.sampled_from("ab"), st.sampled_from([0, 2])
    ),
    st.builds(read, st.sampled_from(["/a", "/b"])),
    st.builds(edit, st.integers(0, 3)),
    st.sampled_from([send(), poll()]),
)
LAPS = st.tuples(st.lists(STEPS, min_size=1, max_size=3), st.integers(1, 5))
STORIES = st.lists(LAPS, min_size=1, max_size=6).map(
    lambda laps: [User(), *(step for steps, times in laps for step in steps * times), say()]
)


def loops(report):
    return [(f.kind, f.severity, f.count, f.first_call, f.last_call, f.confidence) for f in report.findings]


@given(STORIES, st.randoms(use_true_random=False))
def test_ids_and_clocks_do_not_matter(story, random):
    def stamped(step):
        noise = f"req_{random.randbytes(9).hex()} at 2026-03-02T10:{random.randrange(60):02}:07Z"
        return replace(step, id=f"c{random.getrandbits(60)}", result=f"{noise}\n{step.result}")

    one, other = ([stamped(step) if isinstance(step, Call) else step for step in story] for _ in range(2))
    another_year = writers.openclaw(other).replace(b'"timestamp":"2026', b'"timestamp":"2019')
    assert loops(loopscan.analyze(save(another_year))) == loops(analyzed(one))


@given(STORIES, st.sampled_from(["run_in_terminal", "Bash", "sh", "mcp__box__zork"]))
def test_the_name_of_a_shell_tool_does_not_matter(story, name):
    renamed = [replace(step, name=name) if isinstance(step, Call) and step.name == "exec" else step for step in story]
    assert loops(analyzed(renamed)) == loops(analyzed(story))


@given(STORIES, st.data())
def test_a_loop_keeps_its_place_in_a_finding_as_the_log_grows(story, data):
    early = analyzed(story[: data.draw(st.integers(2, len(story)))]).findings
    late = analyzed(story).findings
    for finding in early:
        if finding.severity != "info" and finding.kind != "busy-wait":
            assert any(f.first_call <= finding.first_call and finding.last_call <= f.last_call for f in late)


@given(STORIES)
def test_no_call_or_token_is_charged_twice(story):
    report = analyzed(story)
    [session] = report.sessions
    assert sum(finding.wasted.calls for finding in report.findings) < session.calls
    assert sum(finding.wasted.output_tokens or 0 for finding in report.findings) <= session.calls * writers.OUTPUT
