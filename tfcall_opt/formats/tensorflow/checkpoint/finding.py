"""From what people call a checkpoint to its prefix. This loads no library."""

from __future__ import annotations

import codecs
import os
import re
from glob import escape, glob

from tfcall_opt.formats.output.files import read_bytes
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import NodeLocation

# The file in which TensorFlow notes the newest checkpoint of a folder.
STATE_FILE = "checkpoint"
META = ".meta"
_PART = re.compile(r"\.(?:meta|index|data-\d+-of-\d+)$")
_NEWEST = re.compile(rb'(?m)^(?:\xef\xbb\xbf)?\s*model_checkpoint_path\s*:\s*"((?:[^"\\\n]|\\.)+)"')


def checkpoint_prefix(path: str) -> str:
    """`path` is the prefix, one of the checkpoint's files, a `checkpoint` file, or its folder."""
    if os.path.isfile(f"{path}.index"):
        return path
    state = os.path.join(path, STATE_FILE) if os.path.isdir(path) else path
    if os.path.basename(state) != STATE_FILE:
        return _PART.sub("", path)
    if state != path and not os.path.exists(state):
        return _only_prefix_in(path)
    found = _NEWEST.search(bytes(read_bytes(state)))
    if found is None:
        raise OptError("this file names no checkpoint: it has no model_checkpoint_path", NodeLocation(state))
    try:
        stated = os.fsdecode(codecs.decode(found[1], "unicode_escape").encode("latin-1")).replace("\0", "")
    except UnicodeError:
        raise OptError("its model_checkpoint_path cannot be read", NodeLocation(state)) from None
    # The stated path is often that of the machine which trained the model, so what lies here comes first.
    here = os.path.join(os.path.dirname(state), re.split(r"[/\\]", stated)[-1])
    there = os.path.join(os.path.dirname(state), stated)
    return there if os.path.isfile(f"{there}.index") and not os.path.isfile(f"{here}.index") else here


def _only_prefix_in(folder: str) -> str:
    """A SavedModel's counts too."""
    patterns = [os.path.join(escape(folder), inner, "*.index") for inner in ("", "variables")]
    prefixes = [_PART.sub("", index) for pattern in patterns for index in sorted(glob(pattern))]
    if len(prefixes) != 1:
        held = f"several checkpoints; name one, such as {prefixes[-1]}" if prefixes else "no checkpoint"
        raise OptError(f"this folder holds {held}", NodeLocation(folder))
    return prefixes[0]


def checkpoint_files(path: str) -> list[str]:
    prefix = checkpoint_prefix(path)
    parts = [name for name in glob(f"{escape(prefix)}.*") if _PART.fullmatch(name.removeprefix(prefix))]
    return [*parts, os.path.join(os.path.dirname(prefix), STATE_FILE)]
