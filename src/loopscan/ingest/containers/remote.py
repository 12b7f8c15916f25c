"""Logs behind a URL."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from loopscan.errors import LoopscanError, Unreadable, missing_extra
from loopscan.ingest.containers.blobs import Spool
from loopscan.ingest.containers.window import Data

_TIMEOUT_SECONDS = 60


def is_url(path: str) -> bool:
    return "://" in path


def is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def without_credentials(url: str) -> str:
    """A link's password or signature must not reach a report."""
    scheme, _, rest = url.partition("?")[0].partition("://")
    host, slash, path = rest.partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def download(url: str) -> bytes:
    """A web address names one file, and tells nothing of changes to it. So it is fetched once, like a pipe."""
    from base64 import b64encode
    from http.client import HTTPException
    from urllib.parse import unquote, urlsplit
    from urllib.request import Request, urlopen

    try:
        parts = urlsplit(url)
        user, _, host = parts.netloc.rpartition("@")
        request = Request(parts._replace(netloc=host).geturl())
        if user:
            request.add_unredirected_header("Authorization", "Basic " + b64encode(unquote(user).encode()).decode())
        with urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
            return bytes(response.read())
    except OSError as error:
        raise Unreadable(f"cannot be fetched ({getattr(error, 'reason', error)})") from None
    except (HTTPException, ValueError) as error:  # their texts quote the address
        raise Unreadable(f"cannot be fetched ({type(error).__name__})") from None


def listing(url: str) -> list[tuple[str, int, str]]:
    """Each object under the URL: its own URL, its size, and a mark that changes with it."""
    with _filesystem(url) as (system, inner):
        found = sorted(system.find(inner, detail=True).items())
        if not found:
            raise Unreadable("nothing found there")
        return [(system.unstrip_protocol(name), info.get("size") or 0, str(system.ukey(name))) for name, info in found]


def fetch(url: str) -> Data:
    with _filesystem(url) as (system, inner), system.open(inner, "rb") as stream:
        return Spool().add(stream)


@contextmanager
def _filesystem(url: str) -> Iterator[tuple[Any, str]]:
    try:
        from fsspec.core import url_to_fs

        yield url_to_fs(url)
    except ImportError:
        raise missing_extra(f"Reading {url.partition('://')[0]}:// URLs", "remote") from None
    except LoopscanError:
        raise
    except Exception as error:  # each store's client has error types of its own
        raise Unreadable(getattr(error, "strerror", None) or str(error)) from None
