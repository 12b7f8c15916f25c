"""Token counts in each API's spelling. Proxies mix the spellings, so the keys decide and not the endpoint."""

from loopscan.model.events import Usage
from loopscan.model.payloads import Json, amount, count, dig, obj, objects


def read_usage(used: Json) -> Usage | None:
    if not used:
        return None
    if "prompt_tokens" in used or "input_tokens_details" in used:
        return _inclusive(used)
    if "inputTokens" in used:
        return _converse(used)
    if "eval_count" in used:  # Ollama
        return Usage(count(used.get("prompt_eval_count")), count(used["eval_count"]))
    if "billed_units" in used:  # Cohere
        return _anthropic(obj(used["billed_units"]))
    # Compaction and advisors are billed as iterations of their own, which the top level leaves out.
    return added([_anthropic(each) for each in objects(used.get("iterations")) or [used]])


def added(parts: list[Usage]) -> Usage:
    total = Usage()
    for part in parts:
        total.input += part.input
        total.output += part.output
        total.cache_read += part.cache_read
        total.cache_write += part.cache_write
        total.cache_write_hour += part.cache_write_hour
        total.cost += part.cost
    return total


def _inclusive(used: Json) -> Usage:
    """OpenAI's way, in which the input includes what was cached."""
    prompt = count(used.get("prompt_tokens") or used.get("input_tokens"))
    output = count(used.get("completion_tokens") or used.get("output_tokens"))
    details = obj(used.get("prompt_tokens_details") or used.get("input_tokens_details"))
    read = details.get("cached_tokens") or used.get("prompt_cache_hit_tokens") or used.get("cache_read_input_tokens")
    written = details.get("cache_write_tokens") or details.get("cache_creation_tokens")
    usage = Usage(prompt, output, count(read), count(written or used.get("cache_creation_input_tokens")))
    usage.cost = amount(used.get("cost"))
    if usage.cache_write:
        usage.cache_write_hour = count(dig(details, "cache_creation_token_details", "ephemeral_1h_input_tokens"))
    # xAI and Gemini count reasoning beside the output, which only the total gives away.
    if (beside := count(used.get("total_tokens")) - prompt - output) > 0:
        reasoning = dig(used.get("completion_tokens_details") or used.get("output_tokens_details"), "reasoning_tokens")
        usage.output += min(beside, count(reasoning or used.get("reasoning_tokens")))
    return usage


def _anthropic(used: Json) -> Usage:
    read, written = count(used.get("cache_read_input_tokens")), count(used.get("cache_creation_input_tokens"))
    usage = Usage(count(used.get("input_tokens")) + read + written, count(used.get("output_tokens")), read, written)
    usage.cache_write_hour = count(dig(used, "cache_creation", "ephemeral_1h_input_tokens"))
    usage.cost = amount(used.get("cost"))
    return usage


def _converse(used: Json) -> Usage:
    read, written = count(used.get("cacheReadInputTokens")), count(used.get("cacheWriteInputTokens"))
    usage = Usage(count(used["inputTokens"]) + read + written, count(used.get("outputTokens")), read, written)
    hour = (count(each.get("inputTokens")) for each in objects(used.get("cacheDetails")) if each.get("ttl") == "1h")
    usage.cache_write_hour = sum(hour)
    return usage
