"""Times loopscan as whole processes, against one core running orjson.loads on every line of the same input.

python benchmarks/run.py [archive] [large] [scaling] [containers] [commands] [--megabytes N] [--rounds N]
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIXTURE = Path(__file__).parents[1] / "fixtures" / "sessions" / "exec-loop.jsonl"
ROUNDS = 5
YARDSTICK = """
import gc, pathlib, sys, orjson
gc.disable()
top = pathlib.Path(sys.argv[1])
for path in top.rglob("*.jsonl") if top.is_dir() else [top]:
    with path.open("rb", buffering=1 << 18) as lines:
        for line in lines:
            orjson.loads(line)
"""


def measure(*arguments):
    """Seconds, and the peak memory of the largest process in MB."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        errors.seek(0)
        if b"Traceback" in (said := errors.read()) or process.returncode not in (0, 1):
            sys.exit(f"{arguments} failed: {said.decode()}")
    return seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def make(call):
    """In a process of its own: a child's peak memory starts from its parent's."""
    measure("-c", f"import sys; sys.path[0] = {str(Path(__file__).parent)!r}; from inputs import *; {call}")


def loopscan(*arguments):
    return measure("-m", "loopscan", *arguments)


def yardstick(path):
    return measure("-c", YARDSTICK, path)[0]


def archive(megabytes):
    print("| Archive | Cold audit | Repeated audit | Yardstick | Peak memory |\n|---|--:|--:|--:|--:|")
    for format in "openclaw", "claude-code", "codex", "runs of four harnesses":
        size = megabytes // 10 if format.startswith("runs") else megabytes
        make(f"archive(Path('logs'), {size}, {format!r})" if size == megabytes else f"mixed_runs(Path('logs'), {size})")
        rounds = []
        for _ in range(ROUNDS if megabytes <= 1000 else 1):
            shutil.rmtree("cache", ignore_errors=True)
            floor, (cold, memory), (again, _) = yardstick("logs"), loopscan("audit", "logs"), loopscan("audit", "logs")
            rounds.append((cold / floor, again / floor, floor, memory))
        cold, again, floor, memory = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {format}, {size:,} MB | {cold:.2f} | {again:.2f} | {floor:.1f} s | {memory:.0f} MB |", flush=True)
        shutil.rmtree("logs")


def large(megabytes):
    print("| One file | Speed-up on all cores | After one new record, against cold | Peak memory |\n|---|--:|--:|--:|")
    cases = [
        ("store", "log.sqlite", 10 * megabytes, "A SQLite store of {:,} sessions"),
        ("many_runs", "log.jsonl", megabytes // 2, "Many sessions, {:,} MB"),
        ("one_session", "log.jsonl", megabytes // 5, "One session of about {:,} MB"),
    ]
    for maker, name, size, caption in cases:
        os.mkdir("input")
        make(f"{maker}(Path('input/{name}'), {size})")
        rounds = []
        for _ in range(ROUNDS):
            shutil.rmtree("cache", ignore_errors=True)
            (alone, _), (cold, memory) = loopscan("audit", "input", "--no-cache", "-j", 1), loopscan("audit", "input")
            make(f"add_a_record(Path('input/{name}'))")
            rounds.append((alone / cold, loopscan("audit", "input")[0] / cold, memory))
        speed_up, again, memory = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {caption.format(size)} | {speed_up:.2f} | {again:.2f} | {memory:.0f} MB |", flush=True)
        shutil.rmtree("input")


def scaling(megabytes):
    print("| Input | A tenth | Whole | Ratio | Peak memory |\n|---|--:|--:|--:|--:|")
    cases = [
        ("tiny_files", 100 * megabytes, "{:,} tiny files"),
        ("one_session", megabytes, "One session of about {:,} MB"),
        ("one_run", 200 * megabytes, "One run of {:,} calls"),
        ("store", 10 * megabytes, "A SQLite store of {:,} sessions"),
        ("resent_history", megabytes // 2, "Resent history, about {:,} MB"),
    ]
    for maker, size, caption in cases:
        timings = []
        for each in size // 10, size:
            os.mkdir("input")
            make(f"{maker}(Path('input/log'), {each})")
            timings.append(min(loopscan("audit", "input/log", "--no-cache") for _ in range(2)))
            shutil.rmtree("input")
        (tenth, _), (whole, memory) = timings
        print(
            f"| {caption.format(size)} | {tenth:.1f} s | {whole:.1f} s | {whole / tenth:.1f} | {memory:.0f} MB |",
            flush=True,
        )


def containers(megabytes):
    print("| Container | Content | Time | Against the yardstick |\n|---|--:|--:|--:|")
    os.mkdir("input")
    make(f"save_containers(Path('input'), {2 * megabytes})")
    for path in sorted(Path("input").glob("*.in"), key=os.path.getmtime):
        plain = path.with_suffix(".jsonl")
        rounds = [(loopscan("analyze", path, "--format", "json")[0], yardstick(plain)) for _ in range(ROUNDS)]
        seconds, floor = map(statistics.median, zip(*rounds, strict=True))
        size = plain.stat().st_size / 1e6
        print(f"| {path.stem} | {size:.0f} MB | {seconds:.1f} s | {seconds / floor:.1f} |", flush=True)
    shutil.rmtree("input")


def commands(megabytes):
    sizes = megabytes // 100, megabytes // 10
    print(f"| Command | 121 calls | {sizes[0]} MB | {sizes[1]} MB | Against the yardstick |\n|---|--:|--:|--:|--:|")
    for size in sizes:
        make(f"archive(Path('logs-{size}'), {size})")
    lines = ["analyze", *(f"analyze --format {name}" for name in ("json", "markdown", "sarif", "junit"))]
    lines += [
        "analyze --html a.html",
        "audit --no-cache",
        "audit --no-cache --out pages",
        "excerpt -o a.jsonl",
        "replay",
    ]
    lines += [f"export -o a.{ending}" for ending in ("parquet", "csv", "ndjson")]
    runs = {line: ["-m", "loopscan", *line.split()] for line in lines}
    for name in "findings", "events":
        runs[f"loopscan.analyze(path).{name}"] = ["-c", f"import loopscan, sys; loopscan.analyze(sys.argv[1]).{name}"]
    for caption, arguments in runs.items():
        small = statistics.median(measure(*arguments, FIXTURE)[0] for _ in range(ROUNDS))
        medium, largest = (measure(*arguments, f"logs-{size}")[0] for size in sizes)
        ratio = largest / yardstick(f"logs-{sizes[1]}")
        print(f"| `{caption}` | {small:.2f} s | {medium:.1f} s | {largest:.1f} s | {ratio:.1f} |", flush=True)


if __name__ == "__main__":
    suites = {suite.__name__: suite for suite in (archive, large, scaling, containers, commands)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", help="by default, archive")
    parser.add_argument("--megabytes", type=int, default=1000, help="the size of the largest inputs")
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="of which the median is taken")
    options = parser.parse_args()
    ROUNDS = options.rounds
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed loopscan is compiled
        os.environ["PYTHONPYCACHEPREFIX"] = os.path.abspath("compiled")
        loopscan("audit", FIXTURE, "--out", "warm-up")
        for name in options.suites or ["archive"]:
            suites[name](options.megabytes)
            print()
