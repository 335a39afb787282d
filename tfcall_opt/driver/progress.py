"""A line on the terminal that says what a long run is doing. A short run never draws it."""

from __future__ import annotations

import io
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress

from tfcall_opt.formats.output.cleanup import ending_with
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import printable
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.pipeline.manager import Observer

_QUIET_SECONDS = 1.0
_REDRAW_SECONDS = 0.2


class StatusLine(Observer):
    def __init__(self, columns: int) -> None:
        self._columns = columns
        self._start = time.monotonic()
        self._activity = ""
        self._passes: list[str] = []
        self._drawn = 0
        self.lock = threading.RLock()
        # False in the middle of another's line.
        self.has_room = True

    def before(self, step: Pass, op: Operation) -> None:
        self._passes.append(step.name)

    def after(self, step: Pass, op: Operation) -> None:
        self._passes.pop()

    @contextmanager
    def showing(self, activity: str) -> Iterator[None]:
        self._activity, self._passes, is_over = activity, [], threading.Event()

        def stop() -> None:
            with self.lock:
                is_over.set()
                self.erase()

        with ending_with(stop), redirect_stderr(_Interrupting(self)):
            threading.Thread(target=self._keep_drawing, args=[is_over], daemon=True).start()
            yield

    def _keep_drawing(self, is_over: threading.Event) -> None:
        while not is_over.wait(_REDRAW_SECONDS):
            seconds = time.monotonic() - self._start
            with self.lock:
                if seconds >= _QUIET_SECONDS and self.has_room and not is_over.is_set():
                    text = printable(
                        " ".join([f"{seconds:3.0f} s ", self._activity, " > ".join(self._passes)])
                    )
                    # Every character is one column wide, so the line cannot wrap.
                    self._draw(text.encode("ascii", "replace").rstrip()[: self._columns - 1])

    def erase(self) -> None:
        if self._drawn:
            self._draw(b"")

    def _draw(self, text: bytes) -> None:
        with suppress(OSError):
            os.write(2, b"\r" + text.ljust(self._drawn) + b"\r")
        self._drawn = len(text)


class _Interrupting(io.StringIO):
    """Standard error, with the status line erased before anything else is written."""

    def __init__(self, line: StatusLine) -> None:
        super().__init__()
        self._line = line
        self._stream = sys.stderr

    def write(self, text: str) -> int:
        with self._line.lock:
            self._line.erase()
            self._line.has_room = text.endswith("\n") if text else self._line.has_room
            return self._stream.write(text)
