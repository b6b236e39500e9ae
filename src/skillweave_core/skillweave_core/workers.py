"""Spreading work over the cores, with a progress bar."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from types import ModuleType

import cv2
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from skillweave_core.errors import SkillWeaveError

MAX_WORKERS = 8


def in_parallel[Job, Result](
    work: Callable[[Job], Result], jobs: Sequence[Job], title: str, inline: int = 0
) -> list[Result]:
    """Results in the jobs' order. `work` must be picklable.

    Up to `inline` jobs are done in this process, as workers would take longer to start.
    """
    if len(jobs) <= inline:
        return [work(job) for job in jobs]
    workers = min(len(os.sched_getaffinity(0)), len(jobs), MAX_WORKERS)
    # A forked process would share its parent's GL context and thread pools.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _prepare_worker)
    try:
        with _without_main_script(work):
            results = pool.map(work, jobs)
        return list(tqdm(results, title, len(jobs), unit="episode", smoothing=0.05))
    except BrokenProcessPool as error:
        raise SkillWeaveError(
            "A worker process died, perhaps for lack of memory. Run the command again."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _without_main_script(work: Callable[..., object]) -> Iterator[None]:
    """Workers that start meanwhile do not run the user's script again, unless the work is in it."""
    main = sys.modules["__main__"]
    if (work.func if isinstance(work, partial) else work).__module__ != "__main__":
        sys.modules["__main__"] = ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _prepare_worker() -> None:
    # On Ctrl-C the parent lets each worker finish its job.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)  # what a user's code prints must stay out of a command's JSON
    threadpool_limits(1)
    os.environ["OMP_NUM_THREADS"] = "1"
    cv2.setNumThreads(1)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)
