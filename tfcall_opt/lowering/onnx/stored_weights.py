"""Weights that the file holds in a small form, once nothing needs to look at them any more."""

from __future__ import annotations

from tfcall_opt.dialects.onnx.ops import CONSTANT
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.lowering.onnx.extents import filled, vector
from tfcall_opt.lowering.onnx.operators import Onnx, Settings

# Of a constant with one number everywhere.
_MOST_REPEATS = 1 << 14


def shrink_splats(function: Operation, settings: Settings) -> None:
    for op in function.find(CONSTANT.name):
        dense = op.get("value", DenseAttr)
        array = dense.array() if dense and dense.is_splat else None
        if array is not None and array.size > _MOST_REPEATS:
            onnx = Onnx.at(op, settings)
            op.replace_with([filled(onnx, vector(onnx, *array.shape), onnx.constant(array.flat[0]))])


def keep_products_exact(function: Operation, settings: Settings) -> None:
    """ONNX Runtime would round what an int8 matrix multiplies to int8 too, but not for a batch of one."""
    for op in function.find("onnx.DequantizeLinear"):
        steps, scales = op.operands
        is_multiplied = any(user.name in ("onnx.MatMul", "onnx.Gemm") for user in op.result.users())
        if (
            is_multiplied
            and len(steps.uses) == 1
            and (matrix := steps.constant()) is not None
            and matrix.ndim == 2
        ):
            onnx = Onnx.at(op, settings)
            batch = onnx.DequantizeLinear(
                onnx.constant(matrix[None]), scales, axis=op.attribute("axis") % 2 + 1
            )
            op.replace_with([onnx.Squeeze(batch, [0])])
