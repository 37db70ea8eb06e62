"""Runs tasks on several threads, and gives their results in order and in bounded memory."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from avrocore.errors import UsageError

T = TypeVar("T")


def thread_count(threads: int | None) -> int:
    if threads is None:
        return (
            len(os.sched_getaffinity(0))
            if hasattr(os, "sched_getaffinity")
            else os.cpu_count() or 1
        )
    if threads < 1:
        raise UsageError(f"threads must be 1 or more, not {threads}")
    return threads


def _head(task: Iterator[T]) -> list[T]:
    return list(islice(task, 1))


def _take_over(waiting: deque[tuple[Future[list[T]], Iterator[T]]]) -> bool:
    """Run the first task that no worker has started, if there is one."""
    for index, (head, task) in enumerate(waiting):
        if not head.done() and head.cancel():
            outcome: Future[list[T]] = Future()
            try:
                outcome.set_result(_head(task))
            except Exception as error:
                outcome.set_exception(error)
            waiting[index] = outcome, task
            return True
    return False


def in_order(tasks: Iterable[Iterator[T]], threads: int) -> Iterator[T]:
    """The items of each task in turn.

    A worker makes only a task's first item, which is usually its only one. That bounds what waits
    in memory, however much a task expands to. The calling thread is one of the workers, and the
    only one that asks for tasks.
    """
    if threads == 1:
        for task in tasks:
            yield from task
        return
    pool = ThreadPoolExecutor(threads - 1, "avrocore")
    waiting: deque[tuple[Future[list[T]], Iterator[T]]] = deque()
    source, failure = iter(tasks), None
    try:
        while True:
            try:
                for task in islice(source, 2 * threads + 2 - len(waiting)):
                    waiting.append((pool.submit(_head, task), task))
            except Exception as error:  # What came before the damage is delivered first.
                failure, source = error, iter(())
            if not waiting:
                break
            while not waiting[0][0].done() and _take_over(waiting):
                pass
            head, task = waiting.popleft()
            yield from head.result()
            yield from task
        if failure:
            raise failure
    finally:
        pool.shutdown(cancel_futures=True)
