"""Compares guard settings over an archive, and recommends one."""

from msgspec import Struct

from loopscan.replay import releases
from loopscan.replay.releases import NUMBER_KEYS, GuardSettings, parse_release
from loopscan.replay.sessions import Replay, threshold_settings


class Option(Struct):
    guard: str
    limit: int | None
    sessions: int
    loops: int
    loops_stopped: int
    calls_saved: int
    usd_saved: float | None
    usd_estimated: bool
    healthy_runs_cut: int


class Recommendation(Struct):
    guard: str
    limit: int | None
    snippet: str


class Replayed(Struct):
    replays: list[Replay]
    configured: list[Option]
    """The user's own settings over the whole archive, where they are not among the options."""
    options: list[Option]
    recommendation: Recommendation | None
    """Among the harness's own settings."""
    own_guard: Recommendation | None
    """How to switch on loopscan's guard, if that would have helped and done no harm."""


def tune(asked: list[Replay], choices: list[Replay]) -> Replayed:
    options = _compare(choices)
    configured = [option for option in _compare(asked) if options and option not in options]
    return Replayed(asked, configured, options, _recommend(options, choices), _offer_own_guard(asked))


def _compare(replays: list[Replay]) -> list[Option]:
    grouped: dict[tuple[str, int | None], list[Replay]] = {}
    for replay in replays:
        grouped.setdefault((replay.guard, replay.limit), []).append(replay)
    everywhere = max((len(group) for (guard, _), group in grouped.items() if guard == "openclaw"), default=0)
    return [
        Option(
            guard,
            limit,
            len(group),
            sum(replay.loops for replay in group),
            sum(replay.loops_stopped for replay in group),
            sum(replay.saved.calls for replay in group),
            round(sum(replay.saved.cost_usd or 0 for replay in group), 6) or None,
            any(replay.saved.cost_estimated for replay in group),
            sum(replay.healthy_runs_cut for replay in group),
        )
        for (guard, limit), group in sorted(grouped.items(), key=lambda item: (item[0][0].startswith("max-"), item[0]))
        # A threshold that some of the releases ignore is no option.
        if guard != "openclaw" or len(group) == everywhere
    ]


def _offer_own_guard(asked: list[Replay]) -> Recommendation | None:
    own = [replay for replay in asked if replay.guard == "loopscan"]
    setups = sorted({replay.setup for replay in own if replay.setup and replay.loops_stopped})
    is_safe = not any(replay.healthy_runs_cut for replay in own)
    return Recommendation("loopscan", None, "\n".join(setups)) if setups and is_safe else None


def _recommend(options: list[Option], replays: list[Replay]) -> Recommendation | None:
    """The setting that saves most while cutting no healthy run, the loosest among equals."""
    has_openclaw = any(option.guard == "openclaw" for option in options)
    # OpenClaw has no cap on turns or calls to set.
    settable = [option for option in options if option.guard.startswith("openclaw" if has_openclaw else "max-")]
    safe = [option for option in settable if option.loops_stopped and not option.healthy_runs_cut]
    best = max(safe, key=lambda option: (option.calls_saved, option.limit or 0), default=None)
    if best is None:
        return None
    if best.guard == "max-turns":
        return Recommendation(best.guard, best.limit, f"Runner.run(agent, input, max_turns={best.limit})")
    if best.guard == "max-tool-calls":
        return Recommendation(
            best.guard, best.limit, f"if calls_in_this_run > {best.limit}: stop()  # in your tool loop"
        )
    versions = [release.version for replay in replays if (release := parse_release(replay.release or ""))]
    settings, fields = threshold_settings(best.limit or 0), ["enabled: true"]
    if max(versions) < releases.FIXED_THRESHOLDS and settings != GuardSettings():
        fields += [f"{NUMBER_KEYS[name]}: {getattr(settings, name)}" for name in ("warning", "critical", "breaker")]
    body = "".join(f"    {field},\n" for field in fields)
    return Recommendation(best.guard, best.limit, f"tools: {{\n  loopDetection: {{\n{body}  }},\n}}")
