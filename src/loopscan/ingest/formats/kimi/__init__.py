"""Kimi Code, and Kimi CLI before it."""
