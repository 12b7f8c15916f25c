"""A session as the rows of the event frame, with its text masked."""

from operator import attrgetter

import msgspec

from loopscan.explain.runs import run_numbers
from loopscan.ingest.formats.event_frame import Details, Facts, Kind, Row
from loopscan.model.events import Call, Event, Offer, Run, Session, Turn
from loopscan.model.payloads import Payload, Stamp, count, epoch, storable, text_of
from loopscan.redact.redactor import Redactor

_STEP = attrgetter("step")


def rows_of(session: Session, redactor: Redactor) -> list[Row]:
    """Times are in milliseconds."""
    redactor.begin_session()
    return _Rows(session, redactor).all()


class _Rows:
    def __init__(self, session: Session, redactor: Redactor) -> None:
        self._session, self._redactor, self._name = session, redactor, redactor.name
        self._id, self._run = redactor.name(session.id), 0
        self._offer: Offer | None = None
        self._rows: list[Row] = []
        self._details: dict[int | None, Details] = {}
        """By step."""

    def all(self) -> list[Row]:
        session = self._session
        for self._run, run in zip(run_numbers(session), session.runs, strict=True):
            first = len(self._rows)
            if run.prompt:
                self._add("user", run, run.step, run.at, run.time).text = self._text(run.prompt)
            for turn in run.turns:
                self._turn(turn)
            for call in run.calls:
                self._call(call)
            for marker in run.markers:
                row = self._add("marker", marker, marker.step, marker.at, marker.time)
                row.status, row.text = marker.kind, self._text(marker.text)
                if marker.budget:
                    self._details_of(row).budget = marker.budget
            if (run.trigger != "person" or run.sender) and self._rows[first:]:
                details = self._details_of(min(self._rows[first:], key=_STEP))
                details.trigger, details.sender = run.trigger, self._name(run.sender)
        rows = sorted(self._rows, key=_STEP)
        if rows:
            self._details_of(rows[0]).session = self._facts()
        for row in rows:
            if row.step in self._details:
                row.details = msgspec.json.encode(self._details[row.step], order="deterministic").decode()
        return rows

    def _add(self, kind: Kind, event: Run | Event, step: int, at: int, time: Stamp) -> Row:
        origin, seconds = event.origin, epoch(time)
        row = Row(
            session=self._id,
            format=self._session.format,
            run=self._run,
            step=step,
            source=storable(origin.source),
            line=at if origin.unit == "line" else None,
            time=seconds and round(seconds * 1000),
            kind=kind,
        )
        self._rows.append(row)
        return row

    def _details_of(self, row: Row) -> Details:
        return self._details.setdefault(row.step, Details())

    def _turn(self, turn: Turn) -> None:
        row = self._add("assistant", turn, turn.step, turn.at, turn.time)
        row.model, row.status, row.turn_step = self._name(turn.model) or None, turn.stop, turn.step
        row.text = self._text(turn.error or turn.text)
        if turn.error:
            self._details_of(row).said = self._text(turn.said) or ""
        if turn.thinking:
            self._details_of(row).thinking = self._text(turn.thinking) or ""
        if turn.offer != self._offer:
            self._offer = turn.offer
            self._details_of(row).offer = turn.offer and turn.offer.renamed(self._name)
        if usage := turn.usage:
            row.cost_usd = usage.cost or None
            if usage.input or usage.output:
                row.input_tokens, row.output_tokens = count(usage.input), count(usage.output)
                row.cache_read_tokens, row.cache_write_tokens = count(usage.cache_read), count(usage.cache_write)
            if usage.cache_write_hour:
                self._details_of(row).cache_write_hour = usage.cache_write_hour

    def _call(self, call: Call) -> None:
        rows = [row := self._add("tool_call", call, call.step, call.at, call.time)]
        if call.arguments:
            row.arguments = msgspec.json.encode(self._redactor.value(call.decoded_arguments())).decode()
        if call.hosted or call.opaque:
            details = self._details_of(row)
            details.hosted, details.opaque = call.hosted, call.opaque
        if call.result_step:
            rows.append(row := self._add("tool_result", call, call.result_step, call.result_at, call.result_time))
            row.text = self._text(call.result)
            row.exit_code = call.exit_code if abs(call.exit_code or 0) < 2**63 else None
        names = self._name(call.turn.model) or None, self._name(call.name), self._name(call.id.strip("\0")) or None
        for row in rows:
            row.model, row.tool, row.call_id = names
            row.status, row.call_step, row.turn_step = call.status, call.step, call.turn.step

    def _text(self, payload: Payload) -> str | None:
        return self._redactor.text(text_of(payload)) if payload else None

    def _facts(self) -> Facts:
        session, name = self._session, self._name
        names = name(session.provider), name(session.version), name(session.agent), name(session.channel)
        tools = [name(tool) for tool in sorted(session.known_tools)]
        return Facts(storable(session.source), session.label, *names, tools, session.total, session.gaps)
