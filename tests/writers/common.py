"""What all writers share."""

import hashlib
from datetime import UTC, datetime

import orjson
from stories import Call, Turn

START = 1_772_445_600
MODEL = "test-model"
OUTPUT = 40
TOOLS = "exec", "read", "edit", "process", "message", "tide"


def tokens(n):
    return 4000 + 100 * (n % 1000)


def dumps(value):
    return orjson.dumps(value).decode()


def jsonl(records):
    return b"".join(orjson.dumps(record) + b"\n" for record in records)


def timed(story, session):
    """Each step with its number, a fresh id, and its time as seconds and as text."""
    now = START
    for n, step in enumerate(story):
        now += step.gap
        stamp = datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        id = hashlib.md5(f"{session}{n}".encode()).hexdigest()[:16]
        yield n, id, now, stamp, Turn([step]) if isinstance(step, Call) else step


def with_ids(turn, id):
    return [(call.id or f"call_{id}{k}", call) for k, call in enumerate(turn.calls)]


def failed(call):
    return call.error or call.unknown or bool(call.details.get("exitCode"))


def one_file(records):
    return lambda story: {"log.txt": jsonl(records(story))}
