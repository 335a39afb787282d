from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.locations import without_debug_info
from tfcall_opt.pipeline.base import Pass


class StripDebugInfo(Pass, name="strip-debuginfo", anchor="any"):
    """Make every location unknown. Later errors still point at the input."""

    works_on = ("loc",)

    def run(self, root: Operation) -> None:
        for op in root.walk():
            op.location = without_debug_info(op.location)
            for region in op.regions:
                for block in region.blocks:
                    for argument in block.arguments:
                        argument.location = without_debug_info(argument.location)
