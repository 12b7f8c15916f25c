"""What happens to a log's lines on their way from the agent to the person who investigates."""

import json

import orjson

TIME = b"2026-03-02T10:00:00.123456789Z"


def as_bytes(files):
    def encoded(data):
        return data if isinstance(data, bytes) else data.encode() if isinstance(data, str) else orjson.dumps(data)

    return {name: encoded(data) for name, data in files.items()}


def is_json_text(data):
    return data.lstrip()[:1] in (b"{", b"[")


def values_of(data):
    try:
        return [json.loads(data)]
    except ValueError:
        return [json.loads(line) for line in data.splitlines() if line.strip()]


def lines_of(data):
    return [orjson.dumps(value) for value in values_of(data)]


def indented(data, between=b"\n"):
    return between.join(json.dumps(value, indent=2).encode() for value in values_of(data))


def prefixed(prefix):
    return lambda data: b"".join(prefix + line + b"\n" for line in [b"starting up", *lines_of(data), b"bye"])


def wrapped(wrap):
    return lambda data: b"".join(orjson.dumps(wrap(line.decode())) + b"\n" for line in lines_of(data))


def in_parts(line, size):
    return [line[start : start + size] for start in range(0, len(line), size)]


def docker(data):
    """Its json-file driver splits a line at 16 KiB."""
    parts = (part for line in lines_of(data) for part in in_parts(line.decode() + "\n", 16384))
    return b"".join(orjson.dumps({"log": part, "stream": "stdout", "time": TIME.decode()}) + b"\n" for part in parts)


def container_runtime(data):
    lines = []
    for line in lines_of(data):
        *partial, last = in_parts(line, 100)
        lines += [TIME + b" stdout P " + part for part in partial] + [TIME + b" stdout F " + last]
    return b"\n".join(lines) + b"\n"


CARRIERS = {
    "docker compose": prefixed(b"agent-1  | "),
    "docker compose in colour": prefixed(b"\x1b[36magent-1  | \x1b[0m"),
    "docker logs -t": prefixed(TIME + b" "),
    "docker's file": docker,
    "a container runtime's file": container_runtime,
    "kubectl --prefix": prefixed(b"[pod/agent-7d9/main] "),
    "journalctl": prefixed(b"Mar 02 10:00:00 box agent[812]: "),
    "journalctl -o json": wrapped(lambda line: {"_PID": "812", "PRIORITY": "6", "MESSAGE": line}),
    "Python's logging": prefixed(b"2026-03-02 10:00:00,123 [INFO] agent.trace: "),
    "a logger's text field": wrapped(lambda line: {"level": "info", "msg": "trace " + line}),
    "a logger's object field": wrapped(
        lambda line: {"severity": "INFO", "jsonPayload": json.loads(line) if line[0] == "{" else line}
    ),
    "indented": indented,
    "indented, with nothing between": lambda data: indented(data, b""),
    "indented, in docker compose": lambda data: b"".join(b"a-1 | " + x + b"\n" for x in indented(data).splitlines()),
    "indented, behind a logger": lambda data: b"INFO:root:" + indented(data, b"\nINFO:root:"),
    "on one line": lambda data: b"".join(lines_of(data)),
}
