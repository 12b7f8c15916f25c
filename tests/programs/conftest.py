"""Tests that run real agents. They are slow, so they run only if LOOPSCAN_TEST_PROGRAMS is set.

It lists folders to search before PATH, and may be empty. A program that is not found is skipped.
"""

import os

import pytest


@pytest.fixture(autouse=True)
def opted_in():
    if "LOOPSCAN_TEST_PROGRAMS" not in os.environ:
        pytest.skip("set LOOPSCAN_TEST_PROGRAMS to run real agents")


@pytest.fixture
def home(tmp_path):
    """The scratch home, which is also the test's own $HOME."""
    (tmp_path / "home").mkdir(exist_ok=True)
    return tmp_path / "home"
