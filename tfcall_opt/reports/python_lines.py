"""The line of the user's Python that made an op, from the stack that TensorFlow records in its location."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice, pairwise

from tfcall_opt.ir.location_attributes import FileLoc, FusedLoc, LocationAttr
from tfcall_opt.ir.locations import Location

# Python's own limit on the depth of a stack is 1,000, and inlining makes far longer chains.
_MOST_PARTS = 4000
_PYTHON = re.compile(r".*\.py|<ipython-input-.*")
_LIBRARY = re.compile(
    r"(?:^|/)(?:(?:site|dist)-packages|lib/python3[\d.]*|tensorflow(?:_core)?/python|(?:tf_)?keras/src)/"
    r"|__autograph_generated_file"
)
# Where TensorFlow hands over to the function that it traces, and where it makes an op.
_TRACER = "autograph_util.py"
_OP_MAKERS = ("ops.py", "op_def_library.py")


def python_line(location: Location) -> FileLoc | None:
    """The innermost frame that is the user's."""
    written = place.resolve() if (place := location.place) else location.attribute
    return _users_frame(written) if written else None


@lru_cache(maxsize=256)
def _users_frame(written: LocationAttr) -> FileLoc | None:
    # TensorFlow fuses an op's type with its stack. Inlining adds such a pair for each call, after the op's.
    fused = next((part for part in _parts(written) if isinstance(part, FusedLoc)), None)
    frames = next(filter(None, map(_frames, fused.members if fused else [written])), [])
    if frames and _path(frames[0]).rpartition("/")[2] in _OP_MAKERS:
        # Older releases of TensorFlow list the innermost frame first.
        frames.reverse()
    if all("/" not in _path(frame) for frame in frames):
        # The folders were removed, so the user's files are known only by who calls them.
        traced = {frame.file for caller, frame in pairwise(frames) if caller.file == _TRACER}
        frames = [frame for frame in frames if frame.file in traced or not traced]
        if frames and frames[-1].file in _OP_MAKERS:
            return None
    return next((frame for frame in reversed(frames) if not _LIBRARY.search(_path(frame))), None)


def _frames(stack: LocationAttr) -> list[FileLoc]:
    return [part for part in _parts(stack) if isinstance(part, FileLoc) and _PYTHON.fullmatch(part.file)]


def _path(frame: FileLoc) -> str:
    return frame.file.replace("\\", "/")


def _parts(root: LocationAttr) -> Iterator[LocationAttr]:
    def in_order() -> Iterator[LocationAttr]:
        pending = [root]
        while pending:
            yield (part := pending.pop())
            pending += reversed(part.children())

    return islice(in_order(), _MOST_PARTS)
