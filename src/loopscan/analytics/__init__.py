"""Polars queries over a scan: roll-ups, spend, comparisons and filters."""
