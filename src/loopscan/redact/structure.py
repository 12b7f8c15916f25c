"""Finds the secrets in decoded JSON by their place: under a label, in a name and value pair, or in a command."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from loopscan.redact.labels import Label, is_secret, label_of
from loopscan.redact.looks import compiled, words_in

_DEEPEST = 50
_LONGEST_NAME = 80
_NAMING = frozenset(
    {"name", "key", "selector", "element", "label", "field", "header", "variable", "id", "type", "path"}
)
_HOLDING = frozenset({"value", "values", "val", "text", "default", "data", "plaintext"})
_DESCRIBING = _NAMING - {"key"} | {"description", "title", "format", "user", "username", "email", "host", "required"}
_FORM_FIELD = r"(?i)passw(?:or)?d"


@dataclass(slots=True)
class Walk:
    """Rebuilds a value, with each string replaced by what one of these makes of it."""

    secret: Callable[[str], str]
    text: Callable[[str, str, str], str]
    """Is given any other string, its field's name, and what stands before it on a command line."""
    key: Callable[[str], str]
    finds_secrets: bool = True

    def over(self, value: Any, name: str = "", label: int = Label.NONE, depth: int = 0) -> Any:
        if isinstance(value, str):
            return self.secret(value) if self._is_secret(label, value) else self.text(value, name, "")
        if not isinstance(value, dict | list):
            return self.secret(str(value)) if type(value) is int and self._is_secret(label, str(value)) else value
        if depth > _DEEPEST:
            return "…"
        if isinstance(value, list):
            return self._items(value, name, label, depth + 1)
        return {
            self.key(key): self.over(item, key, _label_within(value, key, label), depth + 1)
            for key, item in value.items()
        }

    def _is_secret(self, label: int, value: str) -> bool:
        return label > 0 and self.finds_secrets and is_secret(label, value)

    def _items(self, items: list[Any], name: str, label: int, depth: int) -> list[Any]:
        if not all(isinstance(item, str) for item in items):
            return [self.over(item, name, label, depth) for item in items]
        if not label and any(item.startswith("-") for item in items):
            return [self._argument(items, place, name) for place in range(len(items))]
        if len(items) == 2 and (named := label_of(items[0][-_LONGEST_NAME:])):
            # Either a pair, or a list of two field names.
            doubt = not items[0].isupper() or items[1].isupper()
            return [self.text(items[0], name, ""), self.over(items[1], name, max(label, named - doubt), depth)]
        return [self.over(item, name, label, depth) for item in items]

    def _argument(self, words: list[str], place: int, name: str) -> str:
        word, option = words[place], words[place - 1][-_LONGEST_NAME:] if place else ""
        if option.startswith("-") and "=" not in option and word[:1] != "-" and self._is_secret(label_of(option), word):
            return self.secret(word)
        before = [*words[: min(place, 2)], *words[max(2, place - 4) : place]]
        return self.text(word, name, "".join(f" {each[-_LONGEST_NAME:]}" for each in before) + " ")


def _label_within(fields: dict[str, Any], key: str, outer: int) -> int:
    key = key[-_LONGEST_NAME:]
    role = _role(key)
    if role in _HOLDING:
        # A dictionary of many fields is no pair, and would take time to search for each.
        names = [v for k, v in fields.items() if _role(k) in _NAMING and isinstance(v, str)] if len(fields) < 20 else []
        return max([outer, *(_label_of_field(name[-_LONGEST_NAME:]) for name in names)])
    return label_of(key) or (outer - 1 if outer and role not in _DESCRIBING else Label.NONE)


def _label_of_field(name: str) -> Label:
    """A form's field is named by a selector or a caption, such as `input#password` or `Password input`."""
    return Label.CERTAIN if compiled(_FORM_FIELD).search(name) and not name.isidentifier() else label_of(name)


@lru_cache(maxsize=4096)
def _role(key: str) -> str:
    return "".join(words_in(key)[-1:])
