"""What each cause means, and the remedies in general terms. A harness may word a remedy in its own settings."""

# For each cause: what was seen, and its remedy.
CAUSES = {
    "forced-tool-choice": (
        "tool_choice forced this one tool on every request.",
        "Reset tool_choice to auto after the first call, or end the run when that tool returns.",
    ),
    "reused-call-id": (
        "The same call id was used again and again.",
        "Make call ids unique before the history is resent, so that each result belongs to one call.",
    ),
    "output-cap": (
        "The calls were cut off at the output limit.",
        "Raise the output limit, or have the agent write large content in parts.",
    ),
    "cut-call-ran": (
        "A call that was cut off at the output limit ran all the same.",
        "Check what that call wrote, as it may be incomplete. Do not run a call from a reply that was cut off.",
    ),
    "output-reservation": (
        "More of the window was set aside for the reply than the prompt took.",
        "Lower the output limit that each request asks for.",
    ),
    "invalid-arguments": (
        "The tool rejected the arguments.",
        "Make the tool's error say which argument is wrong, and show a valid call.",
    ),
    "missing-target": (
        "The job that was asked about does not exist.",
        "Poll with the id that the launch returned, and have the error list the live jobs.",
    ),
    "approval-pending": (
        "The command was waiting for approval and never ran.",
        "Approve or allow the command, or tell the agent to stop and wait when approval is pending.",
    ),
    "rate-limit": ("The tool was rate limited.", "Back off inside the tool, where waiting costs no model turns."),
    "one-message": (
        "All the calls came in a single message.",
        "Turn off parallel tool calls for this model, or drop duplicate calls within a message before running them.",
    ),
    "guard-ignored": ("A guard blocked the call and the model kept asking.", "Make a block end the run."),
    "compaction": (
        "The history was compacted in the middle of it.",
        "Have the compaction summary say what was already read and tried, so that it is not done again.",
    ),
    "unlisted-name-ends-response": (
        "The server took the unlisted name for a client-side function and ended the response as completed.",
        "Treat a response that ends on a call with an undeclared name as an error.",
    ),
    "invented-names": (
        "The server log shows the model calling unknown tools until the server gave up.",
        "Fix the unknown names first; a higher step limit will not help.",
    ),
    "search-round-cap": (
        "Clients commonly bound a provider's built-in search at 4 rounds or 8 calls.",
        "Ask a narrower question, or send the last round without tools so that the model has to answer.",
    ),
    "sent-back": (
        "A hook, goal or retry sent the agent back each time that it stopped.",
        "Fix or remove what sends the agent back, and have it give way after a turn that made no call.",
    ),
    "promises-only": (
        "Each reply announced an action, and none held a call.",
        "Check that the tool is on offer and that its calls are parsed, or require a tool call for one turn.",
    ),
    "agents-circling": (
        "Each run only passed the message on, and no person took part.",
        "Limit the hops between agents, and let an agent with nothing to add stay silent.",
    ),
    "in-reasoning": (
        "The call stands in the model's reasoning, where nothing looks for one.",
        "Use the reasoning parser and chat template made for this model, or turn its thinking off.",
    ),
    "hook-stop": (
        "A hook ended the run.",
        "Have the hook tell the user why it stopped the run, and do not count such a run as a success.",
    ),
    "ends-on-result": (
        "The log holds no request after the last tool result.",
        "Look for a crash, restart or timeout of the harness at that time, and report such runs as failed.",
    ),
}

GENERAL = {
    "cap": "Cap the turns or the spending of a run.",
    "loop": "Tell the agent to stop and report when a call brings nothing new.",
    "side-effect": "Check what went out twice and undo it; give the tool an idempotency key.",
    "no-progress": "Tell the agent to stop and report when other arguments bring the same outcome.",
    "busy-wait": "Give the agent a blocking wait, or a longer pause between polls.",
    "text": "Check the sampling settings (temperature, repetition penalty) and the chat template, or change the model.",
    "storm": "Put a minimum interval between automatic runs, and keep a run's output from triggering the next.",
    "invented": "Check the prompt and the skills for mentions of this name, or add such a tool.",
    "list-tools": "Return the list of real tools in the error.",
    "named-argument": "The error names the argument already. Check that the provider's parser does not lose it, "
    "and put a valid call in the tool's description.",
    "mangled": "Map the misspelling to the real name before dispatch, or check the provider's tool-call parser.",
    "unavailable": "Offer the tool again, or take it out of the instructions and the history.",
    "after-loop": "Fix the loop that ran into this limit; a higher limit would only let it run longer.",
    "steps": "Raise the step limit if the steps were useful, or split the task.",
    "tool-calls": "Raise the limit on tool calls, or ask a narrower question.",
    "output-tokens": "Raise the output limit, or have long content written in parts.",
    "context": "Cap the size of tool results, and compact the history earlier.",
    "first-request": "The first request was too large already: shorten the prompt and the tool list, "
    "or use a model with a larger window.",
    "time": "Raise the timeout, or split the task.",
    "quota": "Raise the limit with the provider, or wait until it resets.",
    "auth": "Renew the key or log in again, and check that it may use this model.",
    "rate-limit": "Retry with a growing pause, run fewer sessions at once, or move to a higher tier.",
    "timeout": "Check the provider's status, allow a slow model more time to answer, or name a fallback model.",
    "server": "Check the provider's status and the network; retry with a growing pause, or name a fallback model.",
    "rejected": "Fix what the error names: the same request will be rejected again.",
    "leaked-call": "Use the tool-call parser and chat template made for this model.",
    "silent-exit": "Treat an empty final reply as an error: retry it once, or tell the user.",
}
