"""`loopscan watch`: follows logs, and speaks once when an incident opens."""
