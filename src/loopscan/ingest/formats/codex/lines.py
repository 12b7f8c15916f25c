"""The fields of a rollout's line that are used. Reasoning, instructions and echoes are skipped unparsed."""

from typing import Any

from msgspec import Raw, Struct

from loopscan.ingest.document import Shape
from loopscan.model.payloads import NOTHING, Payload, Stamp, text_of

_ATTACHMENT = Raw(b'"[attachment]"')


class _Total(Struct, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class _Last(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0


class TokenCount(Struct, gc=False):
    total_token_usage: _Total | None = None
    last_token_usage: _Last | None = None


class _Part(Struct, gc=False):
    text: Raw = _ATTACHMENT


class Echo(Struct, gc=False):
    exit_code: int | None = None


class Body[Word: str](Struct, gc=False):
    type: Word | None = None
    role: Word | None = None
    content: tuple[_Part, ...] | str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: Raw = NOTHING
    call_id: str | None = None
    output: Raw = NOTHING
    info: TokenCount | None = None
    input: Raw = NOTHING
    action: Any = None
    model: str = ""
    reason: str = ""
    error: Any = None
    codex_error_info: Any = None
    message: Raw = NOTHING
    turn_id: str | None = None
    author: str | None = None
    item: Echo | None = None
    exit_code: int | None = None
    internal_chat_message_metadata_passthrough: Raw = NOTHING
    # Only in a session's description.
    id: str | None = None
    cli_version: str | None = None
    cwd: Raw = NOTHING
    model_provider: str | None = None
    forked_from_id: str | None = None
    subagent_history_start_ordinal: int | None = None

    @property
    def text(self) -> Payload:
        parts = self.content or ""
        if isinstance(parts, str):
            return parts
        return parts[0].text if len(parts) == 1 else "\n".join([text_of(part.text) for part in parts])


class Line[Word: str](Struct, gc=False):
    timestamp: Stamp = None
    type: Word | None = None
    payload: Body[Word] | None = None
    ordinal: int | None = None


BOOKKEEPING = frozenset(
    """token_usage_record world_state dynamic_tools_updated inter_agent_communication_metadata security_risk_score
    id_allocation realtime_item
    ghost_snapshot additional_tools configuration_update compaction context_compaction""".split()  # noqa: SIM905
)
"""Types of lines and of items. Events, which echo items for display, are all bookkeeping but for a few."""
SHAPE: Shape[Line[str]] = Shape(
    Line,
    f"""{" ".join(BOOKKEEPING)} session_meta response_item event_msg turn_context compacted user assistant developer
    message reasoning function_call function_call_output custom_tool_call custom_tool_call_output local_shell_call
    web_search_call tool_search_call tool_search_output token_count task_started task_complete turn_aborted error
    user_message agent_message agent_reasoning agent_reasoning_raw_content context_compacted thread_rolled_back
    exec_command_end patch_apply_end mcp_tool_call_end web_search_end item_completed thread_settings_applied""",
)
