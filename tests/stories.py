"""Made-up conversations, in no format yet. `writers` saves them in each."""

from dataclasses import dataclass, field

OVERFLOW = "prompt is too long: 210000 tokens > 200000 maximum"


@dataclass
class User:
    text: str = "Please look into it."
    gap: float = 30


@dataclass
class Call:
    name: str
    arguments: dict
    result: str | None = "ok"
    error: bool = False
    unknown: bool = False
    """Answered with the harness's own "no such tool"."""
    details: dict = field(default_factory=dict)
    id: str | None = None
    gap: float = 2


@dataclass
class Turn:
    """One response with several calls, or with a stop reason of its own."""

    calls: list[Call]
    text: str = ""
    stop: str = "toolUse"
    thinking: str = ""
    gap: float = 2


@dataclass
class Fail:
    error: str = OVERFLOW
    gap: float = 2


@dataclass
class Compaction:
    gap: float = 2


def say(text="Done."):
    return Turn([], text, "stop")


def sh(command, result="ok", code=0, **more):
    return Call("exec", {"command": command}, result, details={"status": "completed", "exitCode": code}, **more)


def read(path, result=None, **more):
    return Call("read", {"path": path}, f"contents of {path}" if result is None else result, **more)


def edit(n):
    return Call("edit", {"path": "/a.py", "oldText": f"v{n}", "newText": f"v{n + 1}"}, "Replaced text in /a.py.")


def poll(result="(no new output)\n\nProcess still running.", status="running", gap=3, **arguments):
    arguments = {"action": "poll", "sessionId": "calm-reef", **arguments}
    return Call("process", arguments, result, details={"status": status}, gap=gap)


def send(message="Deploy finished", n=0):
    return Call("message", {"action": "send", "to": "ops", "message": message}, f'{{"messageId":"m{n}"}}')


def loop(count=6, command="dash.sh sources", result="metrics\nlogs\ntraces"):
    return [User(), read("/skills/dash.md"), *(sh(command, result) for _ in range(count))]


CONTRACT = {
    "loop": (loop(), [("loop", "repeat", 6)]),
    "unknown tool": (
        [User(), Call("zork", {"x": 1}, unknown=True), sh("ls"), say()],
        [("unknown-tool", "invented", 1)],
    ),
    "budget stop": ([User(), sh("cat big.log"), Fail()], [("budget", "context", 1)]),
    "patient wait": (
        [User(), *(sh("sleep 60; job status", "status: running", gap=60) for _ in range(8)), sh("job log"), say()],
        [],
    ),
    "healthy": ([User(), *(step for n in range(5) for step in (edit(n), sh("pytest", "1 failed"))), say()], []),
}
