"""Measures the loop engine against labelled runs, and fits its weights. See docs/accuracy.md."""
