"""SARIF, as a code-scanning dashboard reads it."""

import zipfile
from pathlib import Path
from urllib.parse import unquote

import writers
from conftest import FIXTURES, cli, save
from stories import loop


def run_for(*paths):
    [run] = cli("analyze", *paths, "-f", "sarif").json["runs"]
    return run


def test_a_rule_describes_the_fault():
    rules = {rule["id"]: rule["shortDescription"]["text"] for rule in run_for(FIXTURES)["tool"]["driver"]["rules"]}
    assert rules["loop/repeat"] == "The agent repeats one call and gets the same result"


def test_an_alert_keeps_its_fingerprint_while_the_loop_grows():
    def fingerprint(count):
        [result] = run_for(save(writers.openclaw(loop(count))))["results"]
        return result["partialFingerprints"]["primaryLocationLineHash"]

    assert fingerprint(6) == fingerprint(9)


def test_a_member_of_an_archive_is_placed_in_a_file_that_exists():
    with zipfile.ZipFile("new logs!.zip", "w") as archive:
        archive.writestr("day/a.jsonl", writers.openclaw(loop()))
    [result] = run_for("new logs!.zip")["results"]
    [location] = result["locations"]
    assert Path(unquote(location["physicalLocation"]["artifactLocation"]["uri"])).is_file()
    assert location["logicalLocations"][0]["name"] == "day/a.jsonl" and "day/a.jsonl" in result["message"]["text"]
