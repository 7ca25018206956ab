"""Waiting for several answers at once."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import TypeVar

PARALLEL_REQUESTS = 16

Item = TypeVar("Item")
Result = TypeVar("Result")


def side_by_side(
    function: Callable[[Item], Result], items: Sequence[Item], threads: int = PARALLEL_REQUESTS
) -> list[Result]:
    """Map in threads. They are daemons: an executor's would hold up Ctrl-C until their retries end."""
    futures = [Future[Result]() for _ in items]
    waiting = deque(zip(items, futures, strict=True))

    def work() -> None:
        with suppress(IndexError):
            while True:
                item, future = waiting.popleft()
                _settle(future, partial(function, item))

    for _ in items[:threads]:
        threading.Thread(target=work, daemon=True).start()
    try:
        return [future.result() for future in futures]
    finally:
        waiting.clear()


def meanwhile(function: Callable[[], Result]) -> Future[Result]:
    """Start it in a thread, for a result that is needed later."""
    future = Future[Result]()
    threading.Thread(target=_settle, args=(future, function), daemon=True).start()
    return future


def _settle(future: Future[Result], function: Callable[[], Result]) -> None:
    try:
        future.set_result(function())
    except Exception as error:
        future.set_exception(error)
