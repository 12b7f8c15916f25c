"""Many files: shards, workers, the cache and roll-ups. One file takes the same path as a million."""
