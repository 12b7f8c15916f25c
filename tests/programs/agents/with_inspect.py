"""An Inspect task with one sample."""

import subprocess
import sys

import inspect_ai
from inspect_ai.agent import react
from inspect_ai.dataset import Sample
from inspect_ai.tool import tool


@tool
def shell():
    async def execute(command: str) -> str:
        """Runs a shell command.

        Args:
            command: The command.
        """
        done = subprocess.run(command, shell=True, capture_output=True, text=True)
        return done.stdout + done.stderr

    return execute


url, prompt, name = sys.argv[1:]
task = inspect_ai.Task([Sample(prompt)], solver=react(prompt=None, tools=[shell()], submit=False), name="notes")
options = {"log_dir": ".", "log_format": name.rpartition(".")[2], "display": "none", "log_model_api": False}
inspect_ai.eval(task, "openai-api/scripted/scripted", model_base_url=f"{url}/v1", **options)
