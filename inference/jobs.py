"""Independent, seeded jobs, on local cores or a Dask cluster, each saved as it finishes.

A worker is sent all that its jobs need and sends back their results, so it needs no shared disk.
"""

import logging
import pickle
import shutil
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import loky
import numpy as np
from threadpoolctl import threadpool_limits

from ..data.errors import InputError
from ..data.progress import progress_bar
from .claim import Run, fingerprint, locked
from .store import refuse_to_replace

logger = logging.getLogger("seqbayes")

MAX_JOBS = 100_000
SAVED = "replicates"

type Result = dict[str, np.ndarray]  # has `seconds`, and `failure` if the job raised
type Task = Callable[[np.random.Generator], Mapping[str, Any]]  # must pickle
type _Job = tuple[int, int]  # task and replicate


@dataclass(frozen=True)
class Plan:
    """How many times to run each task, where, and which folder keeps the results."""

    replicates: int
    seed: int = 0
    workers: int | None = None
    scheduler: str | None = None
    out: str | Path | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        if not 1 <= self.replicates <= MAX_JOBS:
            raise InputError(f"--replicates must be from 1 to {MAX_JOBS:,}, not {self.replicates}.")
        if self.seed < 0:
            raise InputError("--seed cannot be negative.")
        if self.workers is not None and (self.workers < 1 or self.scheduler):
            raise InputError(
                "--workers is 1 or more, and counts local processes: it goes without --scheduler."
            )


def _work(task: bytes, release: str, seed: int, job: _Job) -> tuple[_Job, Result]:
    if version("seqbayes") != release:
        raise InputError(f"A worker has seqbayes {version('seqbayes')}. Install {release} on every worker.")
    function, start = pickle.loads(task), time.perf_counter()
    try:
        with threadpool_limits(1):  # so that the number of cores cannot change a sum's rounding
            result = function(np.random.default_rng([seed, *job]))
    except (MemoryError, OSError):  # the machine's fault, so it is not recorded against the replicate
        raise
    except Exception as error:
        result = {"failure": f"{type(error).__name__}: {error}"[:300]}
    result = {**result, "seconds": time.perf_counter() - start}
    return job, {name: np.asarray(value) for name, value in result.items()}


def _locally(tasks: list[bytes], jobs: list[_Job], plan: Plan) -> Generator[tuple[_Job, Result]]:
    calls = [partial(_work, tasks[job[0]], version("seqbayes"), plan.seed, job) for job in jobs]
    workers = min(plan.workers or loky.cpu_count(), len(jobs))
    if workers == 1:
        yield from (call() for call in calls)
        return
    pool = loky.ProcessPoolExecutor(workers)  # unlike multiprocessing's, it does not rerun the user's script
    try:
        yield from (future.result() for future in as_completed([pool.submit(call) for call in calls]))
    except loky.BrokenProcessPool as error:
        raise InputError(
            "A worker died, perhaps for want of memory. Run this again to resume, with fewer --workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _on_cluster(tasks: list[bytes], jobs: list[_Job], plan: Plan) -> Generator[tuple[_Job, Result]]:
    try:
        import distributed
    except ImportError as error:
        raise InputError("--scheduler needs Dask: install seqbayes with its `cluster` extra.") from error
    try:
        client = distributed.Client(plan.scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--scheduler {plan.scheduler}: no Dask scheduler answers there ({error})."
        ) from error
    with client:
        if not client.nthreads():
            logger.info("Waiting for workers to join the scheduler.")
        # Sent once each. Unlike scattered data, these are made again if the worker that holds them dies.
        held = [client.submit(bytes, task, pure=False) for task in tasks]
        futures = [
            client.submit(_work, held[job[0]], version("seqbayes"), plan.seed, job, pure=False)
            for job in jobs
        ]
        try:
            yield from (future.result() for future in distributed.as_completed(futures, loop=client.loop))
        except distributed.KilledWorker as error:
            raise InputError(
                "Several workers died on one replicate. Give them more memory, and run again to resume."
            ) from error


@contextmanager
def saved_jobs(
    plan: Plan, identity: Any, writes: Iterable[str]
) -> Iterator[Callable[..., list[list[Result]]]]:
    """Hold `plan.out` for the jobs that `identity` describes, and yield a function that runs their tasks.

    The same jobs resume, or go on to more replicates. Other jobs' outputs are replaced only on request.
    """
    name = fingerprint(version("seqbayes"), plan.seed, identity)
    if plan.out is None:
        yield partial(_run, plan, Run(None, name))
        return
    folder = Path(plan.out)
    with locked(folder):
        run = Run(folder, name, store=SAVED)
        if not plan.overwrite and not run.checkpoints.exists():
            refuse_to_replace(folder, writes)
        yield partial(_run, plan, run)
        for other in (folder / SAVED).glob("[0-9a-f]" * len(name)):
            if other.name != name and plan.overwrite:
                shutil.rmtree(other)


def _run(plan: Plan, run: Run, tasks: Sequence[Task]) -> list[list[Result]]:
    """[task][replicate]"""
    if len(tasks) * plan.replicates > MAX_JOBS:
        raise InputError(f"That makes {len(tasks) * plan.replicates:,} fits; the limit is {MAX_JOBS:,}.")
    jobs = [(task, replicate) for replicate in range(plan.replicates) for task in range(len(tasks))]
    results = {job: stored for job in jobs if (stored := run.restore("{}-{}".format(*job)))}
    if results:
        logger.info("Resuming: %d of %d replicates are saved already.", len(results), len(jobs))
    if waiting := [job for job in jobs if job not in results]:
        finished = (_on_cluster if plan.scheduler else _locally)([*map(pickle.dumps, tasks)], waiting, plan)
        with progress_bar(f"{len(jobs):,} replicates") as progress, closing(finished):
            for job, result in finished:
                run.checkpoint("{}-{}".format(*job), result)
                results[job] = result
                progress(len(results) / len(jobs))
    return [[results[task, replicate] for replicate in range(plan.replicates)] for task in range(len(tasks))]
