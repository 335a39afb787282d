"""Input text, and positions in it."""

from __future__ import annotations

from bisect import bisect_right

from tfcall_opt.ir.interning import lazy
from tfcall_opt.ir.spelling import to_bytes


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

    def line_and_column(self, offset: int) -> tuple[int, int]:
        """Both count from one; columns count bytes, as MLIR's do."""
        index = bisect_right(self._line_starts, offset) - 1
        return self.first_line + index, len(to_bytes(self.text[self._line_starts[index] : offset])) + 1

    def line_around(self, offset: int) -> tuple[str, str]:
        """The text of the line before `offset`, and from it on."""
        end = self.text.find("\n", offset)
        return self.text[self.text.rfind("\n", 0, offset) + 1 : offset], self.text[
            offset : end if end >= 0 else None
        ]
