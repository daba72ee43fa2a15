"""Run one job for each subject, on as many processes as pay."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import loky

from ossa.errors import InputError
from ossa.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting a worker takes about as long as this many subjects do.
_ITEMS_A_WORKER = 8


@dataclass(frozen=True)
class Workers:
    """Those of an executor, or without one this process."""

    executor: Executor | None
    progress: Progress

    def run(self, job: Callable[[Item], Result], items: Sequence[Item], task: str) -> list[Result]:
        """`job` of each item, in order."""
        self.progress(task, 0, len(items))
        if self.executor is None:
            results = []
            for item in items:
                results.append(job(item))
                self.progress(task, len(results), len(items))
            return results
        packed = pickle.dumps(job)
        futures = [self.executor.submit(_run, packed, item) for item in items]
        for done, _ in enumerate(as_completed(futures), 1):
            self.progress(task, done, len(items))
        return [future.result() for future in futures]


@contextmanager
def hired(jobs: int | None, subjects: int, progress: Progress) -> Iterator[Workers]:
    """`jobs` workers, or as many as pay for that many subjects."""
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}.")
    cores = loky.cpu_count()
    count = min(cores, subjects // _ITEMS_A_WORKER) if jobs is None else min(jobs, subjects)
    if count <= 1:
        yield Workers(None, progress)
        return
    threads = {name: str(max(1, cores // count)) for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")}
    # Loky starts fresh processes, as Numba's threads require, without running the user's script again.
    pool = loky.ProcessPoolExecutor(count, env=threads)
    try:
        yield Workers(pool, progress)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Any:
    """A job holds a template, and keeps what it works out from it for the worker's next subject."""
    return pickle.loads(packed)


def _run(packed: bytes, item: Any) -> Any:
    return _unpacked(packed)(item)
