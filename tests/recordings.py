"""What real programs wrote, kept under fixtures/programs beside what the scripted model had served them."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from captures import zstd

import loopscan

RECORDINGS = Path(__file__).parents[1] / "fixtures" / "programs"
LONGEST_TEXT = 300
"""Anything longer is the vendor's prompt or a tool's manual, since the scripts say little."""


def observed(logs):
    """What loopscan makes of a folder, in the terms of `expected.json`."""
    report = loopscan.analyze(logs)
    sessions, alarms = report.sessions, [finding for finding in report.findings if finding.severity != "info"]
    return {
        "problems": [problem.message for problem in report.problems],
        "formats": [session.format for session in sessions],
        "tools": report.events.filter(kind="tool_call")["tool"].to_list(),
        "input_tokens": sum(session.input_tokens or 0 for session in sessions) or None,
        "output_tokens": sum(session.output_tokens or 0 for session in sessions) or None,
        "findings": [[f.category, f.kind, f.count, f.first_call, f.last_call] for f in alarms],
    }


class Cleaner:
    """Copies a log without this machine's paths and the vendor's prose, and otherwise as it is."""

    def __init__(self, replacements, dropped_keys=(), tables=()):
        self._replacements, self._dropped_keys, self._tables = replacements, dropped_keys, tables

    def copy(self, source, target):
        target.parent.mkdir(parents=True, exist_ok=True)
        if (data := source.read_bytes()).startswith(b"SQLite format 3"):
            self._copy_database(source, target)
        elif b"\0" in data:
            shutil.copyfile(source, target)
        else:
            whole = self._json(data.decode())
            lines = (self._json(line) or self.renamed(line) for line in data.decode().splitlines())
            target.write_text("".join(f"{line}\n" for line in ([whole] if whole else lines)))

    def renamed(self, text):
        for pattern, replacement in self._replacements.items():
            text = re.sub(pattern, replacement, text)
        return text

    def _json(self, text):
        try:
            value = json.loads(text)
        except ValueError:
            return None
        return json.dumps(self._value(value), separators=(",", ":")) if isinstance(value, dict | list) else None

    def _value(self, value):
        if isinstance(value, dict):
            return {self.renamed(k): self._value(v) for k, v in value.items() if k not in self._dropped_keys}
        if isinstance(value, list):
            return [self._value(each) for each in value]
        if not isinstance(value, str):
            return value
        text = self.renamed(value)
        if len(text) <= LONGEST_TEXT:
            return text
        # Readers tell injected text from a person's by how it opens.
        return self._json(text) or f"{text[:40]} [cut]"

    def _copy_database(self, source, target):
        """The tables keep the program's own definitions."""
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new, new:
            new.executescript("PRAGMA page_size = 1024; PRAGMA ignore_check_constraints = ON")
            new.create_function("octet_length", 1, len, deterministic=True)  # constraints name it; old SQLite lacks it
            for table, definition in old.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'").fetchall():
                if table in self._tables:
                    new.execute(definition)
                    columns = ", ".join(f'"{column[1]}"' for column in old.execute(f'PRAGMA table_info("{table}")'))
                    for row in old.execute(f'SELECT {columns} FROM "{table}"'):
                        marks = ", ".join("?" * len(row))
                        new.execute(f'INSERT INTO "{table}" ({columns}) VALUES ({marks})', [*map(self._cell, row)])

    def _cell(self, cell):
        if isinstance(cell, bytes) and cell.startswith(b"\x28\xb5\x2f\xfd"):
            return zstd.compress(self._value(zstd.decompress(cell).decode()).encode())
        return (self._json(cell) or self._value(cell)) if isinstance(cell, str) else cell
