"""Logs that real programs wrote. `programs/proof.py` records them."""

import json

import pytest
from recordings import RECORDINGS, observed

EXPECTED = sorted(RECORDINGS.glob("*/*/expected.json"))


@pytest.mark.parametrize("expected", EXPECTED, ids=lambda path: "/".join(path.parts[-3:-1]))
def test_a_real_log_shows_what_the_model_served(expected):
    assert observed(expected.parent / "logs") == json.loads(expected.read_text())["report"]


def test_no_recording_names_the_machine_that_made_it():
    files = [path for path in RECORDINGS.rglob("*") if path.is_file()]
    marks = b"pytest-of-", b"/opt/", b"/root/", b"/Users/"
    assert (
        files
        and [
            path
            for path in files
            if any(mark in path.read_bytes() + bytes(path.relative_to(RECORDINGS)) for mark in marks)
        ]
        == []
    )
