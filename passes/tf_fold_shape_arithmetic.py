from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.simplify.shape_arithmetic import ShapeArithmetic


class TfFoldShapeArithmetic(Pass, anchor="func.func"):
    """Replace what a model computes from tf.Shape by constants, even where some sizes are not known.

    A tf.Reshape with one unknown size gets a constant shape with -1 for it, and sizes that are sure to be
    equal are computed once. What this leaves unused goes with `--canonicalize`.
    """

    works_on = ("tf.Shape", "tf.ShapeN", "tf.Size", "tf.Rank", "tf.Reshape")

    def run(self, function: Operation) -> None:
        arithmetic = ShapeArithmetic(self.context)
        arithmetic.run(function)
        self.statistics["values-replaced"] += arithmetic.replaced
