"""The model SDKs, LiteLLM and mini-swe-agent: the logs that they write.

Install them into one environment, and list its `bin` in LOOPSCAN_TEST_PROGRAMS:
pip install openai anthropic google-genai boto3 litellm smolagents mini-swe-agent opentelemetry-sdk vcrpy
"""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

from programs import launch
from programs.proof import Program, both_stories, prove
from programs.relay import converse, fenced, relay
from programs.scripted_model import Shell, Tool

OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
CLIENTS = {
    "openai-chat": ("openai", "chat"),
    "openai-responses": ("openai", "responses"),
    "anthropic": ("anthropic", "anthropic"),
    "google-genai": ("google-genai", "gemini"),
    "boto3-converse": ("boto3", "converse"),
    "boto3-converse-stream": ("boto3", "converse"),
    "smolagents-memory": ("smolagents", "chat"),
    "smolagents-traffic": ("smolagents", "chat"),
    "litellm-chat": ("litellm", "chat"),
    "litellm-responses": ("litellm", "responses"),
    "litellm-spans": ("litellm", "otel"),
}
BULKY = (
    "model_map_information",
    "metadata",
    "hidden_params",
    "cost_breakdown",
    "error_information",
    "HTTPHeaders",
    "model_input_messages",
)


def python():
    return str(Path(launch.find("mini")).with_name("python"))


def version_of(package):
    return [python(), "-c", f"from importlib.metadata import version; print(version('{package}'))"]


@both_stories
@pytest.mark.parametrize("client", CLIENTS)
def test_sdk(client, story, home):
    (package, format), log = CLIENTS[client], "cassette.yaml" if client.endswith("stream") else "dump.jsonl"

    def run(model, home):
        with relay(model, converse) if package == "boto3" else nullcontext(model.url) as url:
            script = Path(__file__).with_name("api_clients.py")
            return launch.run([python(), "-P", script, client, url, home / log], home, OFFLINE)

    program = Program(name=client, format=format, launch=run, version=version_of(package), folder=".", logs=(log,))
    if package == "smolagents":
        story = replace(story, script=[*story.script, Tool("final_answer", {"answer": "Done."})])
    prove(replace(program, is_found=False, dropped_keys=BULKY), story, home)


@both_stories
@pytest.mark.parametrize("mode", ["tools", "text", "responses"])
def test_mini_swe_agent(mode, story, home):
    def run(model, home):
        with relay(model, fenced("mswea_bash_command")) if mode == "text" else nullcontext(model.url) as url:
            kind = {"tools": "litellm", "text": "litellm_textbased", "responses": "litellm_response"}[mode]
            configs = [
                "mini_textbased.yaml" if mode == "text" else "mini.yaml",
                f"model.model_kwargs.api_base={url}/v1",
            ]
            options = ["--model=openai/scripted", f"--model-class={kind}", *(f"--config={each}" for each in configs)]
            command = ["mini", "--yolo", "--exit-immediately", f"--task={launch.PROMPT}", *options]
            env = {"MSWEA_CONFIGURED": "1", "MSWEA_COST_TRACKING": "ignore_errors", "OPENAI_API_KEY": launch.KEY}
            return launch.run([*command, f"--output={home}/run.traj.json"], home, OFFLINE | env)

    program = Program(
        name=f"mini-swe-agent-{mode}",
        format="mini-swe-agent",
        launch=run,
        version=version_of("mini-swe-agent"),
        folder=".",
        logs=("run.traj.json",),
        is_found=False,
    )
    submit = Shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    prove(program, replace(story, script=[*story.script, submit]), home)
