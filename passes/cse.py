from __future__ import annotations

from collections import Counter

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.merging import Merger


class CSE(Pass, anchor="any"):
    """Merge ops that compute the same value, and erase unused ones.

    Two reads are merged only within a block, and only if nothing between them may write.
    """

    def run(self, op: Operation) -> None:
        merger = Merger(self.context)
        merger.run(op)
        self.statistics += Counter({"num-dce'd": merger.erased, "num-cse'd": merger.merged})
