"""Gemini's contents and parts, which its API, Gemini CLI, Qwen Code and ADK share."""
