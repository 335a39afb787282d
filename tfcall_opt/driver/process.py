"""Signals and the standard streams. This module loads before all others, so it imports little."""

from __future__ import annotations

import io
import os
import signal
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_INTERRUPTED = 130
# Windows has no SIGHUP.
_ENDING = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def end_on_signals() -> None:
    """A signal that the caller ignores, as `nohup` does, stays ignored."""
    for number in _ENDING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, end_process)


def end_process(number: int, frame: object = None) -> None:
    """No exception is raised: one could be caught, or be printed from the middle of an import."""
    for other in _ENDING:
        signal.signal(other, signal.SIG_IGN)
    try:
        from tfcall_opt.formats.output.cleanup import run_pending

        run_pending()
    finally:
        if number != signal.SIGINT:
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)
        os._exit(_INTERRUPTED if number == signal.SIGINT else 128 + number)


class _Forgiving(io.FileIO):
    """Drops what cannot be written, so that a reader who leaves changes neither the work nor the verdict."""

    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data) or memoryview(data).nbytes
        except OSError:
            return memoryview(data).nbytes


def guard_streams() -> None:
    """For messages. Results do not go through `sys.stdout`, and a failure to write them is reported."""
    for number, flags in enumerate((os.O_WRONLY, os.O_RDONLY, os.O_WRONLY)):
        try:
            os.fstat(number)
        except OSError:
            # Else the next file to be opened would take the number. Input and results still fail here.
            os.open(os.devnull, flags)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(_Forgiving(number, "w", closefd=False)),
            getattr(stream, "encoding", "utf-8"),
            "backslashreplace",
            line_buffering=True,
        )
        for number, stream in ((1, sys.stdout), (2, sys.stderr))
    )
