"""An agent of the OpenHands SDK with a terminal. Takes the model's address, a prompt and a limit on iterations."""

import sys
from pathlib import Path

from openhands.sdk import LLM, Agent, Conversation, Tool
from openhands.tools.terminal import TerminalTool

url, prompt, limit = sys.argv[1:]
llm = LLM(model="openai/scripted", base_url=url, api_key="scripted-key", usage_id="agent", num_retries=0)
agent = Agent(llm=llm, tools=[Tool(name=TerminalTool.name, params={"terminal_type": "subprocess"})])
conversation = Conversation(
    agent,
    workspace=Path.cwd(),
    persistence_dir=Path.home() / ".openhands" / "conversations",
    stuck_detection=limit == "stuck",
    max_iteration_per_run=int(limit) if limit.isdigit() else 500,
    visualizer=None,
)
conversation.send_message(prompt)
conversation.run()
conversation.close()
