"""From a session to its findings."""
