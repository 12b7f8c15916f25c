"""From incidents to findings: causes, waste, outcome, evidence and remedies."""
