"""Runs a function over units in shards: here, in worker processes, or on a Dask cluster."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from loopscan.errors import LoopscanError, missing_extra

type Work[T, R] = Callable[[list[T]], list[R]]
type Done[R] = Iterator[tuple[list[int], list[R] | None]]

_LEAST_SHARD_BYTES, _SHARD_BYTES = 1 << 18, 32 << 20
_FILE_COST = 30_000
"""Opening and recognising a file takes as long as reading this many bytes."""
_WORTH_WORKERS = 8 << 20
_SPAWN_COST = 6
_PARENT_CHECK_SECONDS = 0.5


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _can_fork() -> bool:
    """Forking saves each worker its imports, but is safe only while no library has threads."""
    return sys.platform == "linux" and threading.active_count() == 1 and "polars" not in sys.modules


def _may_have_children() -> bool:
    """A worker of a `multiprocessing.Pool` may not."""
    module = sys.modules.get("multiprocessing")
    return not (module and module.current_process().daemon)


@dataclass
class Workers:
    jobs: int | None = None
    """None uses every core."""
    cluster: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None
    meanwhile: Callable[[], None] = lambda: None
    """Called once the workers are busy, for slow imports that the caller needs afterwards."""

    def run[T, R](
        self, work: Work[T, R], items: Sequence[T], sizes: Sequence[int], few_shards: bool = False
    ) -> Iterator[tuple[int, R]]:
        """Each item's index and result, as they come in. An item that kills its worker gives none.

        `few_shards` is for work that has a cost of its own for each shard.
        """
        costs = [size + _FILE_COST for size in sizes]
        total, done = sum(costs), 0
        jobs = max(min(self.jobs or cores(), len(items)), 1) if _may_have_children() else 1
        shards = _shards(costs, jobs, total // (2 * jobs) + max(costs) if few_shards else _LEAST_SHARD_BYTES)
        if self.cluster and items:
            finished = _on_cluster(work, items, shards, self.cluster)
        elif jobs > 1 and total >= _WORTH_WORKERS * (1 if _can_fork() else _SPAWN_COST):
            finished = _in_processes(work, items, shards, jobs, self.meanwhile)
        else:
            finished = _in_place(work, items, shards)
        for shard, answers in finished:
            yield from zip(shard, answers or (), strict=False)
            done += sum([costs[index] for index in shard])
            self.progress(done, total)


def _shards(costs: list[int], jobs: int, least: int) -> list[list[int]]:
    """Neighbours stay together, as they share side files.

    Shards shrink as the work runs out, and the large ones go first, so that no worker runs alone at the end.
    """
    shards: list[list[int]] = []
    filled: list[int] = []
    left, room = sum(costs), 0
    for index, cost in enumerate(costs):
        if cost > room:
            shards.append([])
            filled.append(left)
            room = max(least, min(_SHARD_BYTES, left // (4 * jobs)))
        shards[-1].append(index)
        room -= cost
        left -= cost
    sizes = [before - after for before, after in pairwise([*filled, 0])]
    return [shard for _, shard in sorted(zip(sizes, shards, strict=True), reverse=True)]


def _in_place[T, R](work: Work[T, R], items: Sequence[T], shards: list[list[int]]) -> Done[R]:
    return ((shard, work([items[i] for i in shard])) for shard in shards)


_inherited: Sequence[Any] = ()
"""In a worker process: all the items of its pool."""


def _work_on_inherited[R](work: Work[Any, R], shard: list[int]) -> list[R]:
    return work([_inherited[index] for index in shard])


def _start_worker(items: Sequence[Any], parent: int) -> None:
    global _inherited
    _inherited = items
    gc.freeze()  # a collection would copy the pages that are shared with the parent

    def leave_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_CHECK_SECONDS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the workers itself
    if os.name == "posix":
        threading.Thread(target=leave_with_parent, daemon=True).start()


def _pool(jobs: int, items: Sequence[Any]) -> tuple[Any, bool]:
    """And whether its workers inherit the items, which spares pickling them."""
    if _can_fork():
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        return ProcessPoolExecutor(jobs, get_context("fork"), _start_worker, (items, os.getpid())), True
    import loky  # its workers do not run the caller's script again, so that needs no `__main__` guard

    return loky.ProcessPoolExecutor(jobs, initializer=_start_worker, initargs=((), os.getpid())), False


def _in_processes[T, R](
    work: Work[T, R], items: Sequence[T], shards: list[list[int]], jobs: int, meanwhile: Callable[[], None]
) -> Done[R]:
    import multiprocessing
    from concurrent.futures import as_completed
    from concurrent.futures.process import BrokenProcessPool

    others = set(multiprocessing.active_children())
    try:
        pool, inherited = _pool(jobs, items)
    except OSError, NotImplementedError:  # some sandboxes have no semaphores
        yield from _in_place(work, items, shards)
        return
    lost: list[list[int]] = []
    try:
        futures = {}
        for shard in shards:
            try:
                task = (
                    partial(_work_on_inherited, work, shard) if inherited else partial(work, [items[i] for i in shard])
                )
                futures[pool.submit(task)] = shard
            except BrokenProcessPool:
                lost.append(shard)
        meanwhile()
        for future in as_completed(futures):
            shard = futures.pop(future)
            try:
                yield shard, future.result()
            except BrokenProcessPool:
                lost.append(shard)
    except BaseException:
        for child in set(multiprocessing.active_children()) - others:
            child.terminate()
        raise
    finally:
        pool.shutdown()
    if not lost:
        return
    # A death breaks the whole pool. One worker takes the shards in order, so there the first one lost is to blame.
    lost.sort(key=shards.index)
    if jobs == 1 and len(lost[0]) == 1:
        yield lost.pop(0), None
    elif jobs == 1:
        lost[:1] = [[index] for index in lost[0]]
    if lost:
        yield from _in_processes(work, items, lost, 1, lambda: None)


def _on_cluster[T, R](work: Work[T, R], items: Sequence[T], shards: list[list[int]], address: str) -> Done[R]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise missing_extra("--cluster", "cluster") from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise LoopscanError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        futures: dict[Any, list[int]] = {}
        pending = as_completed()

        def submit(shard: list[int]) -> None:
            future = client.submit(work, [items[i] for i in shard], pure=False)
            futures[future] = shard
            pending.add(future)

        for shard in shards:
            submit(shard)
        for future in pending:
            shard = futures.pop(future)
            try:
                yield shard, future.result()
            except KilledWorker:
                if len(shard) == 1:
                    yield shard, None
                for index in shard if len(shard) > 1 else ():
                    submit([index])
