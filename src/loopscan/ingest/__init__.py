"""From paths to sessions. Containers turn bytes into records; dialects turn records into events."""
