"""Adds up tokens and money. Spending and waste are read off one meter, so waste is always a part of spending."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from operator import attrgetter

from loopscan.explain.prices import Parts, charge, price_of
from loopscan.explain.runs import Ends
from loopscan.explain.usage import beyond, lacks_cost, measure, summed
from loopscan.model.costs import USD_PER_TOKEN, Cost, Subtotal, Waste
from loopscan.model.events import Call, Session, Turn, Usage
from loopscan.model.payloads import Stamp, amount, count, epoch
from loopscan.model.settings import Price, Settings
from loopscan.redact.redactor import Redactor

_DAY = 86400
_STEP = attrgetter("step")

_Key = tuple[str, float | None]
"""A model as the log names it, and the start of a period."""


class Meter:
    """A turn that lacks a model or a time takes them from the nearest turn that has them."""

    def __init__(self, session: Session, settings: Settings, redactor: Redactor) -> None:
        self._session, self._settings, self._redactor = session, settings, redactor
        self._by_day = not settings.by_second

    def spent(self, runs: Iterable[Ends]) -> list[Subtotal]:
        session = self._session
        rows = self._subtotals(session.turns, self._scale if session.total else None)
        for run in runs:
            self._row(rows, self._key_of_run(*run)).runs += 1
        if session.total and session.turns and (rest := self._rest) is not None:
            self._add(self._row(rows, key := self._key(session.turns[-1])), key[0], rest, self._scale)
            for row in rows.values():  # the total covers every turn, and is no estimate if it has a cost
                row.unmeasured_turns, row.estimated = 0, row.estimated and self._scale is None
        return list(rows.values())

    def waste(self, turns: Sequence[Turn], calls: Sequence[Call], run: Ends | None, is_loop: bool) -> Waste:
        """`run` is the one in which the incident began."""
        rows = self._subtotals(turns, self._scale)
        for row in rows.values():
            row.calls = 0
        for call in calls:
            self._row(rows, self._key(call.turn)).calls += 1
        if run:
            self._row(rows, self._key_of_run(*run)).runs = 1
        waste = Waste(len(calls))
        waste.add_up(list(rows.values()))
        if is_loop and turns:
            waste.carried_tokens, waste.carried_usd = self._carried(turns)
        return waste

    def cost(self, turns: Iterable[Turn]) -> Cost:
        cost = Cost()
        cost.add_up(list(self._subtotals(turns, self._scale).values()))
        return cost

    def model_of(self, turn: Turn) -> str:
        return self._redactor.name(self._model(turn))

    def _subtotals(self, turns: Iterable[Turn], scale: float | None) -> dict[_Key, Subtotal]:
        groups: dict[_Key, list[Turn]] = {}
        own: list[Turn] = []
        model, time, by_day = None, None, self._by_day
        for turn in turns:  # runs for every turn of every log, and neighbours mostly share their key
            now = turn.time
            if by_day and type(now) is str and now[-1:] == "Z":
                now = now[:10]
            if now != time or turn.model != model or not (now and model):
                model, time, own = turn.model, now, groups.setdefault(self._key(turn), [])
            own.append(turn)
        rows: dict[_Key, Subtotal] = {}
        for key, members in groups.items():
            row = self._row(rows, key)
            logged, unlogged = measure(row, members)
            for usages in logged, unlogged:
                if usages:
                    self._add(row, key[0], summed(usages), scale)
        return rows

    def _row(self, rows: dict[_Key, Subtotal], key: _Key) -> Subtotal:
        return rows.get(key) or rows.setdefault(key, Subtotal(self._redactor.name(key[0]), key[1]))

    def _add(self, row: Subtotal, model: str, usage: Usage, scale: float | None) -> None:
        if not (usage.input or usage.output or usage.cost):
            return
        row.input_tokens += usage.input
        row.output_tokens += usage.output
        row.cache_read_tokens += usage.cache_read
        row.cache_write_tokens += usage.cache_write
        parts = self._parts(model, usage)
        listed = sum(parts) if parts else 0.0
        if usage.cost:
            usd = usage.cost
        elif scale is not None:
            usd, row.estimated = scale * (listed or (usage.input + usage.output) * USD_PER_TOKEN), True
        elif parts:
            usd, row.estimated = listed, True
        else:
            row.unpriced_tokens += usage.input + usage.output
            return
        row.usd = (row.usd or 0.0) + usd
        if parts and listed:
            factor = usd / listed
            row.input_usd += parts[0] * factor
            row.output_usd += parts[1] * factor
            row.cache_read_usd += parts[2] * factor
            row.cache_write_usd += parts[3] * factor

    def _parts(self, model: str, usage: Usage) -> Parts | None:
        price = self._price(model)
        return charge(usage, price) if price else None

    def _price(self, model: str) -> Price | None:
        # A session names one provider, which says nothing certain of the models that it switched to.
        session = self._session
        return price_of(model, session.provider, self._settings.prices) or (
            price_of(model, "", self._settings.prices) if session.provider and self._changes_model else None
        )

    @cached_property
    def _changes_model(self) -> bool:
        return len({turn.model for turn in self._session.turns if turn.model}) > 1

    @cached_property
    def _rest(self) -> Usage | None:
        """What the harness's own total has beyond the sum of the turns."""
        total = self._session.total
        if total is None or not (total.input or total.output or total.cost):
            return None
        total, turns = summed([total]), summed([turn.usage for turn in self._session.turns if turn.usage])
        rest = beyond(total, turns)
        if not (rest.input or rest.output or any(map(lacks_cost, self._session.turns))):
            rest.cost = max(0.0, total.cost - turns.cost)
        return rest

    @cached_property
    def _scale(self) -> float | None:
        """Where only the whole session's cost is logged: the factor by which the turns' estimates add up to it."""
        total, rest, turns = self._session.total, self._rest, self._session.turns
        if not (total and rest and turns):
            return None
        left = amount(total.cost) - sum([amount(turn.usage.cost) for turn in turns if turn.usage])
        if left <= 0:
            return None
        rows = self._subtotals(filter(lacks_cost, turns), 1.0)
        self._add(self._row(rows, key := self._key(turns[-1])), key[0], rest, 1.0)
        return left / (sum([row.usd or 0.0 for row in rows.values()]) or left)

    def _carried(self, charged: Sequence[Turn]) -> tuple[int | None, float | None]:
        """The context grows by what each turn adds, and keeps it until it shrinks, as after a compaction."""
        turns, steps = self._session.turns, {turn.step for turn in charged}
        last, added, size, was_charged = max(steps), 0, 0, False
        tokens, usd = 0, None
        for turn in islice(turns, bisect_right(turns, min(steps), key=_STEP) - 1, None):
            if not (turn.usage and (now := count(turn.usage.input))):
                continue
            added = 0 if now < size else added + (now - size if was_charged else 0)
            size, was_charged = now, turn.step in steps
            if turn.step > last:
                if not added:
                    break
                tokens += added
                if (cost := self._cost_of_reading(turn, turn.usage)) is not None:
                    usd = (usd or 0.0) + cost * added / now
        return tokens or None, usd and round(usd, 6)

    def _cost_of_reading(self, turn: Turn, usage: Usage) -> float | None:
        self._add(row := Subtotal("", None), self._model(turn), summed([usage]), self._scale)
        return row.input_usd + row.cache_read_usd + row.cache_write_usd or None

    def _key(self, turn: Turn) -> _Key:
        return turn.model or self._model(turn), self._period(turn)

    def _key_of_run(self, first: Turn, last: Turn) -> _Key:
        """A run counts for the time at which it began, and for the model that it ended on, as after a fallback."""
        return self._model(last), self._period(first)

    def _model(self, turn: Turn) -> str:
        return turn.model or _nearest(self._named, turn).model

    def _period(self, turn: Turn) -> float | None:
        return _period_at(turn.time, self._by_day) or _period_at(_nearest(self._timed, turn).time, self._by_day)

    @cached_property
    def _named(self) -> list[Turn]:
        return [turn for turn in self._session.turns if turn.model]

    @cached_property
    def _timed(self) -> list[Turn]:
        return [turn for turn in self._session.turns if turn.time and epoch(turn.time)]


def _nearest(turns: list[Turn], turn: Turn) -> Turn:
    return turns[max(0, bisect_right(turns, turn.step, key=_STEP) - 1)] if turns else turn


def _period_at(time: Stamp, by_day: bool) -> float | None:
    if by_day and type(time) is str and time[-1:] == "Z":
        return _start_of_day(time[:10]) or _floor(time, _DAY)
    return _floor(time, _DAY if by_day else 1)


@lru_cache(maxsize=4096)
def _start_of_day(date: str) -> float | None:
    return _floor(date, _DAY)


def _floor(time: Stamp, length: int) -> float | None:
    seconds = epoch(time)
    return seconds and float(seconds // length * length)
