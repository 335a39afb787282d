"""Reading inputs, and writing outputs so that a failure leaves the old file whole."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tfcall_opt.inputs import describe_folder
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.spelling import from_bytes, to_bytes

STANDARD_STREAM = "-"
# Small pieces are joined before they are written, but not so many that the output is held twice.
_PIECES_AT_ONCE = 8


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


def _write_pieces(file: BinaryIO, pieces: Sequence[str]) -> None:
    for start in range(0, len(pieces), _PIECES_AT_ONCE):
        file.write(to_bytes("".join(pieces[start : start + _PIECES_AT_ONCE])))
    file.flush()


def write_standard_output(pieces: Sequence[str]) -> None:
    with (
        _reporting("write", "standard output"),
        open(sys.stdout.fileno(), "wb", 1 << 16, closefd=False) as file,
    ):
        _write_pieces(file, pieces)


def write_text(path: str, pieces: Sequence[str], *, is_only_copy: bool = False) -> None:
    """Replace what `path` leads to in one step, keeping its mode. A device or pipe is just written to."""
    if path == STANDARD_STREAM:
        write_standard_output(pieces)
        return
    with _reporting("write", path):
        mode = os.stat(path).st_mode if os.path.exists(path) else None
        if mode is not None and not stat.S_ISREG(mode):
            with open(path, "wb") as file:
                _write_pieces(file, pieces)
            return
        target = os.path.realpath(path)
        temporary = os.path.join(os.path.dirname(target), f".tfcall-opt-{os.urandom(6).hex()}")
        try:
            with open(temporary, "xb", 1 << 16) as file:
                if mode is not None:
                    os.chmod(temporary, stat.S_IMODE(mode))
                _write_pieces(file, pieces)
                if is_only_copy:
                    os.fsync(file.fileno())
            os.replace(temporary, target)
        finally:
            with suppress(FileNotFoundError):
                os.remove(temporary)


def make_folder(path: str) -> None:
    with _reporting("create", path):
        os.makedirs(path, exist_ok=True)
