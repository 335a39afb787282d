from __future__ import annotations

from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.ops import rewrite_as
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.types import F32, TensorType
from tfcall_opt.pipeline.base import Pass
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import CANONICAL, PatternSet
from tfcall_opt.rewrite.rewriter import Rewriter

_SCALES = PatternSet()


class TfOptimize(Pass, anchor="func.func"):
    """Fold constants, and move a constant scale into the filter and bias of the convolution before it.

    As in TensorFlow, the filter, bias and scale must be `arith.constant`s of f32. For the `tf.Const`s of an
    imported model, use --simplify.
    """

    def run(self, function: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.transforms.folding.constants import FOLD_CONSTANTS

        options = GreedyOptions(
            allows=lambda pattern: pattern is scale_weights, patterns=(FOLD_CONSTANTS, CANONICAL, _SCALES)
        )
        canonicalize(function, self.context, options)


def _is_weight(value: Value) -> bool:
    is_constant = value.op is not None and value.op.name == "arith.constant"
    return is_constant and isinstance(value.type, TensorType) and value.type.element is F32


def _only_feeding(value: Value, *names: str) -> Operation | None:
    """The op that makes `value` for just one user, from a weight, with the channels last."""
    op = value.op
    if op is None or op.name not in names or len(value.uses) != 1 or not _is_weight(op.operands[1]):
        return None
    return op if layout_of(op) is Layout.CHANNELS_LAST else None


@_SCALES.rewrites("tf.Mul")
def scale_weights(product: Operation, rewriter: Rewriter) -> bool:
    scaled, scale = product.operands
    addition = _only_feeding(scaled, "tf.BiasAdd", "tf.AddV2")
    convolution = _only_feeding(addition.operands[0] if addition else scaled, "tf.Conv2D")
    if convolution is None or not _is_weight(scale):
        return False
    image, filter = convolution.operands
    factors = scale.constant()
    if factors is None or factors.shape not in ((), (1,), (filter.type.shape or ())[3:]):
        return False
    if not (abs(factors) < float("inf")).all():
        return False
    build = rewriter.before(product)
    [filter] = build.op("tf.Mul", filter, scale)
    result = build.create(
        convolution.info, [image, filter], convolution.result_types, convolution.attrs
    ).result
    if addition:
        [bias] = build.op("tf.Mul", addition.operands[1], scale)
        rewrite_as(product, "AddV2", [result, bias], rewriter)
    else:
        result.type = product.result.type
        rewriter.replace(product, [result])
    return True
