"""Keeping ONNX Runtime from adding to the error of weights that are stored as int8."""

from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.lowering.onnx.operators import Onnx, Settings


def keep_products_exact(function: Operation, settings: Settings) -> None:
    """It would round what such a matrix is multiplied with to int8 too, but not for a batch of one."""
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
