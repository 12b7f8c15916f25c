"""Which tools a request offered, and whether it forced one."""

from typing import Any

from loopscan.model.events import Offer
from loopscan.model.payloads import Json, count, dig, obj, objects, parsed, string

_OUTPUT_CAPS = ("max_output_tokens", "max_completion_tokens", "max_tokens")


def declared_names(tools: Any) -> set[str]:
    """The names in a tool list of any dialect. A nameless built-in goes by its type."""
    names = {tool for tool in tools if isinstance(tool, str)} if isinstance(tools, list) else set()
    for tool in objects(tools):
        name = string(tool.get("name") or dig(tool, "function", "name") or dig(tool, "custom", "name"))
        if tool.get("type") == "namespace":
            members = {string(member.get("name")) for member in objects(tool.get("tools"))}
            names |= members | {f"{name}.{member}" for member in members}
        elif tool.get("type") == "mcp":
            allowed = tool.get("allowed_tools")
            names |= declared_names(dig(allowed, "tool_names") or allowed)
        else:
            names.add(name or string(tool.get("type")))
            if tool.get("defer_loading"):  # a tool found by search is called with its own name as namespace
                names.add(f"{name}.{name}")
    return names - {""}


class Catalogue:
    """The tools of one conversation: each request's own, plus those that earlier items listed."""

    def __init__(self) -> None:
        self._listed: set[str] = set()
        self._servers: set[str] = set()
        self._open = False
        self._last: tuple[Json, Offer] | None = None

    def update(self, change: Json) -> None:
        self._listed |= change.get("add", set())
        self._servers.add(string(change.get("server")))
        self._open |= change.get("open", False)
        self._last = None

    def offer(self, options: Json) -> Offer:
        if self._last is None or self._last[0] is not options:
            self._last = options, self._offer(options)
        return self._last[1]

    def _offer(self, options: Json) -> Offer:
        tools = objects(parsed(options.get("tools") or options.get("functions")))
        names = declared_names(tools) | self._listed
        servers = [tool for tool in tools if tool.get("type") == "mcp"]
        unlisted = any(
            string(server.get("server_label")) not in self._servers
            and not isinstance(server.get("allowed_tools"), list)
            for server in servers
        )
        is_open = self._open or unlisted or options.get("prompt") or any("toolset" in name for name in names)
        return Offer(
            frozenset(names),
            complete=bool(names) and not is_open,
            forced=_forced(options.get("tool_choice") or options.get("function_call"), names),
            max_output=next((cap for key in _OUTPUT_CAPS if (cap := count(options.get(key)))), 0),
            server_loop=bool(servers or self._servers - {""}),
        )


def _forced(choice: Any, names: set[str]) -> str | None:
    """The one tool that the model had to call. Being made to call any of several forces no repeat."""
    kind = choice if isinstance(choice, str) else dig(choice, "type")
    if kind == "allowed_tools":
        allowed = obj(choice.get("allowed_tools")) or choice
        kind, names = allowed.get("mode"), declared_names(allowed.get("tools"))
    if kind in ("required", "any"):
        return next(iter(names)) if len(names) == 1 else None
    if kind in ("auto", "none") or not isinstance(choice, dict) or (kind == "mcp" and not choice.get("name")):
        return None
    return next(iter(declared_names([choice | {"type": None}])), string(kind) or None)
