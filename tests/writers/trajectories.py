"""Stories as the trajectories of benchmark agents."""

from stories import Fail, Turn, User

from writers.api import chat_pairs
from writers.common import MODEL, OUTPUT, TOOLS, dumps, failed, one_file, timed, tokens, with_ids
from writers.gateways import result_of


def command_of(call):
    """For an agent that has only a shell."""
    if call.name == "edit":
        return "sed -i 's/{oldText}/{newText}/' {path}".format(**call.arguments)
    return f"cat {call.arguments['path']}" if call.name == "read" else call.arguments.get("command", call.name)


def swe_agent(story):
    """`history` and each step's `query` repeat the calls."""
    history, steps, numbers = [{"role": "user", "content": "An example.", "is_demo": True}], [], []
    for n, _, _, _, step in timed(story, "s1"):
        if isinstance(step, User):
            history.append({"role": "user", "content": step.text})
        elif isinstance(step, Fail):
            steps.append({"action": "", "observation": "", "response": "Exit due to context window"})
        elif step.calls:
            numbers.append(n)
            action, observation = command_of(step.calls[0]), step.calls[0].result
            said = f"Next.\n```\n{action}\n```"
            steps.append({"action": action, "observation": observation, "response": said, "query": list(history)})
            history += [{"role": "assistant", "content": said}, {"role": "user", "content": observation}]
    stats = {"tokens_sent": sum(map(tokens, numbers)), "tokens_received": OUTPUT * len(numbers)}
    info = {"exit_status": "exit_context" if isinstance(story[-1], Fail) else "submitted", "model_stats": stats}
    yield {"environment": "main", "trajectory": steps, "history": history, "info": info}


def mini_swe_agent(story, as_text=False):
    """`extra.response` repeats each reply, and is the only trace of one that was refused."""
    messages, status = [{"role": "system", "content": "Act."}], ""
    for n, id, now, _, step in timed(story, "s1"):
        if isinstance(step, User):
            messages.append({"role": "user", "content": step.text})
        elif isinstance(step, Fail):
            status = "ContextWindowExceededError"
            messages.append({"role": "exit", "content": step.error, "extra": {"exit_status": status}})
        elif step.calls:
            [(id, call)] = with_ids(step, id)
            said = {"role": "assistant", "content": f"THOUGHT: Next.\n\n```bash\n{command_of(call)}\n```"}
            if not as_text:
                function = {
                    "name": call.name if call.unknown else "bash",
                    "arguments": dumps({"command": command_of(call)}),
                }
                said |= {"content": None, "tool_calls": [{"id": id, "function": function}]}
            usage = {"prompt_tokens": tokens(n), "completion_tokens": OUTPUT}
            extra = {"response": {"model": MODEL, "choices": [{"message": said}], "usage": usage}, "timestamp": now}
            if call.unknown:
                complaint = f"Tool call error:\n\n<error>\nUnknown tool '{call.name}'.\n</error>\n\nUse the bash tool."
                messages.append(
                    {"role": "user", "content": complaint, "extra": extra | {"interrupt_type": "FormatError"}}
                )
                continue
            output = f"<returncode>{int(failed(call))}</returncode>\n<output>\n{call.result}\n</output>"
            answer = {"role": "user"} if as_text else {"role": "tool", "tool_call_id": id}
            messages += [said | {"extra": extra}, answer | {"content": output}]
    yield {"info": {"exit_status": status}, "messages": messages, "trajectory_format": "mini-swe-agent-1.1"}


def tau2(story):
    """The simulated user has tokens and tools of its own."""
    own_call = {"id": "u", "name": "check_status_bar", "arguments": {}, "requestor": "user"}
    messages = [
        {"role": "assistant", "content": "Hi! How can I help you today?"},
        {"role": "user", "content": None, "tool_calls": [own_call]},
        {"role": "tool", "id": "u", "content": "5G", "requestor": "user"},
    ]
    for n, id, _, stamp, step in timed(story, "s1"):
        usage = {"usage": {"prompt_tokens": tokens(n), "completion_tokens": OUTPUT}, "timestamp": stamp}
        if isinstance(step, User):
            messages.append({"role": "user", "content": step.text} | usage)
        elif isinstance(step, Turn):
            calls = [{"id": i, "name": call.name, "arguments": call.arguments} for i, call in with_ids(step, id)]
            messages.append({"role": "assistant", "content": step.text, "tool_calls": calls} | usage)
            messages += [
                {"role": "tool", "id": i, "content": result_of(call), "error": failed(call), "requestor": "assistant"}
                for i, call in with_ids(step, id)
            ]
    reason = "context_window_exceeded" if isinstance(story[-1], Fail) else "user_stop"
    simulation = {"id": "s1", "task_id": "1", "termination_reason": reason, "messages": messages}
    yield {"info": {"agent_info": {"llm": MODEL}}, "tasks": [], "simulations": [simulation]}


def trae(story):
    """The steps and the interactions repeat each other."""
    steps, interactions = [], []
    for n, id, _, stamp, step in timed(story, "s1"):
        if isinstance(step, Fail):
            steps.append({"timestamp": stamp, "error": step.error})
        elif isinstance(step, Turn):
            pairs = with_ids(step, id)
            calls = [{"call_id": i, "name": call.name, "arguments": call.arguments} for i, call in pairs]
            usage = {"input_tokens": tokens(n), "output_tokens": OUTPUT}
            response = {"content": step.text, "model": MODEL, "usage": usage, "tool_calls": calls}
            results = [
                {"call_id": i, "success": not failed(call), "error" if failed(call) else "result": result_of(call)}
                for i, call in pairs
            ]
            steps.append({"timestamp": stamp, "llm_response": response, "tool_calls": calls, "tool_results": results})
            interactions.append({"response": response, "tools_available": list(TOOLS)})
    yield {"task": story[0].text, "model": MODEL, "agent_steps": steps, "llm_interactions": interactions}


def completion_logs(story):
    """OpenHands for a model without function calling: a file for each request, with the calls as text."""

    def as_text(message):
        if message["role"] == "tool":
            return {"role": "user", "content": f"EXECUTION RESULT of [tool]:\n{message['content']}"}
        calls = (
            "<function={name}>\n{arguments}\n</function>".format(**call["function"])
            for call in message.get("tool_calls", ())
        )
        return {"role": message["role"], "content": (message["content"] or "") + "".join(calls)}

    files = {}
    for n, pair in enumerate(chat_pairs(story)):
        response = pair.get("response", {})
        choices = [choice | {"message": as_text(choice["message"])} for choice in response.get("choices", ())]
        record = {"messages": list(map(as_text, pair["request"]["messages"])), "kwargs": {"stop": ["</function"]}}
        files[f"model-{n}.json"] = dumps(
            record | {"response": response | {"choices": choices} if choices else response}
        )
    return files


FORMATS = {
    "mini-swe-agent": one_file(mini_swe_agent),
    "tau2": one_file(tau2),
    "trae": one_file(trae),
    "completion-logs": completion_logs,
}
SHELL_ONLY = {
    "swe-agent": one_file(swe_agent),
    "mini-swe-agent-text": one_file(lambda story: mini_swe_agent(story, True)),
}
"""These name no tools, so no name can be an invented one."""
