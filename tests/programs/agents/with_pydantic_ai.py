"""A Pydantic AI agent that saves its messages."""

import subprocess
import sys
from pathlib import Path

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider


def shell(command: str) -> str:
    """Runs a shell command."""
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return done.stdout + done.stderr


url, prompt, name = sys.argv[1:]
model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=f"{url}/v1", api_key="scripted-key"))
Path(name).write_bytes(Agent(model, tools=[shell]).run_sync(prompt).all_messages_json())
