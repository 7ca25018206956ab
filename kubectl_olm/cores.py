"""Parsing and writing on several cores. Threads would share one, so it takes processes.

The standard library's process pools hang when a worker is killed, and wait for their workers after Ctrl-C.
"""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from itertools import chain, islice
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar, cast

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")

_FEWEST_TO_SHARE = 16  # Also how many of a stream are taken ahead.
_MOST_WORKERS = 4


def on_all_cores(function: Callable[[Item], Result], items: Iterable[Item]) -> Generator[Result, None, None]:
    """Map in order. What a worker fails at, or dies of, is done again here, so errors are raised here too."""
    cores = min(len(os.sched_getaffinity(0)), _MOST_WORKERS) if sys.platform == "linux" else 1
    rest = iter(items)
    # A list is queued whole, so that no core idles while another is at a large item.
    first = list(rest if isinstance(items, Sized) else islice(rest, _FEWEST_TO_SHARE))
    if cores < 2 or len(first) < _FEWEST_TO_SHARE:
        yield from map(function, chain(first, rest))
        return
    from concurrent.futures import ThreadPoolExecutor

    idle: SimpleQueue[Connection] = SimpleQueue()

    def ask(item: Item) -> Result:
        pipe = idle.get()
        try:
            pipe.send(item)
            return cast(Result, pipe.recv())
        finally:
            idle.put(pipe)

    with ThreadPoolExecutor(cores) as couriers, _workers(function, cores, idle):
        ahead = deque((item, couriers.submit(ask, item)) for item in first)
        while ahead:
            ahead.extend((item, couriers.submit(ask, item)) for item in islice(rest, 1))
            item, answer = ahead.popleft()
            yield function(item) if answer.exception() else answer.result()


@contextmanager
def _workers(function: Callable[[Any], Any], count: int, idle: "SimpleQueue[Connection]") -> Iterator[None]:
    """Fork them, which is quick and safe only on Linux, and kill them at the end."""
    from multiprocessing import get_context

    context, ours, workers = get_context("fork"), [], []
    try:
        with _interrupt_put_off():
            for _ in range(count):
                pipe, theirs = context.Pipe()
                ours.append(pipe)
                worker = context.Process(target=_serve, args=(function, theirs, ours), daemon=True)
                with theirs, suppress(OSError):  # There may be no room for another process.
                    worker.start()
                    workers.append(worker)
                idle.put(pipe)
        yield
    finally:
        for worker in workers:
            worker.kill()


def _serve(function: Callable[[Any], Any], pipe: "Connection", parents_ends: list["Connection"]) -> None:
    """Leave Ctrl-C to the parent, and end with its end of the pipe, even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for end in parents_ends:
        end.close()
    with suppress(Exception):
        while True:
            pipe.send(function(pipe.recv()))


@contextmanager
def _interrupt_put_off() -> Iterator[None]:
    """Python swallows a KeyboardInterrupt that is raised during a fork."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    caught = []
    handler = signal.signal(signal.SIGINT, lambda number, _: caught.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if caught:
        signal.raise_signal(signal.SIGINT)
