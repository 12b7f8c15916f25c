"""For formats that save each run whole: from a run's items to its session, with copies of a run read once."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import PurePath

from msgspec import Struct
from xxhash import xxh3_64

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Reader, at_once
from loopscan.ingest.formats.api.items import Item, ItemWriter
from loopscan.model.events import Offer, Session, Usage
from loopscan.model.harness import UNKNOWN, Harness
from loopscan.model.payloads import Json, obj, objects


class Trajectory(Struct, gc=False):
    items: list[Item]
    id: str = ""
    """If empty, the file's name and the run's place in it serve."""
    model: str = ""
    provider: str = ""
    version: str = ""
    offer: Offer | None = None
    total: Usage | None = None
    agent: str = ""
    harness: Harness = UNKNOWN
    """Where the run names another program than the format's own."""


TrajectoriesIn = Callable[[Json], Iterable[Trajectory]]


def trajectory_reader(format: str, trajectories_in: TrajectoriesIn) -> Callable[[Context], Reader]:
    """A record in which `trajectories_in` finds no run is reported as unread."""
    return at_once(partial(_read, format, trajectories_in))


def _read(
    format: str, trajectories_in: TrajectoriesIn, documents: list[Document], context: Context
) -> Iterator[Session]:
    seen = set()
    for document in documents:
        for at, value in document.values():
            for record in objects(value) or [obj(value)]:
                trajectories = list(trajectories_in(record))
                if not trajectories:
                    document.unread(at, "a record that holds no run of this format")
                for trajectory in trajectories:
                    if (key := _fingerprint(trajectory)) not in seen:
                        seen.add(key)
                        context.links.add(key)
                        yield _session(trajectory, format, document, at)


def _fingerprint(trajectory: Trajectory) -> str:
    digest = xxh3_64(f"{trajectory.id}{trajectory.model}{trajectory.total}".encode())
    for item in trajectory.items:
        head = item.content[:200] if isinstance(item.content, str) else ""
        digest.update(f"{item.id}{item.name}{item.time}{head}".encode())
        digest.update(item.arguments)
    return digest.hexdigest()


def _session(trajectory: Trajectory, format: str, document: Document, at: int) -> Session:
    source = document.origin.source
    name = PurePath(source).name.removesuffix(".json").removesuffix(".traj")
    session = Session(trajectory.id or (f"{name}#{at}" if at > 1 else name), source, format)
    session.provider, session.version, session.total = trajectory.provider, trajectory.version, trajectory.total
    session.agent, session.harness = trajectory.agent, trajectory.harness
    writer = ItemWriter(SessionBuilder(session, document.origin), document.unread)
    writer.model, writer.offer = trajectory.model, trajectory.offer
    for item in trajectory.items:
        writer.write(item, at, None)
    return session
