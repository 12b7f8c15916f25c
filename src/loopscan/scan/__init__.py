"""Many files: shards, workers and the cache. One file takes the same path as a million."""
