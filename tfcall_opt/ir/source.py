"""Input text, and positions in it."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.spelling import to_bytes

# A whole module may be on one line, so a column is not counted from the start of a long one.
_STRIDE = 1024


class Source:
    """A file, or with `first_line` one piece of a split file."""

    def __init__(self, text: str, name: str = "<input>", first_line: int = 1) -> None:
        self.text = text
        self.name = name
        self.first_line = first_line

    @lazy
    def _line_starts(self) -> list[int]:
        starts = [0]
        while start := self.text.find("\n", starts[-1]) + 1:
            starts.append(start)
        return starts

    @lazy
    def _bytes_before_stride(self) -> list[int]:
        starts = range(0, len(self.text), _STRIDE)
        return [0, *accumulate([len(to_bytes(self.text[start : start + _STRIDE])) for start in starts])]

    def _bytes_before(self, offset: int) -> int:
        strides = offset // _STRIDE
        return self._bytes_before_stride[strides] + len(to_bytes(self.text[strides * _STRIDE : offset]))

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """Both count from one; columns count bytes, as MLIR's do."""
        index = bisect_right(self._line_starts, offset) - 1
        start = self._line_starts[index]
        if self.text.isascii():
            width = offset - start
        elif offset - start < _STRIDE:
            width = len(to_bytes(self.text[start:offset]))
        else:
            width = self._bytes_before(offset) - self._bytes_before(start)
        return self.first_line + index, width + 1

    def line_around(self, offset: int, most: int | None = None) -> tuple[str, str]:
        """The text of the line before `offset`, and from it on: at most so many characters of each."""
        low, high = (0, len(self.text)) if most is None else (max(offset - most, 0), offset + most)
        start, stop = self.text.rfind("\n", low, offset) + 1 or low, self.text.find("\n", offset, high)
        return self.text[start:offset], self.text[offset : stop if stop >= 0 else high]
