"""Run one job for each subject, on as many processes as pay."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from typing import Any, TypeVar

import loky

from ossa.errors import InputError
from ossa.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")

# Starting a worker takes about as long as this many subjects do.
_ITEMS_A_WORKER = 8

_job: Any = None


def run_jobs(
    job: Callable[[Item], Result], items: Sequence[Item], *, jobs: int | None, task: str, progress: Progress
) -> list[Result]:
    """`job` of each item, in order. The job, which holds the template, is sent to each worker once."""
    if jobs is not None and jobs < 1:
        raise InputError(f"the number of jobs must be at least 1, not {jobs}.")
    cores = loky.cpu_count()
    workers = min(cores, len(items) // _ITEMS_A_WORKER) if jobs is None else min(jobs, len(items))
    progress(task, 0, len(items))
    if workers <= 1:
        results = []
        for item in items:
            results.append(job(item))
            progress(task, len(results), len(items))
        return results
    threads = {name: str(max(1, cores // workers)) for name in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS")}
    # Loky starts fresh processes, as Numba's threads require, without running the user's script again.
    pool = loky.ProcessPoolExecutor(workers, initializer=_receive, initargs=(job,), env=threads)
    try:
        futures = [pool.submit(_run, item) for item in items]
        for done, _ in enumerate(as_completed(futures), 1):
            progress(task, done, len(items))
        results = [future.result() for future in futures]
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()
    return results


def _receive(job: Any) -> None:
    global _job
    _job = job


def _run(item: Any) -> Any:
    return _job(item)
