"""Tool loops: one incremental engine, which a scan, `watch` and the guard all drive."""
