"""What all HTML pages share: the templates, the packed data, and a policy under which only our own code runs."""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from loopscan.explain import remedies
from loopscan.outputs import SIGNATURE
from loopscan.report import phrases
from loopscan.report.log_names import short_paths
from loopscan.version import __version__

_TEMPLATES = Path(__file__).with_name("templates")
_JINJA = Environment(
    loader=FileSystemLoader(_TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_JINJA.globals.update(phrases=phrases, remedies=remedies, short_paths=short_paths, version=__version__)

# A page's files are joined in this order. Its last script starts it.
_STYLES = {
    "report.html": ("report", "explorer"),
    "dashboard.html": ("bars", "dashboard"),
    "comparison.html": ("comparison",),
}
_SCRIPTS = {
    "report.html": (
        *("page", "wording", "charts", "ticks", "bands", "timeline"),
        *("quotes", "transcript", "explorer", "report"),
    ),
    "dashboard.html": (
        *("page", "wording", "charts", "ledger", "rates", "address", "bars"),
        *("money", "models", "days", "trend", "incidents", "dashboard"),
    ),
}


def _breakable(text: str) -> Markup:
    """A path that is too long for a phone may wrap after its slashes, instead of within a word."""
    return Markup("<wbr>").join(re.split(r"(?<=/)", text) if re.search(r"\S{36}", text) else [text])


_JINJA.filters.update(number="{:,}".format, breakable=_breakable)


def now() -> str:
    return f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"


def macros(template: str) -> Any:
    return _JINJA.get_template(template).module


@cache
def _joined(pattern: str, names: tuple[str, ...]) -> str:
    return "\n".join((_TEMPLATES / pattern.format(name)).read_text("utf-8") for name in names)


@cache
def plotly_source() -> str:
    from plotly.offline import get_plotlyjs

    source: str = get_plotlyjs()
    return source


@cache
def _packed_plotly() -> tuple[str, str]:
    return _packed([plotly_source().encode()]), _hash(plotly_source())


@cache
def _unused_styles() -> list[str]:
    """Plotly adds a style sheet for maps, which the policy would refuse, unless an element has that sheet's id."""
    return re.findall(r'getElementById\("([0-9a-f]{64})"\)', plotly_source())


def _packed(pieces: Iterable[bytes]) -> str:
    gzip = zlib.compressobj(wbits=16 + zlib.MAX_WBITS)
    return base64.b64encode(b"".join([*map(gzip.compress, pieces), gzip.flush()])).decode()


def _json(data: Any) -> Iterator[bytes]:
    """An iterator of names and values is an object, of which only one value need be in memory at a time."""
    if not isinstance(data, Iterator):
        yield orjson.dumps(data)
        return
    yield b"{"
    for number, (name, value) in enumerate(data):
        yield b"%b%b:" % (b"," if number else b"", orjson.dumps(name))
        yield from _json(value)
    yield b"}"


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def render(template: str, data: Any = None, plotly_url: str | None = None, **context: Any) -> str:
    """Plotly is packed into the page, unless `plotly_url` names a copy that several pages share."""
    style, script = (
        _joined("styles/{}.css", ("base", *_STYLES.get(template, ()))),
        _joined("scripts/{}.js", _SCRIPTS.get(template, ())),
    )
    plotly, plotly_source_allowed = ("", "'self'") if plotly_url or not script else _packed_plotly()
    scripts = f"{_hash(script)} {plotly_source_allowed}" if script else "'none'"
    # Plotly adds empty style elements and fills them through the DOM, hence the hash of nothing.
    allowed = f"script-src {scripts}; style-src {_hash(style)} {_hash('')}; img-src data:"
    policy = f"default-src 'none'; {allowed}; base-uri 'none'; form-action 'none'"
    return _JINJA.get_template(template).render(
        signature=Markup(SIGNATURE),
        policy=Markup(policy),
        style=Markup(style),
        code=Markup(script),
        data=Markup(_packed(_json(data))) if script else "",
        plotly=Markup(plotly),
        plotly_url=plotly_url,
        unused_styles=_unused_styles() if script else [],
        **context,
    )
