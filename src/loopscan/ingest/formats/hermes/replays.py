"""A compression saves the first and last messages again, around its summary. A branch saves all of them again."""

from loopscan.model.payloads import Json, objects, parsed, string

Row = tuple[int, Json]
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY")
_LONGEST_HEAD, _LONGEST_TAIL = 20, 400


def is_summary(message: Json) -> bool:
    return string(message.get("content")).startswith(_SUMMARIES)


def without_replays(rows: list[Row]) -> list[Row]:
    """Ids alone cannot tell a copy, as some providers give every call the same one."""
    if not any(is_summary(message) for _, message in rows):
        return rows
    keys = list(map(_key, rows))
    kept: list[Row] = []
    known: list[object] = []
    index = 0
    while index < len(rows):
        row, index = rows[index], index + 1
        if not is_summary(row[1]):
            kept.append(row)
            known.append(keys[index - 1])
            continue
        if head := next((n for n in range(min(_LONGEST_HEAD, len(known) // 2), 0, -1) if known[-n:] == known[:n]), 0):
            del kept[-head:], known[-head:]
        tail = keys[index : index + min(_LONGEST_TAIL, len(known))]
        index += next((n for n in range(len(tail), 0, -1) if tail[0] == known[-n] and tail[:n] == known[-n:]), 0)
        kept.append(row)
    return kept


def after_branching(rows: list[Row], parent: list[Row]) -> list[Row]:
    pairs = zip(map(_key, rows), map(_key, parent), strict=False)
    return rows[next((n for n, (own, theirs) in enumerate(pairs) if own != theirs), len(parent)) :]


def _key(row: Row) -> object:
    """Without the results and arguments, which a compression may shorten."""
    message = row[1]
    calls = [call.get("id") for call in objects(parsed(message.get("tool_calls")))]
    return message.get("role"), message.get("tool_call_id") or calls or string(message.get("content"))[:80]
