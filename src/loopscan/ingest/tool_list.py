"""The file given with `--tools`."""

from pathlib import Path

from loopscan.config import read_text
from loopscan.errors import LoopscanError
from loopscan.ingest.formats.api.catalogue import declared_names
from loopscan.model.payloads import dig, parsed


def read_tool_list(path: Path) -> tuple[str, ...]:
    """Names one to a line, or JSON: a list of names or tool definitions, bare or under `tools`."""
    content = parsed(read_text(path))
    if not isinstance(content, str):
        names = declared_names(dig(content, "tools") or dig(content, "result", "tools") or content)
    elif content.lstrip().startswith(("{", "[")):
        raise LoopscanError(f"{path} is not valid JSON.")
    else:
        names = {name for line in content.splitlines() for name in line.partition("#")[0].replace(",", " ").split()}
    if not names:
        raise LoopscanError(f"{path} names no tools. Give one name a line, or a JSON list of names or definitions.")
    return tuple(sorted(names))
