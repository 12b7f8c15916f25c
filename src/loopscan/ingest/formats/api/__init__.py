"""Requests, responses and message lists of the model APIs, whichever program made them."""
