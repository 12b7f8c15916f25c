"""Masks secrets in all that is quoted from a log."""
