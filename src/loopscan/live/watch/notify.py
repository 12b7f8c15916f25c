"""Passes a finding on to a command or a webhook. It goes as JSON data, and never into a command line."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, Request, build_opener

from loopscan.errors import LoopscanError
from loopscan.model.payloads import Json, canonical
from loopscan.version import __version__

_COMMAND_SECONDS, _WEBHOOK_SECONDS = 60, 10


class Notifier:
    """Each target has a thread of its own, so that a slow one holds up neither the watch nor the other."""

    def __init__(self, command: str | None, webhook: str | None, warn: Callable[[str], None]) -> None:
        self._command, self._webhook, self._warn = _words(command) if command else [], webhook, warn
        if webhook is not None and not _is_web_address(webhook):
            raise LoopscanError("--webhook takes an http:// or https:// address.")
        self._running, self._posting = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def send(self, finding: Json) -> None:
        if self._command:
            self._running.submit(self._run, finding)
        if self._webhook:
            self._posting.submit(self._post, self._webhook, finding)

    def finish(self) -> None:
        self._running.shutdown()
        self._posting.shutdown()

    def _run(self, finding: Json) -> None:
        data = canonical(finding) + b"\n"
        try:  # standard output is for the findings
            done = subprocess.run(self._command, input=data, stdout=sys.__stderr__, timeout=_COMMAND_SECONDS)
        except (OSError, subprocess.TimeoutExpired) as error:
            self._warn(f"--exec failed: {getattr(error, 'strerror', None) or 'it took too long'}")
        else:
            if done.returncode:
                self._warn(f"--exec failed: exit code {done.returncode}")

    def _post(self, url: str, finding: Json) -> None:
        """No message shows the address, which is often the webhook's secret."""
        # Chat services show `text`, and would take angle brackets in it for mentions and links.
        text = f"loopscan: {finding['verdict']} (session {finding['session']})"
        text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        headers = {"Content-Type": "application/json", "User-Agent": f"loopscan/{__version__}"}
        try:
            request = Request(url, canonical(finding | {"text": text}), headers)
            build_opener(_NoRedirects).open(request, timeout=_WEBHOOK_SECONDS).close()
        except HTTPError as error:
            self._warn(f"--webhook failed: HTTP {error.code}")
        except (OSError, ValueError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            self._warn(f"--webhook failed: {getattr(cause, 'strerror', None) or type(cause).__name__}")


class _NoRedirects(HTTPRedirectHandler):
    """Only the address that the user named is contacted."""

    def redirect_request(self, *_: object) -> None:
        return None


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command, posix=os.name == "posix")
    except ValueError as error:
        raise LoopscanError(f"--exec: {error}") from None
    if not words or shutil.which(words[0]) is None:
        raise LoopscanError(f"--exec: there is no program '{''.join(words[:1])}'. The command is run without a shell.")
    return words


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
