"""What V0 and the agent SDK have in common: prompts, refused calls, and the metrics that are kept beside the events."""

import re

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.document import Document
from loopscan.ingest.formats.openhands.harness import HARNESS
from loopscan.model.events import Offer, Session, Turn, Usage
from loopscan.model.payloads import Json, Stamp, amount, count, dig, obj, objects, string

_NAMED_TOOL = r"(?:[Ff]unction|[Tt]ool(?: call)?) '?([\w.-]{1,120})"
_AFTER_AN_ANSWER = "[Stop hook feedback]", "The goal is NOT yet complete"
_COUNTERS = "prompt", "completion", "cache_read", "cache_write"


class Conversation:
    def __init__(self, session: Session, document: Document) -> None:
        self.builder = SessionBuilder(session, document.origin)
        self.offer: Offer | None = None
        self.model = ""

    def read(self, event: Json, at: int, time: Stamp) -> bool:
        """False if the event is of an unknown kind."""
        raise NotImplementedError

    def begin_turn(self, at: int, time: Stamp) -> Turn:
        return self.builder.turn(Turn(self.builder.origin, at, time, self.model, offer=self.offer))

    def message(self, at: int, time: Stamp, text: str, is_automatic: bool = False) -> None:
        """Benchmarks and hooks speak as the user, to send the agent back to work or to correct it in mid-run."""
        if text.startswith(_AFTER_AN_ANSWER):
            self.builder.prompt(at, time, text).trigger = "continuation"
        elif is_automatic or HARNESS.says("continuing-prompt").opens(text):
            self.builder.marker(at, time, "nudge", text)
        else:
            self.builder.prompt(at, time, text)

    def refusal(self, at: int, time: Stamp, error: str, name: str = "") -> None:
        """A call that could not be parsed or validated leaves only its error."""
        named = re.search(_NAMED_TOOL, error[:300])
        name = name or (named[1] if named else "(rejected call)")
        self.builder.rejected(at, time, name, error, self.model).offer = self.offer

    def describe(self, state: Json) -> None:
        """Add the model and the usage from a saved state, or from an evaluation's record of the run."""
        session, metadata = self.builder.session, obj(state.get("metadata"))
        ledgers = list(obj(dig(state, "stats", "usage_to_metrics")).values()) or [state.get("metrics")]
        session.total = total_of(ledgers) or session.total
        settings = dig(state, "agent", "llm") or metadata.get("llm") or metadata.get("llm_config")
        model = string(dig(settings, "model") or state.get("llm_model")) or model_of(ledgers[0])
        self.model = self.model or model
        self.bill([used for ledger in ledgers for used in objects(dig(ledger, "token_usages"))])
        for turn in session.turns:
            turn.model = turn.model or self.model

    def bill(self, usages: list[Json]) -> None:
        """Give each turn the tokens of its response, where the events themselves do not."""


def usage_of(counters: object) -> Usage:
    whole, output, read, written = (count(dig(counters, f"{name}_tokens")) for name in _COUNTERS)
    return Usage(whole, output, read, written)


def total_of(ledgers: list[object]) -> Usage | None:
    """Each of a conversation's models, such as its condenser's, has a ledger of its own."""
    whole, output, read, written = (
        sum(count(dig(ledger, "accumulated_token_usage", f"{name}_tokens")) for ledger in ledgers) for name in _COUNTERS
    )
    cost = sum(amount(dig(ledger, "accumulated_cost")) for ledger in ledgers)
    return Usage(whole, output, read, written, cost) if whole or output or cost else None


def model_of(ledger: object) -> str:
    names = dig(ledger, "model_name"), dig(ledger, "accumulated_token_usage", "model")
    return next((name for name in map(string, names) if name and name != "default"), "")
