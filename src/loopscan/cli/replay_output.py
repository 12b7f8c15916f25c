"""Replays as text and as JSON."""

import msgspec
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from loopscan.model.payloads import Json
from loopscan.redact.redactor import inert
from loopscan.replay.releases import FIXED_THRESHOLDS, GuardSettings, parse_release
from loopscan.replay.sessions import Guards, Replay
from loopscan.replay.tuning import Option, Replayed
from loopscan.report import phrases
from loopscan.report.audit_terminal import table_of
from loopscan.report.terminal import facts

_SESSIONS_TOLD = 3


def notes(replayed: Replayed, guards: Guards, has_config: bool) -> list[str]:
    openclaw = [replay for replay in replayed.replays if replay.guard == "openclaw"]
    said = ["A replay is an estimate: a log records neither the guard's state nor what the model would have done next."]
    if openclaw and not has_config:
        said.append("OpenClaw's guard is off by default. It was replayed as if switched on.")
    if assumed := [replay.release for replay in openclaw if replay.release_assumed]:
        said.append(f"Where a log names no release, {assumed[0]} is assumed; set yours with --release.")
    is_fixed = any((r := parse_release(replay.release or "")) and r.version >= FIXED_THRESHOLDS for replay in openclaw)
    if is_fixed and any(settings != GuardSettings(settings.enabled) for settings in guards.openclaw.values()):
        said.append("From release 2026.8.1 only `enabled` counts, so your thresholds have no effect there.")
    return said


def as_data(replayed: Replayed, notes: list[str], problems: list[Json]) -> Json:
    data: Json = msgspec.to_builtins(replayed)
    for replay in data["replays"]:
        replay["saved"] = {key: value for key, value in replay["saved"].items() if key not in ("unpriced", "seconds")}
    return {"schema": 1} | data | {"notes": notes, "problems": problems}


def print_replays(replayed: Replayed, notes: list[str], console: Console) -> None:
    by_session: dict[tuple[str, str], list[Replay]] = {}
    for replay in replayed.replays:
        by_session.setdefault((replay.source, replay.session), []).append(replay)
    for (source, session), replays in by_session.items() if len(by_session) <= _SESSIONS_TOLD else ():
        console.print(Text(f"{inert(source)}, session {session}", "bold"))
        table = facts()
        for replay in replays:
            table.add_row(f"OpenClaw {replay.release}" if replay.release else _name(replay), Text(_story(replay)))
        console.print(Padding(table, (0, 0, 1, 2), expand=False))
    if replayed.options:
        _print_options(replayed, console)
    if replayed.own_guard:
        console.print(Text("To switch on loopscan's guard:\n", "bold"))
        console.print(Text(replayed.own_guard.snippet + "\n", "green"))
    for note in notes:
        console.print(Text(note, "dim"))


def _name(guard: Replay | Option) -> str:
    if guard.guard == "loopscan":
        return "loopscan's guard"
    return f"OpenClaw, critical at {guard.limit}" if guard.guard == "openclaw" else f"{guard.guard} {guard.limit}"


def _story(replay: Replay) -> str:
    parts = [f"Warns at call {replay.warned_at}."] if replay.warned_at else []
    if replay.blocked_at and replay.blocked_at != replay.ended_at:
        parts.append(f"Blocks call {replay.blocked_at}" + (f" ({replay.rule})." if replay.rule else "."))
    elif replay.why_not:
        parts.append(f"Never blocks: {replay.why_not}.")
    elif not (replay.healthy_runs_cut or replay.ended_at):
        parts.append("Refuses no call.")
    if replay.ended_at:
        parts.append(f"Ends the run at call {replay.ended_at}.")
    if replay.saved.calls:
        cost = f" and {phrases.money(replay.saved)}" if replay.saved.cost_usd else ""
        parts.append(f"Saves up to {phrases.plural(replay.saved.calls, 'call')}{cost}.")
    if replay.healthy_runs_cut:
        parts.append(f"Cuts {phrases.plural(replay.healthy_runs_cut, 'healthy run')} short.")
    return " ".join(parts)


def _print_options(replayed: Replayed, console: Console) -> None:
    table = table_of(
        "What each setting would have done", "Guard", "Loops stopped", "Calls saved", "Saved", "Healthy cut"
    )
    best = replayed.recommendation
    asked = [(f"{_name(option)} (yours)", option) for option in replayed.configured]
    for name, option in asked + [(_name(option), option) for option in replayed.options]:
        saved = phrases.dollars(option.usd_saved, option.usd_estimated) if option.usd_saved else "-"
        is_best = (
            best is not None and (option.guard, option.limit) == (best.guard, best.limit) and option in replayed.options
        )
        figures = (
            f"{option.loops_stopped:,} of {option.loops:,}",
            f"{option.calls_saved:,}",
            saved,
            f"{option.healthy_runs_cut:,}",
        )
        table.add_row(name, *figures, style="bold green" if is_best else None)
    console.print(table)
    if best is None:
        console.print("\nNo setting of the harness stops a loop here without cutting a healthy run short.\n")
    else:
        place = " For openclaw.json:" if best.guard == "openclaw" else ""
        console.print(
            Text(f"\nOf the harness's settings, this saves most and cuts no healthy run short.{place}\n", "bold")
        )
        console.print(Text(best.snippet + "\n", "green"))
