from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import TensorType
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.transforms.quantize.spots import ALONE, OPSETS, SPOTS, Lifter, Spot

_SPOTS = [
    spot._replace(tails=(ALONE,), needs_constant_weight=True) for spot in SPOTS if spot.name != "einsum"
]


class QuantLiftQuantizableSpotsAsFunctionsDrq(Pass):
    """Outline products, convolutions and lookups with constant weights, for dynamic-range quantization.

    Each tf.MatMul, tf.BatchMatMulV2, tf.Conv2D, tf.DepthwiseConv2dNative, tf.Conv3D and tf.GatherV2 whose
    weight is a tf.Const moves to a function `composite_*` of its own; a bias and an activation stay outside.
    The call is marked `fully_quantizable` unless the weight is too small, or the method and the target have
    no integer form of it. The program computes what it did before.
    """

    works_on = tuple(spot.op for spot in _SPOTS)

    target_opset: str = option("TF", "The ops that the quantized model is to use.", choices=OPSETS)
    min_num_elements_for_weights: int = option(0, "Leave calls with a smaller weight unmarked.")
    quantization_method: str = option(
        "drq", "Whether inputs are to be quantized too, or only weights.", choices=("drq", "weight_only")
    )

    def run(self, module: Operation) -> None:
        Lifter(module, _SPOTS, self._can_quantize, self.context).run(module.body)

    def _can_quantize(self, call: Operation, spot: Spot | None) -> bool:
        if spot is None:
            return True
        weight = call.operands[spot.weight].type
        if isinstance(weight, TensorType) and (weight.size or 0) < self.min_num_elements_for_weights:
            return False
        if spot.name in ("conv3d", "batch_matmul"):
            return self.quantization_method == "weight_only"
        return spot.name != "gather" or self.target_opset != "UNIFORM_QUANTIZED"
