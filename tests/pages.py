"""Looks inside a page, whose data is packed."""

import base64
import gzip
import re


def decoded(page):
    """The page with its data unpacked and without Plotly."""
    packed = re.search(r'id="data">([^<]*)<', page)[1]
    return re.sub(r'id="(data|plotly)">[^<]*<', "", page) + gzip.decompress(base64.b64decode(packed)).decode()
