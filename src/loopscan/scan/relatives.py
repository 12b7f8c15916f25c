"""Inputs that share a link hold parts or copies of one session."""

from collections.abc import Hashable, Iterable


class Relatives[T: Hashable]:
    def __init__(self) -> None:
        self._first_with: dict[Hashable, T] = {}
        self._groups: dict[T, list[T]] = {}

    def add(self, member: T, links: Iterable[Hashable]) -> None:
        for link in links:
            if (other := self._first_with.setdefault(link, member)) != member:
                self._join(member, other)

    def of(self, member: T) -> list[T]:
        """Itself included."""
        return self._groups.get(member) or [member]

    def groups(self) -> list[list[T]]:
        """Those of two or more."""
        return list({id(group): group for group in self._groups.values()}.values())

    def _join(self, one: T, other: T) -> None:
        small, large = sorted((self._groups.setdefault(each, [each]) for each in (one, other)), key=len)
        if small is not large:
            large += small
            self._groups.update(dict.fromkeys(small, large))
