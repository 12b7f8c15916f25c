"""Text as a person would have typed it: escapes decoded, and a command's list of words joined."""

import html
from bisect import bisect_right
from urllib.parse import unquote_to_bytes

from loopscan.redact.syntax import QUOTE, Span, searcher

HINTS = '"-', "'-", "\\u", "\\033", "\\x1b", "&quot;", "&#", "%22"
"""Text that holds none of these is plain already."""

_SPELLED = (
    r"(?=[\\\"'`&%])(?:"  # spares most bytes the alternatives
    rf"(?P<gap>{QUOTE},(?:\s|\\n){{0,40}}+(?:{QUOTE}args{QUOTE}: ?\[(?:\s|\\n){{0,40}}+)?{QUOTE})"
    r"|(?P<colour>\\{1,4}(?:u001[bB]|033|x1b)\[[\d;]{0,12}m)"
    r"|\\{1,4}(?P<escape>u(?![dD][89a-fA-F])[0-9a-fA-F]{4})"
    r"|(?P<entity>&(?:quot|#3[49]|#x2[27]);)"
    r"|%(?:2[027C]|3[AD]|7[BD]))"
)


class Respelled:
    def __init__(self, text: bytes) -> None:
        parts: list[bytes] = []
        self._ends, self._shifts, done, size = list[int](), [0], 0, 0
        for found in searcher(_SPELLED).finditer(text):
            parts += text[done : found.start()], _plain(found.lastgroup, found[found.lastindex or 0])
            done, size = found.end(), size + len(parts[-2]) + len(parts[-1])
            self._ends.append(size)
            self._shifts.append(done - size)
        self.text = b"".join([*parts, text[done:]]) if parts else b""
        """Empty if nothing changed."""

    def original(self, span: Span) -> Span:
        start, end, kind = span
        return (
            start + self._shifts[bisect_right(self._ends, start)],
            end + self._shifts[bisect_right(self._ends, end)],
            kind,
        )


def _plain(kind: str | None, spelled: bytes) -> bytes:
    if kind in ("gap", "colour"):
        return b" " if kind == "gap" else b""
    if kind == "escape":
        return chr(int(spelled[1:], 16)).encode()
    return html.unescape(spelled.decode()).encode() if kind else unquote_to_bytes(spelled)
