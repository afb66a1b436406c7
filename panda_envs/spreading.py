"""Spreads calls over this machine's cores, or over a Ray cluster."""

import contextlib
import itertools
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, NamedTuple

from panda_core.errors import PandaError

_AHEAD = 2  # Calls under way for each core. Their results wait in memory for their turn.
_RETRIES = 10


class _Workers(NamedTuple):
    start: Callable[[Any], Any]
    finish: Callable[[Any], Any]
    cores: Callable[[], int]


def spread(
    function: Callable[[Any], Any], items: Iterable[Any], ray: str = "", workers: int = 0
) -> Generator[Any, None, None]:
    """Map a function over items in parallel, and give the results in order.

    On the Ray cluster at the address `ray`, a lost call is made again.

    `workers` limits the calls at once; 0 takes every core.
    """
    with _on_ray(function, ray) if ray else _here(function, workers) as pool:
        left, running = iter(items), deque[Any]()
        while True:
            room = (workers if ray and workers else _AHEAD * pool.cores()) - len(running)
            running += map(pool.start, itertools.islice(left, max(room, not running)))
            if not running:
                return
            yield pool.finish(running.popleft())


@contextlib.contextmanager
def _here(function: Callable[[Any], Any], workers: int) -> Iterator[_Workers]:
    has_affinity = hasattr(os, "sched_getaffinity")
    count = workers or (len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1)
    pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _follow_parent)
    try:
        yield _Workers(
            lambda item: pool.submit(function, item), lambda c: c.result(), lambda: count
        )
    except BrokenExecutor:
        raise PandaError("a worker was killed, perhaps for want of memory; try fewer") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive that."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_for_parent, daemon=True).start()


@contextlib.contextmanager
def _on_ray(function: Callable[[Any], Any], address: str) -> Iterator[_Workers]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ModuleNotFoundError:
        raise PandaError(
            'Ray is not installed. In the checkout, run: pip install ".[ray]"'
        ) from None

    def finish(call: Any) -> Any:
        try:
            return ray.get(call)
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            raise PandaError(f"a call failed on the cluster: {cause}") from error

    try:
        ray.init(address, include_dashboard=False, logging_level="WARNING")
    except (ConnectionError, ValueError) as error:
        raise PandaError(f"no Ray cluster answers at {address}: {error}") from None
    try:
        remote = ray.remote(max_retries=_RETRIES)(lambda item: function(item))
        yield _Workers(remote.remote, finish, lambda: int(ray.cluster_resources().get("CPU", 1)))
    finally:
        ray.shutdown()
