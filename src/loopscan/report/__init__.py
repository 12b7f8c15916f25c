"""From results to what people and pipelines read."""
