"""An ADK agent that keeps its session in each of ADK's stores."""

import asyncio
import subprocess
import sys
from pathlib import Path

from google.adk import Agent, Runner
from google.adk.sessions import DatabaseSessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types


def shell(command: str) -> dict:
    """Runs a shell command."""
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    return {"error": done.stderr} if done.returncode else {"output": done.stdout}


async def main(prompt, name):
    is_orm = name == "orm.db"
    service = DatabaseSessionService(f"sqlite+aiosqlite:///{name}") if is_orm else SqliteSessionService("session.db")
    agent = Agent(name="notes_agent", model="gemini-2.5-flash", tools=[shell])
    session = await service.create_session(app_name="notes", user_id="user")
    message = types.Content(role="user", parts=[types.Part(text=prompt)])
    runner = Runner(app_name="notes", agent=agent, session_service=service)
    async for _ in runner.run_async(user_id="user", session_id=session.id, new_message=message):
        pass
    session = await service.get_session(app_name="notes", user_id="user", session_id=session.id)
    Path("saved.session.json").write_text(session.model_dump_json(exclude_none=True, by_alias=True))
    Path("dumped.json").write_text(session.model_dump_json())
    await service.close()


asyncio.run(main(*sys.argv[2:]))
