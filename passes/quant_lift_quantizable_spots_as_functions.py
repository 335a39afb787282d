from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.ir.types import F32, element_of
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.rewrite.folding import constant_of
from tfcall_opt.transforms.quantize.spots import OPSETS, SPOTS, Lifter, Spot


class QuantLiftQuantizableSpotsAsFunctions(Pass):
    """Outline products, convolutions and lookups, with their bias and activation, for a quantizer.

    tf.MatMul, tf.BatchMatMulV2, tf.Einsum, tf.Conv2D, tf.DepthwiseConv2dNative and tf.Conv3D move to a
    function `composite_*`, together with a tf.BiasAdd and a tf.Relu or tf.Relu6 that follow. So does a
    tf.GatherV2 from a constant. Channels must come last. The call is marked `fully_quantizable` if it gives
    f32 and the target has an integer form of it. The program computes what it did before.
    """

    works_on = tuple(spot.op for spot in SPOTS)

    target_opset: str = option("TF", "The ops that the quantized model is to use.", choices=OPSETS)

    def run(self, module: Operation) -> None:
        # Numbers are given out in the order of the functions' names.
        functions = sorted(module.body, key=lambda op: symbol_name(op) or "")
        for call in Lifter(module, SPOTS, self._can_quantize, self.context).run(functions):
            callee = self.context.symbols.table(module).symbols.get(call.attr("f", SymbolRefAttr).name)
            for op in callee.walk() if callee else ():
                op.attrs = op.attrs.without("attr_map")

    def _can_quantize(self, call: Operation, spot: Spot | None) -> bool:
        if len(call.results) == 1 and element_of(call.result.type) is not F32:
            return False
        if spot is None or self.target_opset == "TF":
            return True
        return _has_xla_form(call, spot) if self.target_opset == "XLA" else spot.name != "gather"


def _has_xla_form(call: Operation, spot: Spot) -> bool:
    shape = call.operands[0].type.shape
    if spot.name == "depthwise_conv2d" or constant_of(call.operands[spot.weight]) is None:
        return False
    if spot.name in ("conv2d", "conv3d"):
        return bool(shape and shape[-1] is not None)
    return spot.name != "batch_matmul" or shape is not None
