"""Model API traffic: Responses, Chat Completions and Anthropic Messages, in any envelope."""
