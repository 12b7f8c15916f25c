"""Groups the failures that have one cause."""

from collections.abc import Callable, Iterable, Iterator

from loopscan.model.events import Event


def episodes[E: Event](events: Iterable[E], went_well_between: Callable[[E, E], bool]) -> Iterator[list[E]]:
    episode: list[E] = []
    for event in sorted(events, key=lambda event: event.step):
        if episode and went_well_between(episode[-1], event):
            yield episode
            episode = []
        # A harness often records one failure twice, in a marker and in the message beside it.
        if not (episode and event.step - episode[-1].step <= 1 and type(event) is not type(episode[-1])):
            episode.append(event)
    if episode:
        yield episode
