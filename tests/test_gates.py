"""Baselines, ceilings and dismissals: what fails a pipeline and what does not."""

import junitparser
import orjson
import pytest
import writers
from archives import HEALTHY, RATE_LIMITED, archive, mixed
from conftest import FIXTURES, ROOT, cli, save, save_all
from stories import Call, Fail, User, loop, say

import loopscan


def baseline(folder):
    return save(loopscan.analyze(folder).to_dict(), "known.json")


def passes(folder, **gates):
    try:
        loopscan.assert_clean(folder, **gates)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize(
    ("stories", "accepted_by"),
    [
        ([loop(5), HEALTHY], {"count", "group"}),
        ([HEALTHY, loop(7)], {"count", "group"}),
        ([loop(5), loop(5)], {"group"}),
        ([loop(121)], set()),
        ([loop(5, "make")], set()),
        ([HEALTHY], {"session", "count", "group"}),
    ],
    ids=["the same", "a little longer", "more often", "far longer", "another", "gone"],
)
def test_a_known_incident_in_new_sessions(stories, accepted_by):
    known, folder = baseline(archive("monday", loop(5), HEALTHY)), archive("tuesday", *stories)
    assert {way for way in ("session", "count", "group") if passes(folder, baseline=known, accept=way)} == accepted_by


def test_an_incident_that_grew_fails_and_says_so():
    known = baseline(archive("logs", loop(5)))
    folder = archive("logs", loop(121))
    ran = cli("analyze", folder, "--baseline", known)
    assert ran.code == 1 and "grew from 5 to 121 since the baseline" in ran.words
    assert "0 new, 0 known, 1 worse" in cli("audit", folder, "--baseline", known).words
    [finding] = cli("audit", folder, "--baseline", known, "-f", "json").json["findings"]
    assert (finding["known"], finding["worse"]) == (False, "grew from 5 to 121")


def test_another_incident_in_the_same_place_is_new():
    known = baseline(archive("logs", loop(5)))
    other = [User(gap=99), *[Call("tide", {"port": "Hull"}, "high at noon")] * 6]
    assert not passes(archive("logs", other), baseline=known)


def test_an_old_baseline_holds_though_the_incident_is_now_measured_otherwise():
    old = orjson.loads((ROOT / "tests/stored/report-1.json").read_bytes())
    old["findings"][0] |= {"count": 4, "severity": "warning", "first_line": 9, "last_line": 16, "kind": "no-progress"}
    old["findings"][0]["started"] = "2026-03-02T10:00:38Z"
    assert passes(FIXTURES / "exec-loop.jsonl", baseline=save(old, "old.json"), accept="session")


def test_an_old_baseline_holds_for_a_session_that_now_has_another_id():
    old = orjson.loads((ROOT / "tests/stored/report-1.json").read_bytes())
    log = save((FIXTURES / "exec-loop.jsonl").read_bytes(), old["sessions"][0]["source"])
    old["sessions"][0] |= {"id": "931ebf76", "started": None, "ended": None}
    old["findings"][0] |= {"session": "931ebf76", "started": None}
    assert passes(log, baseline=save(old, "old.json"), accept="session")


def test_an_old_baseline_accepts_its_incident_in_a_new_session():
    assert passes(archive("logs", loop(100)), baseline=ROOT / "tests/stored/report-1.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_as_a_shell_saves_it(encoding):
    folder = archive("logs", loop())
    known = save(cli("audit", folder, "-f", "json").out.replace("\n", "\r\n").encode(encoding), "known.json")
    assert passes(folder, baseline=known) and loopscan.compare(known, folder).change == "same"


def test_a_damaged_baseline_is_named():
    report = loopscan.analyze(folder := archive("logs", loop())).to_dict()
    report["findings"][0]["count"] = "many"
    ran = cli("audit", folder, "--baseline", save(report, "known.json"))
    assert ran.code == 2 and "known.json is a damaged report" in ran.words


@pytest.mark.parametrize(("ceiling", "code"), [("10%", 0), ("0.1", 0), ("9%", 1), ("0", 1), ("10", 2), ("few", 2)])
def test_a_ceiling_on_the_rate(ceiling, code):
    assert cli("analyze", mixed("logs", 2, 20), "--max-rate", ceiling).code == code


def test_a_ceiling_in_junit():
    folder = mixed("logs", 2, 20)
    for ceiling, failures in ("10%", 0), ("5%", 3):
        [suite] = junitparser.JUnitXml.fromstring(
            cli("audit", folder, "--max-rate", ceiling, "-f", "junit").out.encode()
        )
        assert (suite.tests, suite.failures) == (21, failures)


def test_the_provider_s_errors_count_against_a_ceiling_only_when_they_leave_little_to_judge():
    assert passes(archive("some", *[HEALTHY] * 7, *[RATE_LIMITED] * 3), max_rate=0)
    assert not passes(archive("most", HEALTHY, *[RATE_LIMITED] * 9), max_rate=0.5)


@pytest.mark.parametrize(("key", "left"), [("id", 2), ("group", 1)])
def test_a_dismissed_finding_leaves_the_tables_and_is_counted(key, left):
    folder = archive("logs", loop(), loop(), loop(4, "make"))
    id = getattr(loopscan.analyze(folder).findings[0], key)
    assert id in cli("analyze", folder).words
    save(f'[[dismiss]]\nid = "{id}"\nreason = "The dashboard is polled on purpose"', "loopscan.toml")
    report = cli("audit", folder, "-f", "json").json
    assert (len(report["findings"]), report["rollup"]["totals"]["incidents"]) == (left, left)
    assert [each["reason"] for each in report["dismissed"]] == ["The dashboard is polled on purpose"] * (3 - left)
    words = cli("audit", folder, "--all").words
    assert f"Dismissed {3 - left} finding" in words and "polled on purpose" in words


def test_dismissing_everything_passes_and_a_dismissal_needs_a_reason():
    folder = archive("logs", loop())
    group = loopscan.analyze(folder).findings[0].group
    assert f"group {group}" in cli("audit", folder).words
    assert passes(folder, settings=loopscan.Settings(dismiss=(loopscan.Dismissal(group, "Meant"),)))
    save(f'[[dismiss]]\nid = "{group}"', "loopscan.toml")
    ran = cli("audit", folder)
    assert ran.code == 2 and "reason" in ran.words
    save(f'[[dismiss]]\nid = "{group}"\nraeson = "x"', "loopscan.toml")
    assert "Did you mean 'reason'?" in cli("audit", folder).words


def test_select_and_ignore_take_the_printed_names():
    quota = [User(), Fail("You exceeded your current quota, please check your plan and billing")]
    folder = archive("logs", [*loop(), say()], quota)
    for option, kinds in ("--select", ["quota"]), ("--ignore", ["repeat"]):
        assert [f["kind"] for f in cli("audit", folder, option, "budget/quota", "-f", "json").json["findings"]] == kinds


def test_an_excerpt_takes_a_group_or_the_start_of_an_id():
    folder = archive("logs", loop(20), loop(4, "make"))
    finding = loopscan.analyze(folder).findings[1]
    for id in finding.group, finding.id[:7]:
        assert cli("excerpt", folder, "--finding", id, "-o", "excerpt.jsonl").code == 0
        assert "make" in loopscan.analyze("excerpt.jsonl").findings[0].evidence.call.text


def test_an_incident_that_was_deleted_or_filtered_out_makes_no_room_for_a_new_one():
    def on(day, story):
        return writers.openclaw([User(gap=day * 86400), *story[1:]], session=f"day-{day}")

    folder = save_all({"old.jsonl": on(0, loop()), "kept.jsonl": on(1, HEALTHY)})
    known = baseline(folder)
    save(on(9, loop()), folder / "new.jsonl")
    assert cli("audit", folder, "--baseline", known, "--since", "2026-03-08").code == 1
    (folder / "old.jsonl").unlink()
    assert not passes(folder, baseline=known) and passes(folder, baseline=known, accept="group")


def test_a_dismissal_that_could_never_match_is_refused():
    save('[[dismiss]]\nid = "7dd0"\nreason = "Meant"', "loopscan.toml")
    ran = cli("audit", FIXTURES)
    assert ran.code == 2 and "whole id" in ran.words


def test_a_log_given_as_a_baseline_is_not_advised_as_an_output():
    ran = cli("analyze", FIXTURES, "--baseline", save(writers.openclaw(HEALTHY)))
    assert ran.code == 2 and ran.words.endswith("> baseline.json")


@pytest.mark.parametrize("command", [("analyze", "--html"), ("excerpt", "-o")])
def test_no_output_replaces_the_settings_that_were_found(command):
    settings = save('redact = "secrets"', "loopscan.toml")
    assert cli(command[0], FIXTURES, command[1], settings).code == 2 and settings.read_text() == 'redact = "secrets"'
