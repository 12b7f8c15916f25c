"""The guard as a command that a harness runs around each tool call. Its imports must stay light."""

NAMES = "claude-code", "codex", "gemini", "openclaw"
