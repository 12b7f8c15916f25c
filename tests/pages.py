"""Looks inside a page, whose data is packed, and makes logs for pages."""

import base64
import gzip
import json
import re
from datetime import date, timedelta

import writers
from stories import User, say, sh

HOSTILE = '</script><img src="data:," onerror="window.ran=1"><a href="x">%{x}</a><script>window.ran=1'


def _unpacked(page):
    packed = re.search(r'id="data">([^<]*)<', page)
    return gzip.decompress(base64.b64decode(packed[1])).decode() if packed else ""


def decoded(page):
    """The page with its data unpacked and without Plotly."""
    return re.sub(r'id="(data|plotly)">[^<]*<', "", page) + _unpacked(page)


def data_of(page):
    return json.loads(_unpacked(page))


def on_day(day, story, **options):
    """A log of this story, so many days after 2026-03-02."""
    return writers.openclaw(story, **options).replace(b"2026-03-02", str(date(2026, 3, 2) + timedelta(day)).encode())


def many_loops(count):
    """Each has a run of its own, and a command that no other has."""
    runs = ([User(f"Task {n}"), *[sh(f"job{n} status", f"job{n} is fine")] * 4, say(f"Did {n}.")] for n in range(count))
    return [step for run in runs for step in run]
