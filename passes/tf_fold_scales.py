from __future__ import annotations

from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass


class TfFoldScales(Pass, anchor="func.func"):
    """Fold constant scales and shifts into the weights and bias of the convolution or product before them.

    Batch normalization is the usual case, fused or spelled out. One factor for the whole input goes into the
    weights too. Anywhere, a shift by zero is dropped, and two factors or two tables of shifts are joined.
    This may change rounding, so only float32 and float64 are folded, and only with finite constants.
    """

    def run(self, function: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.transforms.simplify.scales import fold_scales

        with Guarded(function, self.context):
            self.statistics["ops-folded"] += fold_scales(function)
