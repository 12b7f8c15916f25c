"""Small agents on the real SDKs, each saving its traffic as its users do: `python api_clients.py CLIENT URL LOG`."""

import json
import subprocess
import sys

import vcr

CLIENT, URL, LOG = sys.argv[1:]
KEY = "scripted-key"
TASK = "Read the notes and tell me what they say."
SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
CHAT_TOOLS = [{"type": "function", "function": {"name": "bash", "parameters": SCHEMA}}]
RESPONSES_TOOLS = [{"type": "function", "name": "bash", "parameters": SCHEMA}]


def bash(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return done.stdout + done.stderr


def log(record):
    with open(LOG, "a") as file:
        print(json.dumps(record, default=as_json), file=file)


def as_json(value):
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


def logged(create):
    def call(**request):
        response = create(**request)
        log({"request": request, "response": response})
        return response

    return call


def cassette():
    def without_headers(request):
        request.headers = {}
        return request

    return vcr.use_cassette(LOG, before_record_request=without_headers)


def chat_agent(create, model="scripted"):
    messages = [{"role": "user", "content": TASK}]
    while calls := (said := create(model=model, messages=messages, tools=CHAT_TOOLS).choices[0].message).tool_calls:
        messages = [*messages, said.model_dump(exclude_none=True)]
        for call in calls:
            output = bash(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output})


def responses_agent(create, model="scripted"):
    request = {"input": TASK}
    while request["input"]:
        response = create(model=model, tools=RESPONSES_TOOLS, **request)
        outputs = [
            {"type": "function_call_output", "call_id": call.call_id, "output": bash(**json.loads(call.arguments))}
            for call in response.output
            if call.type == "function_call"
        ]
        request = {"previous_response_id": response.id, "input": outputs}


def openai_chat():
    from openai import OpenAI

    chat_agent(logged(OpenAI(base_url=f"{URL}/v1", api_key=KEY).chat.completions.create))


def openai_responses():
    from openai import OpenAI

    responses_agent(logged(OpenAI(base_url=f"{URL}/v1", api_key=KEY).responses.create))


def anthropic():
    from anthropic import Anthropic

    create, messages = logged(Anthropic(base_url=URL, api_key=KEY).messages.create), [{"role": "user", "content": TASK}]
    while messages[-1]["content"]:
        reply = create(
            model="scripted", max_tokens=999, messages=messages, tools=[{"name": "bash", "input_schema": SCHEMA}]
        )
        calls = [block for block in reply.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": call.id, "content": bash(**call.input)} for call in calls]
        messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]


def google_genai():
    from google.genai import Client, types

    client = Client(api_key=KEY, http_options={"base_url": URL})
    create, contents = logged(client.models.generate_content), [types.UserContent(TASK)]
    config = {"tools": [{"function_declarations": [{"name": "bash", "parameters": SCHEMA}]}]}
    while calls := (reply := create(model="scripted", contents=contents, config=config)).function_calls:
        parts = [types.Part.from_function_response(name=c.name, response={"output": bash(**c.args)}) for c in calls]
        contents += [reply.candidates[0].content, types.Content(role="user", parts=parts)]


def converse_agent(ask):
    import boto3

    client = boto3.client(
        "bedrock-runtime", "us-east-1", endpoint_url=URL, aws_access_key_id=KEY, aws_secret_access_key=KEY
    )
    messages = [{"role": "user", "content": [{"text": TASK}]}]
    tools = {"tools": [{"toolSpec": {"name": "bash", "inputSchema": {"json": SCHEMA}}}]}
    while calls := ask(client, modelId="scripted", messages=messages, toolConfig=tools):
        results = [{"toolUseId": call["toolUseId"], "content": [{"text": bash(**call["input"])}]} for call in calls]
        messages.append({"role": "assistant", "content": [{"toolUse": call} for call in calls]})
        messages.append({"role": "user", "content": [{"toolResult": result} for result in results]})


def boto3_converse():
    def ask(client, **request):
        blocks = logged(client.converse)(**request)["output"]["message"]["content"]
        return [block["toolUse"] for block in blocks if "toolUse" in block]

    converse_agent(ask)


def boto3_converse_stream():
    def ask(client, **request):
        calls = []
        for event in client.converse_stream(**request)["stream"]:
            if start := event.get("contentBlockStart"):
                calls.append(start["start"]["toolUse"] | {"input": ""})
            elif piece := event.get("contentBlockDelta", {}).get("delta", {}).get("toolUse"):
                calls[-1]["input"] += piece["input"]
        return [call | {"input": json.loads(call["input"])} for call in calls]

    with cassette():
        converse_agent(ask)


def smolagent():
    from smolagents import OpenAIServerModel, Tool, ToolCallingAgent

    class Bash(Tool):
        name, description, output_type = "bash", "Runs a command.", "string"

        def __init__(self):
            self.inputs = {"command": {"type": "string", "description": "The command."}}
            super().__init__()

        def forward(self, command):
            return bash(command)

    return ToolCallingAgent([Bash()], OpenAIServerModel("scripted", api_base=f"{URL}/v1", api_key=KEY))


def smolagents_memory():
    agent = smolagent()
    agent.run(TASK)
    log(agent.memory.get_full_steps())


def smolagents_traffic():
    """It resends its calls as text, and their results in the user's name."""
    agent = smolagent()
    completions = agent.model.client.chat.completions
    completions.create = logged(completions.create)
    agent.run(TASK)


def through_litellm(agent, function):
    """Its callbacks run on other threads, so each request waits for the payload of the one before."""
    import threading

    import litellm
    from litellm.integrations.custom_logger import CustomLogger

    written = threading.Semaphore(0)

    class Payloads(CustomLogger):
        def log_success_event(self, kwargs, response_obj, start_time, end_time):
            if "spans" not in CLIENT:
                log(kwargs["standard_logging_object"])
            written.release()

    def create(**request):
        response = getattr(litellm, function)(api_base=f"{URL}/v1", api_key=KEY, **request)
        written.acquire(timeout=30)
        return response

    litellm.callbacks.append(Payloads())
    agent(create, "openai/scripted")


def litellm_chat():
    through_litellm(chat_agent, "completion")


def litellm_responses():
    through_litellm(responses_agent, "responses")


def litellm_spans():
    """With no span around the agent, each request has a trace of its own."""
    import litellm
    from litellm.integrations.opentelemetry import OpenTelemetry
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

    with open(LOG, "w") as file:
        provider = TracerProvider()
        exporter = ConsoleSpanExporter(out=file, formatter=lambda span: span.to_json(indent=None) + "\n")
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        litellm.callbacks.append(OpenTelemetry(tracer_provider=provider))
        through_litellm(chat_agent, "completion")


globals()[CLIENT.replace("-", "_")]()
