"""The data behind a page's charts, thinned to a number of points that does not grow with the session."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import TypeVar

import polars as pl

from loopscan.analytics.frame import to_frame
from loopscan.detect.incident import Incident
from loopscan.detect.verdict import verdict_on
from loopscan.explain.evidence import Quoter
from loopscan.explain.findings import wasted_turns
from loopscan.explain.prices import estimate
from loopscan.model.costs import Spend
from loopscan.model.events import Call, Event, Run, Session, Turn
from loopscan.model.payloads import Json, epoch, text_of
from loopscan.model.settings import Price
from loopscan.redact.redactor import Redactor

T = TypeVar("T")

_TOOL_LANES = 10
USER, MODEL, OTHER_TOOLS = "user", "model", "other tools"


def thinned(items: Sequence[T], most: int) -> list[T]:
    """Evenly spaced, keeping the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(n * (len(items) - 1) / (most - 1))] for n in range(most)]


class Timelines:
    """Charts of one session. Points name their step, and `steps` holds what a click on each shows."""

    def __init__(self, session: Session, redactor: Redactor, prices: dict[str, Price], points: int) -> None:
        self._session, self._redactor, self._prices, self._points = session, redactor, prices, points
        self._quoter = Quoter(redactor, session.source, 300)
        events: list[Run | Event] = [*session.runs, *session.turns, *session.calls, *session.markers]
        self._events = {event.step: event for event in events}
        self._order = sorted(
            step for step, event in self._events.items() if not isinstance(event, Turn) or not event.calls
        )
        self.steps: dict[str, Json] = {}

    def position(self, step: int) -> int:
        """Steps as a reader counts them: a call with its turn and result is one."""
        return bisect_left(self._order, step) + 1

    def overview(self) -> Json:
        frame = to_frame([self._session], self._redactor, with_text=False).lazy()
        frame = frame.with_columns(pl.col("time").dt.epoch("ms").forward_fill().backward_fill())
        kind, status = pl.col("kind"), pl.col("status")
        shown = frame.filter(pl.col("step").is_in(self._order), kind != "tool_result").collect()
        busiest = shown["tool"].drop_nulls().value_counts().sort("count", "tool", descending=[True, False])["tool"]
        tools = busiest.head(_TOOL_LANES).to_list()
        lane = (
            pl.when((kind == "user") | (status == "nudge"))
            .then(0)
            .when(kind != "tool_call")
            .then(1)
            .otherwise(
                pl.col("tool").replace_strict(
                    tools, range(2, 2 + len(tools)), default=2 + len(tools), return_dtype=pl.Int32
                )
            )
        )
        mark = (
            pl.when(status.is_in(["error", "blocked"]))
            .then(pl.lit("error"))
            .when(status == "compaction")
            .then(pl.lit("compaction"))
            .when(status.is_in(["length", "aborted", "abort", "budget", "guard-stop"]))
            .then(pl.lit("stop"))
            .when(lane == 0)
            .then(pl.lit("user"))
            .when(kind == "tool_call")
            .then(pl.lit("call"))
            .otherwise(pl.lit("reply"))
        )
        points = shown.select("step", "time", lane=lane, mark=mark).with_row_index("place")
        width = 1
        while (kept := _one_per_bin(points, width)).height > self._points and width < points.height:
            width *= 2
        self._describe(kept["step"].to_list())
        return {
            "lanes": [
                USER,
                MODEL,
                *(tool[:24] for tool in tools),
                *([OTHER_TOOLS] if len(busiest) > len(tools) else []),
            ],
            "points": [point | {"x": self.position(point["step"])} for point in kept.drop("place").to_dicts()],
            "usage": self._usage(),
            "thinned": width > 1,
        }

    def loop(self, incident: Incident, most: int) -> Json:
        turns, _ = wasted_turns(incident)
        charged = {turn.step: turn for turn in turns}
        usd = [self._cost(turn) for turn in turns]
        unit = "USD" if any(usd) else "tokens" if any(_tokens(turn) for turn in turns) else "steps"
        amounts = []
        for number, event in enumerate(incident.events):
            turn = charged.pop(event.turn.step if isinstance(event, Call) else event.step, None)
            measured = 0.0 if turn is None else self._cost(turn) if unit == "USD" else _tokens(turn)
            amounts.append(min(number, 1) if unit == "steps" else measured)
        times = [epoch(event.time) for event in incident.events]
        waste, lanes = list(accumulate(amounts)), dict[object, int]()
        rows = []
        for number in thinned(range(len(incident.events)), most):
            event, time, before = incident.events[number], times[number], times[max(0, number - 1)]
            key = (
                (event.name, bytes(event.arguments) if incident.kind == "cycle" else b"")
                if isinstance(event, Call)
                else None
            )
            verdict = verdict_on(event, self._session.harness) if isinstance(event, Call) else "ok"
            rows.append(
                {
                    "n": number + 1,
                    "step": event.step,
                    "time": time and round(time * 1000),
                    "gap": round(time - before, 1) if time and before and number else None,
                    "waste": round(waste[number], 6),
                    "lane": min(lanes.setdefault(key, len(lanes)), _TOOL_LANES - 1),
                    "mark": {"failed": "error", "blocked": "stop"}.get(verdict, "call"),
                }
            )
        self._describe([row["step"] for row in rows])  # type: ignore[misc]
        tools = [self._redactor.name(key[0])[:24] if isinstance(key, tuple) else MODEL for key in lanes][:_TOOL_LANES]
        names = [
            f"{tool} #{tools[: n + 1].count(tool)}" if tools.count(tool) > 1 else tool for n, tool in enumerate(tools)
        ]
        if len(lanes) > _TOOL_LANES:
            names[-1] = "other calls"
        return {"points": rows, "lanes": names, "unit": unit}

    def span(self, incident: Incident) -> Json:
        edges = incident.events[0], incident.events[-1]
        return {
            "x": [self.position(e.step) for e in edges],
            "time": [(t := epoch(e.time)) and round(t * 1000) for e in edges],
        }

    def _cost(self, turn: Turn) -> float:
        usage = turn.usage
        if usage is None or usage.cost > 0 or not _tokens(turn):
            return max(usage.cost, 0.0) if usage else 0.0
        return (
            estimate(Spend(turn.model, usage.input, usage.output, usage.cache_read, usage.cache_write), self._prices)
            or 0.0
        )

    def _usage(self) -> Json:
        turns = [turn for turn in self._session.turns if turn.usage and (turn.usage.input > 0 or turn.usage.cost > 0)]
        rows = thinned(list(zip(turns, accumulate(map(self._cost, turns)), strict=True)), self._points // 3)
        return {
            "x": [self.position(turn.step) for turn, _ in rows],
            "time": [(time := epoch(turn.time)) and round(time * 1000) for turn, _ in rows],
            "context": [turn.usage.input if turn.usage and 0 < turn.usage.input < 2**50 else None for turn, _ in rows],
            "cost": [round(total, 6) for _, total in rows] if rows and rows[-1][1] else [],
        }

    def _describe(self, steps: list[int]) -> None:
        quoter = self._quoter
        for step in steps:
            if str(step) in self.steps:
                continue
            event = self._events[step]
            result = quoter.result(event) if isinstance(event, Call) else None
            if isinstance(event, Run):
                title, text = "User", quoter.text(text_of(event.prompt))
            elif isinstance(event, Call):
                title, text = self._redactor.name(event.name)[:80], quoter.arguments(event)
            else:
                title, text = "Model" if isinstance(event, Turn) else event.kind.capitalize(), quoter.event(event).text
            where = f"step {self.position(step)}, {quoter.where(event.origin, event.at)[:120]}"
            self.steps[str(step)] = {"title": title, "where": where, "text": text, "result": result and result.text}


def _one_per_bin(points: pl.DataFrame, width: int) -> pl.DataFrame:
    """Every lane and every kind of mark survives in each stretch of the session."""
    return points.filter(pl.struct(pl.col("place") // width, "lane", "mark").is_first_distinct())


def _tokens(turn: Turn) -> int:
    return min(max(turn.usage.input + turn.usage.output, 0), 2**40) if turn.usage else 0
