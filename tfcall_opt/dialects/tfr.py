"""TensorFlow's dialect for composing ops. It is foreign to us, but for the clean-up of `tfr.cast`."""

from __future__ import annotations

from tfcall_opt.dialects.tf.ops import accepts_any_shape, build_cast
from tfcall_opt.dialects.tf.types import TfType
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.dialect import Dialect
from tfcall_opt.ir.types import DialectType, TensorType, Type
from tfcall_opt.rewrite.patterns import PATTERNS
from tfcall_opt.rewrite.rewriter import Rewriter

tfr = Dialect("tfr")
_CAST = tfr.op("cast")


def erase_unused_tfr_cast(cast: Operation, rewriter: Rewriter) -> bool:
    if not _is_cast(cast) or cast.is_used():
        return False
    rewriter.erase(cast)
    return True


def skip_tfr_tensor(cast: Operation, rewriter: Rewriter) -> bool:
    """Shorten the way from a tensor through `!tfr.tensor` to a tensor."""
    first = cast.operands[0].op if _is_cast(cast) else None
    if first is None or not _is_cast(first) or not _is_tfr_tensor(first.result.type):
        return False
    source, build = first.operands[0], rewriter.before(cast)
    given, wanted = source.type, cast.result.type
    if not isinstance(given, TensorType) or not isinstance(wanted, TensorType):
        return False
    if _is_quantized(given.element) or _is_quantized(wanted.element):
        return False
    if given.element is not wanted.element:
        shaped = build.create(_CAST, cast.operands, [TensorType(wanted.shape, given.element)])
        rewriter.replace(cast, [build_cast(build, shaped.result, wanted)])
    elif given is wanted:
        rewriter.replace(cast, [source])
    elif wanted.shape is None:
        _replace_with_ranked(cast, source, rewriter)
    elif given.shape is None:
        rewriter.replace(cast, build.op("tf.EnsureShape", source, types=[wanted], shape=wanted.shape))
    else:
        return False
    return True


def _replace_with_ranked(cast: Operation, source: Value, rewriter: Rewriter) -> None:
    """Users that compare types exactly, such as `return`, get the source through a tf.Cast."""
    unranked = cast.result
    for user in dict.fromkeys(unranked.users()):
        if accepts_any_shape(user) or user.info.dialect == tfr.name:
            rewriter.set_operands(user, [source if value is unranked else value for value in user.operands])
    rewriter.replace(
        cast, [build_cast(rewriter.before(cast), source, unranked.type) if unranked.uses else source]
    )


def _is_cast(op: Operation) -> bool:
    """Nothing has verified a foreign op."""
    return op.info is _CAST and len(op.operands) == len(op.results) == 1 and not op.regions


def _is_tfr_tensor(type: Type) -> bool:
    return isinstance(type, DialectType) and (type.dialect, type.body.partition("<")[0]) == ("tfr", "tensor")


def _is_quantized(element: Type) -> bool:
    if isinstance(element, TfType):
        return element.name.startswith(("qint", "quint"))
    return isinstance(element, DialectType) and element.dialect == "quant"


tfr.provide(PATTERNS, (erase_unused_tfr_cast, skip_tfr_tensor), "cast")
