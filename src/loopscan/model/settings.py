"""Everything that changes what a scan finds or quotes."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Redaction = Literal["secrets", "strict", "none"]
Count = Annotated[int, Meta(ge=2)]
Positive = Annotated[float, Meta(ge=0)]


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True):
    repeat: Count = 3
    repeat_without_results: Count = 5
    same_error: Count = 5
    same_result: Count = 4
    parallel_duplicates: Count = 5
    busy_wait: Count = 30
    busy_wait_seconds: Positive = 10.0
    text_repeats: Count = 10
    storm_runs: Count = 10
    storm_seconds: Positive = 30.0


class Price(Struct, frozen=True, forbid_unknown_fields=True):
    """US dollars per million tokens."""

    input: Positive
    output: Positive
    cache_read: Positive | None = None
    cache_write: Positive | None = None
    cache_write_hour: Positive | None = None


class Provider(Struct, frozen=True, forbid_unknown_fields=True):
    """An endpoint for `loopscan probe`."""

    base_url: str
    key_env: str = ""
    models: tuple[str, ...] = ()


class Dismissal(Struct, frozen=True, forbid_unknown_fields=True):
    """A finding, or a group of them, that someone has looked at and wants to hear no more of."""

    id: str
    reason: Annotated[str, Meta(min_length=1)]

    def __post_init__(self) -> None:
        if len(self.id) not in (8, 16) or self.id.strip("0123456789abcdef"):
            raise ValueError("a dismissal takes the whole id of a finding or a group, as `loopscan analyze` prints it")


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    thresholds: Thresholds = Thresholds()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    repeatable_tools: tuple[str, ...] = ()
    side_effect_tools: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    """The tools on offer, for logs that do not record them."""
    redact: Redaction = "secrets"
    prices: dict[str, Price] = {}
    providers: dict[str, Provider] = {}
    dismiss: tuple[Dismissal, ...] = ()

    @property
    def by_second(self) -> bool:
        return False


class SettingsBySecond(Settings, frozen=True, tag=True):
    """For a scan whose time filter cuts through a day. Others add up turns by day, which keeps their results small."""

    @property
    def by_second(self) -> bool:
        return True
