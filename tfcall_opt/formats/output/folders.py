"""Writing a SavedModel's folder so that a failure leaves the old one whole."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tfcall_opt.formats.detect import SAVED_MODEL_FILES
from tfcall_opt.formats.output.cleanup import ending_with
from tfcall_opt.formats.output.files import (
    check_writable,
    copy_access,
    is_stream,
    is_within,
    reporting,
    scratch_in,
)
from tfcall_opt.ir.diagnostics import OptError

# Any result stands in for all of these: the graph, its hash, and the checkpoint.
_ALWAYS_REPLACED = r"saved_model\.pb(txt)?|fingerprint\.pb|variables(/variables\.(index|data-\d+-of-\d+))?"
_ASSETS = r"(?s:assets(\.extra)?(/.*)?)"
_NEVER_WRITTEN = r"(keras_metadata|tfhub_module)\.pb|debug/saved_model_debug_info\.pb"
_PART_OF_MODEL = re.compile(f"{_ALWAYS_REPLACED}|{_ASSETS}|{_NEVER_WRITTEN}|debug")


def is_part_of_model(path: str, folder: str) -> bool:
    if not is_within(path, folder):
        return False
    relative = os.path.relpath(os.path.realpath(path), os.path.realpath(folder))
    return bool(_PART_OF_MODEL.fullmatch(relative.replace(os.sep, "/")))


def check_folder_target(path: str) -> None:
    """Only an empty folder, or one that is a SavedModel and no more, may be replaced."""
    if is_stream(path):
        raise OptError("a SavedModel is a folder, so it needs a folder's name, as in -o flat/")
    target = os.path.realpath(path)
    if not os.path.exists(target):
        return
    if not os.path.isdir(target):
        raise OptError(f"cannot write {path}: it is a file, and a SavedModel is a folder")
    check_writable(path)
    with reporting("write", path):
        is_model = any(name in SAVED_MODEL_FILES for name in os.listdir(target))
        for entry in _entries(target, ""):
            if not (is_model and _PART_OF_MODEL.fullmatch(entry)):
                raise OptError(
                    f"will not replace {path}: it holds {entry}, which is no part of a SavedModel;"
                    " name a new or empty folder"
                )
            if re.fullmatch(_NEVER_WRITTEN, entry):
                raise _would_delete(path, entry)
            if entry in SAVED_MODEL_FILES:
                check_writable(os.path.join(path, entry))


def _would_delete(folder: str, entry: str) -> OptError:
    return OptError(
        f"will not replace {folder}: the result has no {entry}, so that file would be lost;"
        " name a new or empty folder, or remove the file"
    )


def _refuse_losses(path: str, new: str, scratch: str) -> None:
    for entry in _entries(path, ""):
        old = os.path.join(path, entry)
        is_file = not is_within(old, scratch) and (os.path.islink(old) or not os.path.isdir(old))
        if (
            is_file
            and not re.fullmatch(_ALWAYS_REPLACED, entry)
            and not os.path.exists(os.path.join(new, entry))
        ):
            raise _would_delete(path, entry)


def _entries(folder: str, prefix: str) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        yield prefix + entry.name
        if entry.is_dir(follow_symlinks=False):
            yield from _entries(entry.path, f"{prefix}{entry.name}/")


@contextmanager
def replacing_folder(path: str) -> Iterator[str]:
    """Gives an empty folder, which takes the place of `path` if all goes well."""
    check_folder_target(path)
    target = os.path.realpath(path)
    with reporting("write", path):
        exists, place = os.path.exists(target), os.path.dirname(target)
        # A folder that cannot be renamed, or that the user's shell is in, gets new entries instead.
        stays = exists and (
            not os.access(place, os.W_OK) or os.path.ismount(target) or os.path.samefile(target, os.curdir)
        )
        while not os.path.exists(place):
            place = os.path.dirname(place)
        scratch = scratch_in(target if stays else place)
        old, new = os.path.join(scratch, "old"), os.path.join(scratch, "new")
        moves: list[tuple[str, str]] = []

        def settle() -> None:
            if moves and os.path.lexists(moves[-1][0]):
                for source, destination in reversed(moves):
                    if os.path.lexists(destination) and not os.path.lexists(source):
                        os.rename(destination, source)
            moves.clear()
            shutil.rmtree(scratch, ignore_errors=True)

        with ending_with(settle):
            os.makedirs(new)
            yield new
            if exists:
                _refuse_losses(path, new, scratch)
                _take_over(target, new)
            if stays:
                os.mkdir(old)
                moves += [*_each_entry(target, old, scratch), *_each_entry(new, target, scratch)]
            else:
                os.makedirs(os.path.dirname(target), exist_ok=True)
                moves += [*[(target, old)] * exists, (new, target)]
            for source, destination in moves:
                os.rename(source, destination)


def _each_entry(source: str, destination: str, scratch: str) -> list[tuple[str, str]]:
    names = [name for name in os.listdir(source) if os.path.join(source, name) != scratch]
    return [(os.path.join(source, name), os.path.join(destination, name)) for name in names]


def _take_over(old: str, new: str) -> None:
    """Put the new files on disk, with the owners and modes of those that they replace."""
    for entry in reversed(["", *_entries(new, "")]):
        path = os.path.join(new, entry)
        if os.path.isfile(path):
            with open(path, "r+b") as file:
                os.fsync(file.fileno())
        with suppress(FileNotFoundError, NotADirectoryError):
            copy_access(os.path.join(old, entry), path)
