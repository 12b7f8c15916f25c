"""The records that every other package shares: events, findings, results and settings."""
