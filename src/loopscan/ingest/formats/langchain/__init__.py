"""LangChain's messages, and the state, streams and checkpoints of LangGraph that hold them."""

from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.langchain.checkpoints import STORE
from loopscan.ingest.formats.langchain.messages import is_message, read_message
from loopscan.ingest.formats.saved_messages import Dialect
from loopscan.model.harness import Harness

HARNESS = Harness(
    texts={
        "invalid-arguments": (r"Error invoking tool '[^']{1,120}' with kwargs",),
        "not-run": (r"User rejected the tool call", r"Tool call \S{1,120} with id \S{1,120} was cancelled"),
    },
    remedies={
        "cap": "Add ModelCallLimitMiddleware(run_limit=…) to the agent, or lower recursion_limit in the run's config.",
        "steps": "If the steps were useful, raise recursion_limit, or the run_limit of ModelCallLimitMiddleware.",
        "tool-calls": "Raise the run_limit or thread_limit of ToolCallLimitMiddleware if the calls were useful.",
        "output-tokens": "Raise the chat model's max_tokens.",
        "context": "Add SummarizationMiddleware or ContextEditingMiddleware to the agent.",
        "rate-limit": "Give the chat model a rate_limiter, or add ModelRetryMiddleware.",
        "server": "Add ModelRetryMiddleware or ModelFallbackMiddleware to the agent.",
    },
)

_DIALECT = Dialect(format="langchain", is_message=is_message, read_message=read_message)

FORMAT = Format(
    id="langchain",
    label="LangChain",
    recognises=_DIALECT.recognises,
    reader=at_once(_DIALECT.read),
    store=STORE,
    harness=HARNESS,
)
