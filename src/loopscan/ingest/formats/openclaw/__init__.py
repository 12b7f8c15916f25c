"""OpenClaw and pi."""
