"""Reading a file, and writing one so that a failure leaves the old content whole."""

from __future__ import annotations

import errno
import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from tfcall_opt.formats.output.cleanup import ending_with
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.diagnostics import OptError

STANDARD_STREAM = "-"
_SMALLEST_MAPPED = 1 << 20
_BUFFER_SIZE = 1 << 16
_MOST_LINKS = 40
# Each system has only one of these: Windows turns line ends otherwise, and Unix adopts a terminal.
_FOR_WRITING = os.O_WRONLY | getattr(os, "O_BINARY", 0) | getattr(os, "O_NOCTTY", 0)


@contextmanager
def reporting(action: str, path: str) -> Iterator[None]:
    """Turn the system's refusal into an `OptError`."""
    try:
        yield
    except OSError as error:
        raise OptError(f"cannot {action} {path}: {error.strerror or error}") from None


def read_bytes(path: str) -> Buffer:
    """A large file is mapped, so that only the parts that are used take memory."""
    is_standard = path == STANDARD_STREAM
    with (
        reporting("read", "standard input" if is_standard else path),
        open(0 if is_standard else path, "rb", closefd=not is_standard) as file,
    ):
        status = os.fstat(file.fileno())
        if status.st_size < _SMALLEST_MAPPED or file.tell() or _may_be_overwritten(path, status):
            return file.read()
        import mmap

        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _may_be_overwritten(path: str, status: os.stat_result) -> bool:
    """Whether a result would be copied into this very file, and so change what was mapped from it."""
    if not hasattr(os, "geteuid"):
        # Windows replaces no file that is mapped.
        return os.access(path, os.W_OK)
    folder = os.path.dirname(os.path.realpath(path))
    is_own = os.geteuid() == 0 or (status.st_uid, status.st_gid) == (os.geteuid(), os.getegid())
    is_renamed = is_own and os.access(folder, os.W_OK) and os.stat(folder).st_dev == status.st_dev
    return not is_renamed and os.access(path, os.W_OK)


def descriptor_of(path: str) -> int | None:
    """The open file that a name such as `-`, `/dev/stdout` or `/dev/fd/3` stands for."""
    if path == STANDARD_STREAM:
        return 1
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def is_stream(path: str) -> bool:
    """Whether writing here adds to something, as with a pipe or a device, and replaces nothing."""
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special or descriptor_of(path) is not None


def is_terminal(path: str) -> bool:
    if (descriptor := descriptor_of(path)) is not None:
        return os.isatty(descriptor)
    with suppress(OSError):
        if stat.S_ISCHR(os.stat(path).st_mode):
            with open(os.open(path, _FOR_WRITING), "wb") as device:
                return device.isatty()
    return False


def names_folder(path: str) -> bool:
    return os.path.basename(path) in ("", os.curdir, os.pardir)


def is_within(path: str, outer: str) -> bool:
    """Whether it is that file or folder, or lies in it."""
    return os.path.join(os.path.realpath(path), "").startswith(os.path.join(os.path.realpath(outer), ""))


def check_writable(path: str) -> None:
    """Renaming would get past a read-only mode, and so would the superuser."""
    with reporting("write", path), suppress(FileNotFoundError):
        if not os.stat(path).st_mode & 0o222 or not os.access(path, os.W_OK):
            raise OptError(f"cannot write {path}: it is read-only")


def check_file_target(path: str) -> None:
    if not is_stream(path):
        if names_folder(path) or os.path.isdir(path):
            raise OptError(f"cannot write {path}: it names a folder, and the result is a file")
        check_writable(path)


def write_text(path: str, pieces: Iterable[str]) -> None:
    with _writing(path) as file:
        text = io.TextIOWrapper(file, "utf-8", "surrogateescape", newline="")
        text.writelines(pieces)
        text.detach()


def write_bytes(path: str, pieces: Iterable[Buffer]) -> None:
    with _writing(path) as file:
        file.writelines(pieces)


@contextmanager
def _writing(path: str) -> Iterator[BinaryIO]:
    check_file_target(path)
    with reporting("write", "standard output" if path == STANDARD_STREAM else path):
        if not is_stream(path):
            with _replacing(os.path.realpath(path)) as file:
                yield file
            return
        descriptor = descriptor_of(path)
        target = path if descriptor is None else descriptor
        # A reader that has seen enough is no failure.
        with suppress(BrokenPipeError), open(target, "wb", _BUFFER_SIZE, closefd=descriptor is None) as file:
            yield file


def scratch_in(folder: str) -> str:
    return os.path.join(folder, f".tfcall-opt-{os.urandom(6).hex()}")


def copy_access(old: str, new: str) -> bool:
    """Give `new` the owner, group and mode of `old`, and say whether that was allowed."""
    wanted, found = os.stat(old), os.stat(new)
    try:
        os.chmod(new, stat.S_IMODE(wanted.st_mode))
        if hasattr(os, "chown") and (wanted.st_uid, wanted.st_gid) != (found.st_uid, found.st_gid):
            os.chown(new, wanted.st_uid, wanted.st_gid)
    except PermissionError:
        return False
    return True


@contextmanager
def _replacing(target: str) -> Iterator[BinaryIO]:
    """The content goes to a scratch file, which is renamed if that keeps the owner, and otherwise copied."""
    folder, exists = os.path.dirname(target), os.path.exists(target)
    is_beside = not exists or os.access(folder, os.W_OK)
    if not is_beside:
        from tempfile import gettempdir

        folder = gettempdir()
    scratch = scratch_in(folder)

    def remove() -> None:
        with suppress(FileNotFoundError):
            os.remove(scratch)

    with ending_with(remove):
        mode = 0o600 if exists else 0o666
        with open(os.open(scratch, _FOR_WRITING | os.O_CREAT | os.O_EXCL, mode), "wb", _BUFFER_SIZE) as file:
            yield file
            if exists:
                file.flush()
                os.fsync(file.fileno())
        if not (is_beside and (not exists or copy_access(target, scratch)) and _rename(scratch, target)):
            _overwrite(scratch, target)


def _rename(scratch: str, target: str) -> bool:
    """False for a file that is mounted by itself, as containers do."""
    try:
        os.replace(scratch, target)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True


def _overwrite(scratch: str, target: str) -> None:
    """The file grows before any old byte is lost, so a full disk leaves it whole. A copy once begun ends."""
    from shutil import copyfileobj

    old_size, size = os.path.getsize(target), os.path.getsize(scratch)
    has_room = is_done = False

    def copy_from(offset: int) -> None:
        with open(scratch, "rb") as source, open(os.open(target, _FOR_WRITING), "wb") as file:
            source.seek(offset)
            file.seek(offset)
            copyfileobj(source, file)

    def settle() -> None:
        if has_room and not is_done:
            copy_from(0)
        os.truncate(target, size if has_room else old_size)

    with ending_with(settle):
        copy_from(old_size)
        has_room = True
        copy_from(0)
        is_done = True
