"""Records to events. One file or folder a format; `ingest/registry.py` lists them."""
