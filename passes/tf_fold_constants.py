from __future__ import annotations

from tfcall_opt.dialects.tf.patterns.limits import DEFAULT_MAX_GROWTH
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize


class FoldConstants(Pass, name="tf-fold-constants", anchor="func.func"):
    """Evaluate ops on constants, floats included, and erase what is left unused.

    Results are within rounding of TensorFlow's. An op stays if it would fail at run time, if its result
    depends on the device, or if folding it would make the module much larger.
    """

    max_growth: int = option(DEFAULT_MAX_GROWTH, "Bytes of constants that folding one op may add.", minimum=0)

    def run(self, function: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.dialects.tf.kernels.evaluate import constant_folders

        options = GreedyOptions(-1, region_simplify="disabled", patterns=(constant_folders(self.max_growth),))
        # A fold that was too large may fit once the other users of its operand are gone.
        previous = None
        while previous != (left := sum(not op.info.is_constant for op in function.walk())):
            previous = left
            canonicalize(function, self.context, options)
