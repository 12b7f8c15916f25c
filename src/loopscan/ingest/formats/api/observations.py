"""Takes a tool's output from under what a harness wrapped it in before showing it to the model."""

from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.literals import pattern
from loopscan.model.payloads import flatten, obj, objects, parsed, string
from loopscan.model.phrases import Phrases

_TAGS = "tool_response|tool_result|tool_output|function_results?|observation|output|result|information"
_LABEL = Phrases(
    r"EXECUTION RESULT of \[[^\]\n]{1,120}\]:",
    r"\[[\w.-]{1,80}(?: for [^\n]{0,400}?)?\] Result:",
    r"(?:Call id: \S{1,80}\s{1,9})?\*{0,2}Observation(?: \d{1,3})?\*{0,2}:\*{0,2}",
    r"(?:API|Tool|Function|Command|Code|Execution|(?:New )?Terminal|Action)[ _](?:output|result|response|logs)s?"
    r"(?: (?:of|for|from) [^\n:]{1,120})?:",
    r"The output of the OS:",
    r"Command \w{1,80} returned:",
    prefix=r"\s{0,9}",
)
_OTHER_SIGNS = Phrases(
    rf"<(?:{_TAGS}|returncode|exception)>",
    r'\{\s{0,9}"(?:returncode|exit_code|stdout|observation|tool_result)"',
    r"exit ?code: ?-?\d",
    r"The last command <command>",
    r"```output\b",
    r"Call id: ",
    prefix=r"\s{0,9}",
)
REJECTIONS = (
    r"Please always provide EXACTLY ONE action",
    r"Your output was not formatted correctly",
    r"\[ERROR\] You did not use a tool",
    r"Tool call error:",
    r"Format error:",
    r"(?:Observation: )?(?:Invalid Format|Could not parse LLM output|Invalid or incomplete response)",
    r"Previous response had parsing errors",
)
"""How harnesses open a message that refuses a reply for its form."""
_REJECTION = Phrases(*REJECTIONS, prefix=r"\s{0,9}")
_EXIT_CODE = r"(?:\[(?:The c|C)ommand \w{1,12} with exit code |\Aexit ?code: ?)(-?\d{1,4})"
_FOOTER = (
    r"(?:\[(?:The command \w{1,12} with exit code|Command \w{1,12} with exit code|Current \w{1,12} directory:"
    r"|Python \w{1,12}:)[^\n]*\]|\((?:Open file|Current directory): [^\n]*\)|bash-\$)\s*"
)
_WRAPPED = (
    *(
        "<returncode>",
        "<exception>",
        '{\n  "returncode"',
        '{"returncode"',
        '{"content":[{"type"',
        '{"content": [{"type"',
    ),
    *('{"type":"text"', '{"type": "text"', '[{"type":"text"', '[{"type": "text"'),
)
_LONG_OUTPUT = r"(?s)<warning>.{0,2000}?</warning>\s*+<output_head>\n?"
_RESPONSE_KEYS = frozenset({"tool_call_id", "name", "content", "isError", "structuredContent", "_meta"})


def is_observation(text: str) -> bool:
    return bool(_LABEL.opens(text) or _OTHER_SIGNS.opens(text)) or text.endswith("\nbash-$")


def is_rejection(text: str) -> bool:
    return _REJECTION.opens(text) is not None


def is_wrapped(text: str) -> bool:
    """A quick test for the wrappings that the results of structured calls also have."""
    return text.startswith(_WRAPPED)


def split_observations(text: str) -> list[str]:
    """One message may answer several calls, each in a tag of its own."""
    tag = pattern(rf"\s{{0,9}}<({_TAGS})>").match(text)
    if not tag:
        return [text]
    return [part.rpartition(f"</{tag[1]}>")[0].strip("\n") or part for part in text.split(f"<{tag[1]}>")[1:]]


def unwrap(result: Item, text: str) -> None:
    """Give a result its bare output, and the exit code if the wrapping has one."""
    value = obj(parsed(text)) if '"content"' in text[:200] else {}
    if "content" in value and value.keys() <= _RESPONSE_KEYS:  # a whole MCP result, or Hermes' with its call's id
        text, result.status = flatten(value["content"]), "error" if value.get("isError") else result.status
    text, code = _from_json(text) if text.startswith(("{", "[{")) else _from_text(text)
    result.content = text
    if code is not None:
        result.exit_code, result.status = code, "error" if code else "ok"


def _from_json(text: str) -> tuple[str, int | None]:
    value = parsed(text)
    blocks = objects(value) or [obj(value)]
    if all(block.get("type") == "text" and "text" in block for block in blocks):  # MCP content, saved as text
        return flatten(blocks), None
    code = blocks[0].get("returncode", blocks[0].get("exit_code"))
    parts = [string(blocks[0].get(key)) for key in ("exception_info", "error", "output", "output_head", "output_tail")]
    if type(code) is not int:
        return text, None
    return "\n".join(filter(None, parts)) if "output" in blocks[0] or any(parts) else text, code


def _from_text(text: str) -> tuple[str, int | None]:
    if label := _LABEL.opens(text):
        text = text[label.end() :].removeprefix(" ").lstrip("\r\n")
    if text.startswith("<") and (
        found := pattern(r"(?s)(?:<exception>(.*?)</exception>\s*+)?<returncode>(-?\d{1,4})</returncode>\s*+").match(
            text
        )
    ):
        output = text[found.end() :].removeprefix("<output>\n").removesuffix("</output>").rstrip("\n")
        if long := pattern(_LONG_OUTPUT).match(output):
            head, _, rest = output[long.end() :].partition("\n</output_head>")
            output = f"{head}\n{rest.partition('<output_tail>')[2].removesuffix('</output_tail>').strip()}"
        return f"{found[1]}\n{output}".rstrip() if found[1] else output, int(found[2])
    exited = pattern(_EXIT_CODE).search(text[-200:]) or pattern(_EXIT_CODE).match(text)
    text = text.partition("<environment_details>")[0].partition("\nNow let's retry: take care")[0].rstrip()
    for _ in range(4):
        above, _, last = text.rpartition("\n")
        if not pattern(_FOOTER).fullmatch(last):
            break
        text = above.rstrip()
    return text, int(exited[1]) if exited else None
