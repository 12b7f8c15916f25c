"""One module for each harness's own log format."""
