"""Sizes past which input is refused. Each is far above any real log; docs/limits.md states them."""

RECORD_BYTES = 1 << 30
UNPACKED_BYTES = 4 << 30
UNPACK_RATIO = 500
"""Logs pack about 10 to 1. A pure loop packs far better, so the ratio counts only past UNPACKED_AT_ANY_RATIO."""
UNPACKED_AT_ANY_RATIO = 512 << 20
UNTANGLED_BYTES = 64 << 20
"""What a reader reports in a larger log stands, with no second reading."""
PACKING_DEPTH = 4
YAML_DEPTH = 200
YAML_GROWTH = 20
"""How many times its own size aliases may make a YAML file."""

IN_MEMORY_BYTES = 64 << 20
"""No limit: what is unpacked beyond this goes to a temporary file."""
DIVIDED_BYTES = 8 << 20
"""No limit: a larger file is read bit by bit, and if it holds many sessions, in pieces that workers share."""
PIECE_BYTES = 2 << 20
