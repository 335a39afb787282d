"""What must be done however a block of code ends, even if a signal ends the process."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

# With the process that owes each, since a forked worker inherits the list.
_pending: list[tuple[int, Callable[[], None]]] = []


@contextmanager
def ending_with(action: Callable[[], None]) -> Iterator[None]:
    """`action` may be run a second time, from the middle of the first."""
    entry = os.getpid(), action
    _pending.append(entry)
    try:
        yield
    finally:
        try:
            action()
        finally:
            _pending.remove(entry)


def run_pending() -> None:
    """For a signal handler that is about to end the process."""
    for process, action in _pending[::-1]:
        if process == os.getpid():
            with suppress(Exception):
                action()
