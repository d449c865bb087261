"""Independent tasks, run on this machine's cores or on a Dask cluster."""

import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from da_core.support.errors import InputError, ShiftLabError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

Listener = Callable[[Sequence[float]], None]

# Time for a worker to be restarted, but not for ever.
_CLUSTER_ATTEMPTS, _WORKER_SECONDS = 3, 30


@dataclass(frozen=True)
class _Workers:
    jobs: int
    client: Any = None
    sent: weakref.WeakKeyDictionary[Any, Any] = field(default_factory=weakref.WeakKeyDictionary)


_current: ContextVar[_Workers | None] = ContextVar("workers", default=None)
listening: ContextVar[Listener | None] = ContextVar("listener", default=None)


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own, which must be found too)

    return ThreadpoolController()


@cache
def _cores() -> int:
    return int(joblib.cpu_count())


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "⟦scheduler⟧ needs Dask. Install it with: pip install 'dask[distributed]'"
        ) from None
    try:
        return Client(scheduler, timeout=10)
    except (OSError, ValueError):
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Check the address (⟦scheduler⟧)."
        ) from None


@contextmanager
def workers(jobs: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Run the tasks started inside on `jobs` threads, or on the cluster at `scheduler`."""
    if jobs is not None and jobs < 1 and jobs != -1:
        raise InputError("The number of jobs (⟦jobs⟧) must be 1 or more, or -1 for all cores.")
    if jobs is None and scheduler is None:
        yield
        return
    count = _cores() if jobs in (None, -1) else jobs
    with ExitStack() as stack:
        client = stack.enter_context(_connect(scheduler)) if scheduler else None
        stack.enter_context(_blas().limit(limits=count))
        stack.callback(_current.reset, _current.set(_Workers(count, client)))
        yield


def _pool() -> _Workers:
    return _current.get() or _Workers(_cores())


def has_cluster() -> bool:
    return _pool().client is not None


def local_jobs() -> int:
    """How many tasks would run at once in this process."""
    pool = _pool()
    return 1 if pool.client is not None else max(1, pool.jobs)


def announce(curve: Sequence[float]) -> None:
    """Let a running task show its curve so far. On a cluster nobody hears it."""
    if (listener := listening.get()) is not None:
        listener(curve)


def _call(
    function: Callable[[Any, Any], Any],
    shared: Any,
    item: Any,
    remote: bool,
    listener: Listener | None = None,
) -> Any:
    # Tasks do not start tasks, and a cluster's worker rounds exactly as a local thread does.
    with ExitStack() as stack:
        if remote:
            stack.enter_context(_blas().limit(limits=1))
        stack.callback(_current.reset, _current.set(_Workers(0)))
        stack.callback(listening.reset, listening.set(listener))
        return function(shared, item)


def _result(client: Any, future: Any) -> Any:
    """Dask would wait for ever for a task that no worker is left to run."""
    while not future.done():
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        with suppress(TimeoutError):
            future.exception(timeout=1)
    return future.result()


def _on_cluster(
    pool: _Workers, function: Callable[[Any, Any], Any], shared: Any, items: Sequence[Any]
) -> Iterator[Any]:
    """Dask reruns a dead worker's tasks, but data that no worker holds must be sent again."""
    from distributed import KilledWorker

    client, done = pool.client, 0
    for _ in range(_CLUSTER_ATTEMPTS):
        futures = []
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            if shared not in pool.sent:
                pool.sent[shared] = client.scatter([shared], broadcast=True, hash=False)[0]
            # In a partial, an item is not searched for tasks of Dask's own.
            calls = [partial(_call, function, item=item, remote=True) for item in items[done:]]
            futures = [client.submit(call, pool.sent[shared], pure=False) for call in calls]
            for future in futures:
                yield _result(client, future)
                done += 1
            return
        except (CancelledError, KilledWorker, OSError):
            pool.sent.pop(shared, None)
        finally:
            with suppress(OSError):
                client.cancel(futures)
    raise ShiftLabError("The Dask cluster has no worker, or keeps losing them. See its logs.")


def in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield `function(item)` in order, on this machine: for work too brief to send anywhere."""
    pool = _pool()
    if pool.jobs < 2 or len(items) < 2:
        yield from map(function, items)
        return
    # Threads share the kernel matrices; libsvm and BLAS release the GIL.
    call = partial(
        _call, lambda _, item: function(item), None, remote=False, listener=listening.get()
    )
    threads = ThreadPoolExecutor(pool.jobs)
    try:
        with _blas().limit(limits=1):
            yield from threads.map(call, items)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def run_tasks(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Iterator[Result]:
    """Yield `function(shared, item)` in order. `shared` goes to each cluster worker once."""
    pool = _pool()
    if pool.client is None or len(items) < 2:
        return in_threads(partial(function, shared), items)
    return _on_cluster(pool, function, shared, items)
