from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.transforms.state.tensor_arrays import ARRAY_OPS, decompose_tensor_arrays


class TfTensorArrayOpsDecomposition(Pass):
    """Turn each tensor array, and each of its gradients, into a local variable that holds a buffer.

    An array needs a constant size, and a static element shape: its own, or that of a write, scatter or
    gather. It is followed as tensor lists are by `--tf-tensor-list-ops-decomposition`.
    `--tf-promote-resources-to-args` then removes the variables.
    """

    works_on = ARRAY_OPS

    def run(self, module: Operation) -> None:
        decompose_tensor_arrays(module, self.context)
