"""The one thing in which the synchronous and the asynchronous classes differ: how they wait.

All that may need a registry is written once, as a coroutine. With a synchronous client such a
coroutine never suspends, so `finish` can run it with no event loop.
"""

import asyncio
import contextvars
import copy
import inspect
import threading
from collections.abc import Awaitable, Callable, Coroutine, Hashable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, NoReturn, Protocol, TypeVar

from avrocore.errors import AvroError

T = TypeVar("T")
Work = Callable[[], Coroutine[Any, Any, T]]
_MOST_THREADS = 64


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    coroutine.close()
    raise AssertionError("a synchronous registry has suspended")


async def answer(result: Awaitable[T] | T) -> T:
    """What a call of a client gives, whichever kind of client that is."""
    return await result if inspect.isawaitable(result) else result


def raise_own(error: BaseException) -> NoReturn:
    """For an error that others get too, and may add their place to."""
    if isinstance(error, AvroError):
        raise copy.copy(error) from error.__cause__
    raise error


class Waiter(Protocol):
    async def shared(self, key: Hashable, work: Work[T]) -> T:
        """The outcome of the work, or of that which is under way for the same key."""


class ThreadWaiter:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[Hashable, Future[Any]] = {}

    async def shared(self, key: Hashable, work: Work[T]) -> T:
        own: Future[T] = Future()
        try:
            while True:
                with self._lock:
                    outcome: Future[T] = self._running.setdefault(key, own)
                if outcome is own:
                    try:
                        own.set_result(await work())
                    except Exception as error:
                        own.set_exception(error)
                try:
                    failure = outcome.exception()
                except CancelledError:  # Its thread was interrupted, which is not ours to raise.
                    continue
                return outcome.result() if failure is None else raise_own(failure)
        finally:
            with self._lock:
                if self._running.get(key) is own:
                    del self._running[key]
            own.cancel()


class TaskWaiter:
    """The work runs in a task of its own, so cancelling one who waits harms no other.

    With `in_thread` it leaves the event loop, for a registry that blocks. The threads are its own:
    an outage would use up the loop's few, which also resolve host names.
    """

    def __init__(self, *, in_thread: bool) -> None:
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "avrocore") if in_thread else None
        self._running: dict[Hashable, asyncio.Task[Any]] = {}

    async def shared(self, key: Hashable, work: Work[T]) -> T:
        key = asyncio.get_running_loop(), key
        task: asyncio.Task[T] | None = self._running.get(key)
        if task is None:
            started = self._in_thread(work) if self._threads else work()
            task = self._running[key] = asyncio.create_task(started)
            task.add_done_callback(lambda done: self._forget(key, done))
        # Unlike awaiting the task, this does not pass a cancellation on.
        await asyncio.wait([task])
        return task.result() if (failure := task.exception()) is None else raise_own(failure)

    async def _in_thread(self, work: Work[T]) -> T:
        loop, context = asyncio.get_running_loop(), contextvars.copy_context()
        return await loop.run_in_executor(self._threads, context.run, lambda: finish(work()))

    def _forget(self, key: Hashable, task: asyncio.Task[Any]) -> None:
        del self._running[key]
        if not task.cancelled():
            task.exception()  # Or asyncio would complain if nobody waits any more.


class NotYetError(Exception):
    """An asynchronous class must await this before it can go on with a message."""

    def __init__(self, work: Work[Any]) -> None:
        self.work = work
