"""VCR cassettes (vcrpy, go-vcr, Ruby VCR) as JSON records.

Cassettes carry `!!python/object` tags, which a safe loader rejects and an unsafe one runs. So values are built
straight from the parser's events: tags are ignored, and depth and alias growth are counted on the way.
"""

import base64
from typing import Any

import orjson
import yaml

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import unpack_value
from loopscan.ingest.limits import YAML_DEPTH, YAML_GROWTH
from loopscan.model.payloads import Buffer, obj, objects

_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_CONSTANTS = {"null": None, "~": None, "": None, "true": True, "false": False}


def interactions(data: bytes) -> list[Buffer]:
    try:
        cassette = obj(_plain_data(data))
    except (yaml.YAMLError, ValueError, KeyError) as error:
        mark = getattr(error, "problem_mark", None)
        raise Unreadable("not valid YAML" + (f" near line {mark.line + 1}" if mark else "")) from None
    return [orjson.dumps(item) for item in objects(cassette.get("interactions") or cassette.get("http_interactions"))]


def _plain_data(data: bytes) -> Any:
    anchors: dict[str | None, tuple[Any, int]] = {}
    top: list[Any] = []
    open_nodes: list[tuple[list[Any], str | None, int]] = [(top, None, 0)]
    size = 0
    for event in yaml.parse(data, _PARSER):
        if isinstance(event, yaml.CollectionStartEvent):
            if len(open_nodes) > YAML_DEPTH:
                raise Unreadable(f"YAML nested deeper than the limit of {YAML_DEPTH} levels")
            open_nodes.append(([], event.anchor, size))
            size += 1
            continue
        if isinstance(event, yaml.CollectionEndEvent):
            children, anchor, size_before = open_nodes.pop()
            value = _mapping(children) if isinstance(event, yaml.MappingEndEvent) else children
        elif isinstance(event, yaml.ScalarEvent):
            value, anchor, size_before = _scalar(event), event.anchor, size
            size += 1 + len(value if event.anchor and isinstance(value, str) else event.value)
        elif isinstance(event, yaml.AliasEvent):
            (value, weight), anchor, size_before = anchors[event.anchor], None, size
            size += weight
            if size > YAML_GROWTH * len(data) + 1_000_000:
                raise Unreadable(f"YAML aliases expand to more than the limit of {YAML_GROWTH} times the file's size")
        else:
            continue
        if anchor:
            anchors[anchor] = value, size - size_before
        open_nodes[-1][0].append(value)
    return top[0] if top else None


def _mapping(children: list[Any]) -> dict[str, Any]:
    return {key: value for key, value in zip(children[::2], children[1::2], strict=True) if isinstance(key, str)}


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.tag and event.tag.endswith("binary"):
        return unpack_value(base64.b64decode(text)).decode(errors="replace")
    if not event.implicit[0]:
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    return int(text) if len(text) < 18 and text.isascii() and text.isdigit() else text
