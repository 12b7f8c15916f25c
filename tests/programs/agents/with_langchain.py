"""A LangChain agent whose messages are saved in each usual way."""

import json
import subprocess
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.load import dumps
from langchain_core.messages import messages_to_dict
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver


def shell(command: str) -> str:
    """Runs a shell command."""
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return done.stdout + done.stderr


url, prompt, _ = sys.argv[1:]
with SqliteSaver.from_conn_string("checkpoints.db") as saver:
    model = ChatOpenAI(model="scripted", base_url=f"{url}/v1", api_key="scripted-key")
    agent, config = create_agent(model, [shell], checkpointer=saver), {"configurable": {"thread_id": "notes"}}
    chunks = list(agent.stream({"messages": [("user", prompt)]}, config, stream_mode=["updates", "values"]))
    messages = agent.get_state(config).values["messages"]

Path("dumps.json").write_text(dumps(messages))
Path("dicts.json").write_text(json.dumps(messages_to_dict(messages)))
Path("state.json").write_text(json.dumps({"values": {"messages": [message.model_dump() for message in messages]}}))
for mode in "updates", "values":
    Path(f"{mode}.jsonl").write_text("".join(dumps(chunk) + "\n" for kind, chunk in chunks if kind == mode))
