"""Reading inputs, and writing outputs so that a failure leaves the old file whole."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal, TextIO

from tfcall_opt.formats.text.sources import describe_folder
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.spelling import from_bytes

STANDARD_STREAM = "-"


@contextmanager
def _reporting(action: str, path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OptError(f"cannot {action} {path}: {error.strerror}") from None


def read_text(path: str) -> str:
    if path != STANDARD_STREAM and os.path.isdir(path):
        raise OptError(describe_folder(path))
    with _reporting("read", path), open(0 if path == STANDARD_STREAM else path, "rb") as file:
        return from_bytes(file.read())


def _open_for_writing(file: str | int, mode: Literal["w", "x"]) -> TextIO:
    closes = isinstance(file, str)
    return open(file, mode, 1 << 16, encoding="utf-8", errors="surrogateescape", newline="", closefd=closes)


def write_text(path: str, pieces: Iterable[str], *, is_only_copy: bool = False) -> None:
    """Replace what `path` leads to in one step, keeping its mode. A device or pipe is just written to."""
    is_standard = path == STANDARD_STREAM
    with _reporting("write", "standard output" if is_standard else path):
        if is_standard or (os.path.exists(path) and not os.path.isfile(path)):
            with _open_for_writing(1 if is_standard else path, "w") as file:
                file.writelines(pieces)
            return
        target = os.path.realpath(path)
        temporary = os.path.join(os.path.dirname(target), f".tfcall-opt-{os.urandom(6).hex()}")
        try:
            with _open_for_writing(temporary, "x") as file:
                if os.path.exists(target):
                    os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
                file.writelines(pieces)
                if is_only_copy:
                    file.flush()
                    os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            with suppress(FileNotFoundError):
                os.remove(temporary)


def make_folder(path: str) -> None:
    with _reporting("create", path):
        os.makedirs(path, exist_ok=True)
