"""Where a module's asset files are. MLIR says so with a relative path. This loads no library."""

from __future__ import annotations

import os
from contextlib import suppress

from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.context import Context, context_of
from tfcall_opt.ir.core import Operation

FOLDER = "tfcall.folder"


def model_folder(root: Operation) -> str:
    """For text that does not say, beside the text."""
    stated = root.get(FOLDER, StringAttr)
    return os.path.join(context_of(root.body).folder, stated.value if stated else "") or os.curdir


def state_folder(root: Operation, context: Context, folder: str, start: str = "") -> None:
    """Have the module name `folder` as seen from `start`."""
    context.folder, stated = os.path.realpath(start), os.path.realpath(folder)
    # On Windows, no relative path leads to another drive.
    with suppress(ValueError):
        stated = os.path.relpath(stated, context.folder)
    root.attrs = root.attrs.updated({FOLDER: StringAttr(stated.replace(os.sep, "/"))})


def note_input(root: Operation, context: Context, path: str) -> None:
    """The module was read as MLIR from `path`."""
    context.folder = os.path.dirname(path)
    if stated := root.get(FOLDER, StringAttr):
        # What was printed does not know where a shell put it, and starts at the current folder.
        is_beside = os.path.isdir(os.path.join(context.folder, stated.value))
        context.folder = os.path.realpath(
            context.folder if is_beside or not os.path.isdir(stated.value) else ""
        )


def note_output(root: Operation, context: Context, path: str) -> None:
    """The module is about to be written as MLIR to `path`."""
    if root.get(FOLDER, StringAttr):
        state_folder(root, context, model_folder(root), os.path.dirname(path))
