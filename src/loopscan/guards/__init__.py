"""Replays of runtime loop guards over recorded sessions."""
