"""The way in: for an op, a function from its operands to its results."""

from __future__ import annotations

from collections.abc import Callable

from tfcall_opt.dialects.tf.geometry import NotEvaluableError
from tfcall_opt.dialects.tf.kernels import evaluate  # noqa: F401
from tfcall_opt.dialects.tf.kernels.base import KERNELS, Array, Call
from tfcall_opt.dialects.tf.kernels.numerics import run
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import element_of


class KernelError(Exception):
    """TensorFlow would fail on these operands. The message says why, and does not name the op."""


def kernel_for(op: Operation) -> Callable[..., list[Array]] | None:
    """None if the op has no kernel, or takes or gives anything but tensors of numbers and strings."""
    kernel = KERNELS.get(op.info.name)
    elements = [element_of(value.type) for value in (*op.operands, *op.results)]
    if kernel is None or not op.results or not all(element.dtype_name() for element in elements):
        return None
    call = Call(op, [element.dtype for element in elements[len(op.operands) :]], 1 << 40)

    def compute(*operands: Array) -> list[Array]:
        try:
            return run(kernel, call, operands)
        except (NotEvaluableError, ValueError, IndexError, OverflowError) as error:
            raise KernelError(str(error) or "its operands are not valid") from None

    return compute
