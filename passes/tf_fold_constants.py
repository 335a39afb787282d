from __future__ import annotations

from tfcall_opt.dialects.tf.patterns.limits import DEFAULT_MAX_GROWTH
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass, option


class FoldConstants(Pass, name="tf-fold-constants", anchor="func.func"):
    """Evaluate ops on constants, floats included, and erase what is left unused.

    Results are within rounding of TensorFlow's. An op stays if it would fail at run time, if its result
    depends on the device, or if folding it would make the module much larger.
    """

    max_growth: int = option(DEFAULT_MAX_GROWTH, "Bytes of constants that folding one op may add.", minimum=0)

    def run(self, function: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.transforms.folding.constants import fold_constants

        fold_constants(function, self.context, self.max_growth)
