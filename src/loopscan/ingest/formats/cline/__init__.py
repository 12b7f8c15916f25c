"""Cline, and Roo Code, which began as a fork of it."""
