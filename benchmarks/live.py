"""Times the guard and `watch`: python benchmarks/live.py"""

import inspect
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
import typing
from pathlib import Path
from statistics import median

from loopscan import Guard, Settings
from loopscan.live.hooks.events import answer_to
from loopscan.live.hooks.protocol import protocol_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import writers
from stories import User, read, say, sh

LOOPSCAN = [sys.executable, "-m", "loopscan"]
SOURCE = inspect.getsource(typing)


def result(number: int) -> str:
    """Two kilobytes of code."""
    return SOURCE[number * 997 % 100_000 :][:2000]


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def process_ms(command: list[str], data: object) -> float:
    before = children_seconds()
    subprocess.run(command, input=json.dumps(data).encode(), stdout=subprocess.DEVNULL, check=True)
    return (children_seconds() - before) * 1000


def in_process() -> None:
    guard, began = Guard(), time.process_time()
    for number in range(5000):
        guard.before("read", {"path": f"/src/{number}.py"})
        guard.after("read", {"path": f"/src/{number}.py"}, result(number))
    print(f"Guard, before and after a call: {(time.process_time() - began) / 5:.2f} ms")


def hooks() -> None:
    def event(session: str, number: int) -> dict[str, object]:
        use = {"tool_name": "Bash", "tool_input": {"command": f"cat {number}.py"}, "tool_use_id": str(number)}
        return use | {"hook_event_name": "PostToolUse", "session_id": session, "tool_response": result(number)}

    def earlier(session: str, numbers: typing.Iterable[int]) -> None:
        for number in numbers:
            answer_to(event(session, number), protocol_of("claude-code"), Settings(), observe=False)

    command = [*LOOPSCAN, "hook", "claude-code"]
    print(f"Python alone: {median(process_ms([sys.executable, '-c', ''], None) for _ in range(9)):.0f} ms")
    for calls in 5, 5000:
        earlier(str(calls), range(calls))
        times = [process_ms(command, event(str(calls), calls + more)) for more in range(9)]
        print(f"hook at call {calls:,}: {median(times):.0f} ms")
    for session in "abcdefghi":
        earlier(session, [1, 1])
    print(f"hook that warns: {median(process_ms(command, event(session, 1)) for session in 'abcdefghi'):.0f} ms")


def watch(folder: Path) -> None:
    folder.mkdir()
    for number in range(2000):
        (old := folder / f"{number}.jsonl").write_bytes(writers.openclaw([User(), say()], session=str(number)))
        os.utime(old, (1e9, 1e9))
    story = [User(), *(read(f"/{n}", result(n)) for n in range(5000))]
    story += [step for n in range(5) for step in (say(), User(), *[sh(f"make {'abcde'[n]}", "abcde"[n])] * 3)]
    lines = writers.openclaw(story).splitlines(keepends=True)
    with (folder / "live.jsonl").open("ab", buffering=0) as log:
        log.write(b"".join(lines[:-40]))
        command = [*LOOPSCAN, "watch", str(folder), "--format", "json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            assert process.stdout and process.stderr
            process.stderr.readline()
            delays = []
            for start in range(-40, 0, 8):
                time.sleep(1.1)
                log.write(b"".join(lines[start:][:8]))
                began = time.monotonic()
                process.stdout.readline()
                delays.append(time.monotonic() - began)
            busy = [cpu_seconds(process.pid), time.sleep(20) or cpu_seconds(process.pid)]
            process.kill()
    print(f"watch, from the write to the finding after 5,000 calls: at most {max(delays):.2f} s")
    print(f"watch, idle over 2,000 logs: {(busy[1] - busy[0]) / 20:.1%} of a core")


def cpu_seconds(pid: int) -> float:
    return sum(map(int, Path(f"/proc/{pid}/stat").read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_STATE_HOME"] = scratch
        in_process()
        hooks()
        watch(Path(scratch, "logs"))
