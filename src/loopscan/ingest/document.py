"""What containers hand to readers: numbered JSON records from one source."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, repeat
from typing import Any, Literal

import msgspec
import orjson
from msgspec.json import Decoder

from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.containers.marks import is_part_of_a_log, opening_of_run
from loopscan.ingest.limits import RECORD_BYTES
from loopscan.model.events import Origin
from loopscan.model.payloads import Buffer, Json, loads, obj
from loopscan.model.problems import Problem

Records = Iterable[tuple[int, Buffer]]

Block = tuple[int, int, Buffer]
"""Whole lines: the number of the first, how many there are, and their bytes."""

RECORDS_TO_SNIFF = 200
_PROBLEMS_LISTED = 20
_ODD_FIELDS = 32
_FENCE_OR_PROMPT = rb"```\w*$|==> .* <==$|(?:\(\S+\) )?(?:\[?[\w.-]+@[^\"{]*[$#%]|PS [^\"{]*>|\$)(?: |$)"
_ERROR_PATH = re.compile(r"\.([^.\[`]+)|\[(\d+)\]")


class Shape[T]:
    """Decodes records. A struct may be generic in its fields with few values: a listed word costs no new string."""

    def __init__(self, struct: Any, words: str = "") -> None:
        self._struct, self._words = struct, words

    # Built on first use, because every format is imported to list a folder.
    @cached_property
    def decoder(self) -> Decoder[T]:
        return Decoder(self._struct[str] if self._words else self._struct)

    @cached_property
    def _quick(self) -> Decoder[T]:
        return Decoder(self._struct[Literal[*self._words.split()]]) if self._words else self.decoder

    def decode_lines(self, data: Buffer) -> list[T]:
        try:
            return self._quick.decode_lines(data)
        except msgspec.ValidationError:
            self._quick = self.decoder  # logs with one unlisted word have more
            return self.decoder.decode_lines(data)


class Document:
    """`records` may be called more than once, and starts from the top each time."""

    __slots__ = (
        "blocks",
        "first",
        "hints",
        "lines",
        "noisy",
        "origin",
        "problems",
        "proof",
        "records",
        "refused",
        "size",
        "stored",
    )

    def __init__(self, origin: Origin, records: Callable[[], Records], size: int, problems: list[Problem]) -> None:
        self.origin = origin
        self.records = records
        self.size = size
        self.problems = problems
        self.blocks: Callable[[], Iterable[Block]] | None = None
        """For JSON lines: the same records, many at a time."""
        self.lines: Blob | None = None
        """For JSON lines: their bytes."""
        self.stored: Callable[[], Iterable[object]] | None = None
        """For a database: the rows that the records are made from, if those are cheaper. They tell of a change."""
        self.hints: Json = {}
        """What the container knows beyond the records, such as a database's session id."""
        self.proof: Json = {}
        """The record by which the format was recognised."""
        self.noisy = False
        """Set by readers of logs that are captured from a terminal, where other output between records is normal."""
        self.first: tuple[int, Any] | None = None
        """The first record, if it has been parsed. A whole-file record is the costly one to parse again."""
        self.refused: list[int] = []
        """The positions of what was not understood."""

    def head(self, most: int | None = RECORDS_TO_SNIFF) -> Iterator[Json]:
        """The first objects, for recognising the format."""
        for number, (at, record) in enumerate(islice(self.records(), most)):
            if self.first and not number:
                value = self.first[1]
            else:
                try:
                    value = self._parse(record)
                except ValueError:
                    continue
                self.first = self.first if number else (at, value)
            if isinstance(value, list):
                value = value[0] if value else None
            if isinstance(value, dict):
                yield value

    def values(self, parser: Callable[[Buffer], Any] = loads) -> Iterator[tuple[int, Any]]:
        first, self.first = self.first, None
        for at, record in self.records():
            try:
                yield first or (at, self._parse(record, parser))
            except ValueError as error:
                self.report(at, record, error)
            first = None

    def objects(self) -> Iterator[tuple[int, Json]]:
        return ((at, value) for at, value in self.values() if isinstance(value, dict))

    def decoded[T](self, shape: Shape[T]) -> Iterable[tuple[int, T]]:
        """The records as structs, which skip the fields that nobody asks for. This is the fast way to read."""
        if self.blocks is None:
            return self._decoded_singly(self.records(), shape.decoder)
        return chain.from_iterable(map(self._decoded_at_once, self.blocks(), repeat(shape)))

    def part(self, records: list[tuple[int, Buffer]]) -> Document:
        """The same document with only these records."""
        part = Document(self.origin, records.copy, self.size, self.problems)
        part.hints, part.proof, part.noisy = self.hints, self.proof, self.noisy
        return part

    def _decoded_at_once[T](self, block: Block, shape: Shape[T]) -> Iterable[tuple[int, T]]:
        first, lines, data = block
        try:
            # As many values as lines: so no line is blank, and each value's line is known.
            if len(data) <= RECORD_BYTES and len(values := shape.decode_lines(data)) == lines:
                return enumerate(values, first)
        except ValueError, RecursionError:
            pass
        return self._decoded_singly(enumerate(io.BytesIO(data) if lines > 1 else [data], first), shape.decoder)

    def _decoded_singly[T](self, records: Records, decoder: Decoder[T]) -> Iterator[tuple[int, T]]:
        for at, record in records:
            try:
                if len(record) > RECORD_BYTES:
                    raise ValueError
                yield at, decoder.decode(record)
            except ValueError, RecursionError:
                if (value := self._salvage(at, record, decoder)) is not None:
                    yield at, value

    def _salvage[T](self, at: int, record: Buffer, decoder: Decoder[T]) -> T | None:
        """Decode a record that `decoder` refused, leaving out the fields that have an odd type."""
        try:
            value = self._parse(record)
            for _ in range(_ODD_FIELDS):
                try:
                    return decoder.decode(orjson.dumps(value))
                except msgspec.ValidationError as error:
                    if not _drop_field(value, str(error).rpartition(" - at `$")[2]):
                        break
            raise ValueError("not a record of this format")
        except (ValueError, TypeError) as error:
            self.report(at, record, error)
            return None

    def unread(self, at: int | None, cause: str) -> None:
        """Something that may hold a turn or a call was not understood, so the scan is incomplete."""
        self.refused.append(at or 0)
        if len(self.refused) <= _PROBLEMS_LISTED:
            self.problem(at, cause)
        elif len(self.refused) == _PROBLEMS_LISTED + 1:
            self.problem(at, "more unreadable records follow; they are not listed")

    def problem(self, at: int | None, message: str, fatal: bool = True) -> None:
        is_line = self.origin.unit == "line"
        if at is not None and not is_line:
            message = f"{self.origin.unit} {at}: {message}"
        self.problems.append(Problem(self.origin.source, at if is_line else None, message, fatal))

    @staticmethod
    def _parse(record: Buffer, parser: Callable[[Buffer], Any] = loads) -> Any:
        if len(record) > RECORD_BYTES:
            raise ValueError(f"larger than the limit of {RECORD_BYTES >> 30} GiB a record")
        return parser(record)

    def report(self, at: int, record: Buffer, error: Exception) -> None:
        start = bytes(record[:80]).strip()
        is_noise = (self.noisy and not start.startswith(b'{"')) or re.match(_FENCE_OR_PROMPT, start)
        if not (start or bytes(record).strip()) or (is_noise and not is_part_of_a_log(record)):
            return
        is_cut = self.origin.unit == "line" and start.startswith(b"{") and self._is_cut_last_line(at, record)
        if is_cut and not self._holds_new_run(at, record):
            self.problem(at, "the last line is half written; everything before it was read", fatal=False)
            return
        # Only the parser's words: the line itself may hold a secret.
        self.unread(at, f"unreadable record ({getattr(error, 'msg', error)})")

    def _is_cut_last_line(self, at: int, record: Buffer) -> bool:
        if len(self.refused) > _PROBLEMS_LISTED or len(record) > RECORD_BYTES or not _breaks_off(record):
            return False
        return not any(later > at and bytes(rest[:80]).strip() for later, rest in self.records())

    def _holds_new_run(self, at: int, record: Buffer) -> bool:
        """Where a line is a whole run, far more than a last step is lost. Resent history was read further up."""
        first = opening_of_run(record)
        return bool(first) and not any(first in bytes(other) for place, other in self.records() if place != at)


def first_object(record: Buffer) -> Json:
    """The record, or the first element if it is an array. Empty for anything else."""
    try:
        value = loads(record) if bytes(record[:80]).lstrip()[:1] in (b"{", b"[") else None
    except ValueError:
        return {}
    return obj(value[0] if isinstance(value, list) and value else value)


def _breaks_off(record: Buffer) -> bool:
    """Whether this is good JSON as far as it goes. A crash may leave zeros after the cut."""
    try:
        msgspec.json.decode(bytes(record).rstrip(b"\0\r\n"), type=msgspec.Raw)
    except (ValueError, RecursionError) as error:
        return "truncated" in str(error)
    return False


def _drop_field(value: Any, path: str) -> bool:
    keys: list[Any] = [name or int(index) for name, index in _ERROR_PATH.findall(path)] if path.endswith("`") else []
    if keys[-1:] in (["role"], ["type"]) and len(keys) > 1:  # an unknown tag: the whole object is of no known shape
        keys.pop()
    try:
        for key in keys[:-1]:
            value = value[key]
        del value[keys[-1]]
    except LookupError, TypeError:
        return False
    return True
