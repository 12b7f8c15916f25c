"""What the error of a request or a run means: a budget that ran out, or a fault of the provider."""

import re
from typing import Literal, get_args

from loopscan.model.events import Marker, Session, Turn
from loopscan.model.harness import BudgetKind, Harness
from loopscan.model.payloads import text_of

ProviderKind = Literal["auth", "rate-limit", "timeout", "server", "rejected"]
ErrorKind = BudgetKind | ProviderKind

PROVIDER_KINDS: tuple[ProviderKind, ...] = get_args(ProviderKind)
BUDGET_KINDS: tuple[BudgetKind, ...] = get_args(BudgetKind)

# Providers word a per-minute limit like a spent quota, and name its period only far down in the message.
_READ = 4000
_BRIEF_LIMIT = r"per.?(?:min|sec)|\b[rt]pm\b|(?:retry|try again) (?:in|after) [\d.]{1,20}(?: ?m?s\b| sec|\.\d{3})"
_LASTING_LIMIT = r"per.?(?:day|month)|daily|monthly|\b[rt]pd\b|limit: 0\b|insufficient_quota"


def errors_in(session: Session) -> list[tuple[ErrorKind | None, Turn | Marker]]:
    events: list[Turn | Marker] = [turn for turn in session.turns if turn.error]
    events += [marker for marker in session.markers if marker.kind == "error"]
    return [(_kind_of(event, session.harness), event) for event in sorted(events, key=lambda event: event.step)]


def error_text(event: Turn | Marker) -> str:
    return event.error if isinstance(event, Turn) else text_of(event.text)


def _kind_of(event: Turn | Marker, harness: Harness) -> ErrorKind | None:
    text = error_text(event)
    budget = harness.budget_in(text)
    if budget == "quota" and _is_brief_limit(text[:_READ].lower()):
        return "rate-limit"
    return budget or next((kind for kind in PROVIDER_KINDS if harness.says(kind).within(text)), None)


def _is_brief_limit(text: str) -> bool:
    return bool(re.search(_BRIEF_LIMIT, text)) and not re.search(_LASTING_LIMIT, text)
