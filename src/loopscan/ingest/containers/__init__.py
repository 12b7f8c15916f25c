"""Containers: from bytes to documents of JSON records, whatever dialect those are in."""
