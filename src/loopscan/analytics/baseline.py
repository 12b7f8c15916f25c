"""The findings of an earlier report, which a CI job has already accepted."""

from pathlib import Path

from loopscan.config import read_text
from loopscan.errors import LoopscanError
from loopscan.model.payloads import dig, objects, parsed, string


def read_baseline(path: Path) -> frozenset[str]:
    findings = dig(parsed(read_text(path)), "findings")
    if not isinstance(findings, list):
        raise LoopscanError(f"{path} is no baseline. Make one with: loopscan audit PATH --format json > {path}")
    return frozenset(string(finding.get("id")) for finding in objects(findings))
