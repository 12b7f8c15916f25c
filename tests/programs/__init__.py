"""Real agents, and a scripted model to run them against."""
