"""Made-up inputs for the benchmarks, from a fixed seed and written with the test suite's writers.

Sessions are shaped like real ones: most are a few lines, a few are megabytes, a line averages 2 kB, and about one
session in fifteen has an incident.
"""

import random
import sqlite3
import sys
from contextlib import closing
from itertools import count, cycle
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import captures
import writers
from saving import as_bytes, values_of
from stories import Call, Fail, Turn, User, edit, poll, read, say, sh

WORDS = 'the build "config" failed with path/to/file.py line return value 42 {key: x} 数据 check def import'.split()  # noqa: SIM905
RUN_FORMATS = "openhands-evaluation", "mini-swe-agent", "tau2", "trae"
WRITERS = {"openclaw": writers.openclaw_records, "claude-code": writers.claude_records, "codex": writers.codex_records}


class Maker:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.prose = "".join(self.random.choice(WORDS) + self.random.choice("       \n") for _ in range(200_000))

    def text(self, median):
        size = min(int(self.random.lognormvariate(0, 1.3) * median) + 8, 100_000)
        start = self.random.randrange(len(self.prose) - size)
        return self.prose[start : start + size]

    def call(self):
        n, kind = self.random.randrange(10**6), self.random.random()
        if kind < 0.4:
            return sh(f"python job_{n}.py {self.text(40)}", self.text(600), int(kind < 0.04))
        if kind < 0.5:
            return sh("pytest -q", self.text(400))
        if kind < 0.75:
            return read(f"/src/file_{n % 300}.py", self.text(1800))
        return edit(n) if kind < 0.87 else Call("write", {"path": f"/src/{n}.py", "content": self.text(1200)})

    def run(self):
        calls = int(self.random.paretovariate(1.3) * 1.5) - 1
        steps = [Turn([self.call()], self.text(40), thinking=self.text(300)) for _ in range(min(calls, 150))]
        trouble = self.random.random()
        if trouble < 0.006:
            steps += [sh("./deploy.sh", "port in use", 1)] * self.random.randint(3, 40)
        elif trouble < 0.01:
            steps += [poll()] * self.random.randint(3, 50)
        return [User(self.text(180), gap=600), *steps, Fail() if trouble > 0.993 else say(self.text(250))]

    def story(self):
        return [step for _ in range(min(int(self.random.paretovariate(0.75)), 150)) for step in self.run()]

    def story_of(self, megabytes):
        return (step for _ in range(megabytes * 46) for step in self.run())


def archive(folder, megabytes, format="openclaw"):
    maker, size = Maker(1), 0
    for n in count():
        path = folder / str(n // 750) / f"{n}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        # As in real logs, a model that has a price and responses that give no cost.
        options = {"model": "gpt-5", "cost": 0} if format == "openclaw" else {}
        size += path.write_bytes(writers.jsonl(WRITERS[format](maker.story(), f"{n:08x}-0000", **options)))
        if size >= megabytes * 1e6:
            break


def write_lines(path, records):
    with path.open("wb") as file:
        file.writelines(writers.jsonl([record]) for record in records)


def tiny_files(folder, files):
    for n in range(files):
        (folder / str(n // 1000)).mkdir(parents=True, exist_ok=True)
        story = [User(), *[sh("ls")] * (4 if n % 20 == 0 else 1), say()]
        (folder / str(n // 1000) / f"{n}.jsonl").write_bytes(writers.openclaw(story, session=f"{n:08x}"))


def one_session(path, megabytes):
    write_lines(path, writers.openclaw_records(Maker(2).story_of(megabytes)))


def one_run(path, calls):
    """Fresh work, a long cycle, a drifting error and polling, a quarter each."""
    quarter = range(calls // 4)
    steps = [*(read(f"/{n}") for n in quarter), *(sh(f"job {n % 50}") for n in quarter)]
    steps += [*(sh(f"try {n}", f"pid {n}: port in use", 1) for n in quarter), *(poll() for _ in quarter)]
    write_lines(path, writers.openclaw_records([User(), *steps]))


def store(path, sessions):
    maker = Maker(3)
    captures.openclaw_store(
        path, ((str(n), writers.openclaw_records(maker.story(), str(n))) for n in range(sessions))
    ).close()


def many_runs(path, megabytes):
    """Sessions joined in one file."""
    maker = Maker(6)
    with path.open("wb") as file:
        for n in count():
            file.write(writers.jsonl(writers.openclaw_records(maker.story(), f"{n:08x}")))
            if file.tell() >= megabytes * 1e6:
                break


def add_a_record(path):
    """To the last session of a store or a file."""
    record = writers.dumps({"type": "message", "id": "new", "message": {"role": "user", "content": "Go on."}})
    if path.suffix != ".sqlite":
        with path.open("a") as file:
            print(record, file=file)
        return
    with closing(sqlite3.connect(path)) as db, db:
        session, seq = db.execute("SELECT session_id, seq FROM transcript_events ORDER BY rowid DESC").fetchone()
        db.execute("INSERT INTO transcript_events VALUES (?, ?, ?, NULL)", (session, seq + 1, record))


def mixed_runs(folder, megabytes):
    """Runs of 10 to 80 calls, each a file, in the formats of evaluation harnesses."""
    maker, size = Maker(7), 0
    folder.mkdir()
    for n, format in enumerate(cycle(RUN_FORMATS)):
        story = [User(f"Task {n}"), *(Turn([maker.call()], maker.text(40)) for _ in range(10 + n * 7 % 70)), say()]
        [data] = as_bytes(writers.FORMATS[format](story)).values()
        size += (folder / f"{n}.jsonl").write_bytes(writers.jsonl(values_of(data)))
        if size >= megabytes * 1e6:
            break


def resent_history(path, megabytes):
    maker = Maker(4)
    story = [User(), *(read(f"/{n}", maker.prose[n : n + 500]) for n in range(int((megabytes * 2500) ** 0.5)))]
    write_lines(path, writers.responses_pairs(story))


def containers(conversations):
    """Each container's name, its bytes, and its content as JSON lines for the yardstick."""
    maker = Maker(5)
    stories = [[User(f"Task {n}"), *(maker.call() for _ in range(20)), say()] for n in range(conversations // 10)]
    pairs = [pair for n, story in enumerate(stories) for pair in writers.chat_pairs(story, str(n))]
    lines = writers.jsonl(pairs)
    yield "request/response pairs", lines, lines
    yield "JSON array", writers.dumps(pairs).encode(), lines
    yield "HAR", captures.har(pairs), lines
    yield "VCR cassette", captures.cassette(pairs), lines
    yield "LiteLLM log", writers.jsonl(captures.litellm(pairs)), lines
    chunks = [chunk for pair in pairs for chunk in captures.chat_chunks(pair["response"])]
    yield "event stream", captures.sse(chunks).encode(), writers.jsonl(chunks)
    files = {f"{n}.jsonl": writers.openclaw(maker.story(), session=str(n)) for n in range(conversations // 3)}
    lines = b"".join(files.values())
    yield "zip", captures.zipped(files), lines
    yield "tar.gz", captures.gzip.compress(captures.tarred(files), 1), lines
    yield "tar.zst", captures.zstd.compress(captures.tarred(files)), lines


def save_containers(folder, conversations):
    for name, packed, lines in containers(conversations):
        stem = name.replace("/", " and ")
        (folder / f"{stem}.in").write_bytes(packed)
        (folder / f"{stem}.jsonl").write_bytes(lines)
