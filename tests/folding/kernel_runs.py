"""Evaluating one case, and comparing two answers."""

from pathlib import Path

import ml_dtypes
import numpy

import tfcall_opt
from tfcall_opt.dialects.tf.dtypes import BY_NAME
from tfcall_opt.ir.types import TensorType
from tfcall_opt.ops.opdefs import op_def
from tfcall_opt.transforms.folding.constants import evaluate
from tfcall_opt.transforms.folding.foldable import FOLDABLE

ANSWERS = Path(__file__).with_name("answers.jsonl")
OPS = sorted(name.removeprefix("tf.") for name in FOLDABLE)
# Parts of the names of ops in which terms may cancel.
SUMS = "AddN AvgPool BiasAddGrad Bilinear Conv Einsum Elu FFT Inverse Lgamma LinSpace MatMul Mean Range Selu Softmax Sum"


def dtype_name(array):
    return "string" if array.dtype == object else array.dtype.name


def arguments(case):
    """The operands by the OpDef's names for them; a list for those that take many."""
    declared, operands = op_def(case.name).inputs, iter(case.operands)
    lists = sum(argument.is_list for argument in declared)
    length = (len(case.operands) - len(declared) + lists) // max(lists, 1)
    return {
        a.name: [next(operands) for _ in range(length)] if a.is_list else next(operands) for a in declared
    }


def _result_dtypes(case):
    definition = op_def(case.name)
    bound = {name: attr.default for name, attr in definition.attrs.items()}
    for argument, given in zip(definition.inputs, arguments(case).values(), strict=True):
        names = [*map(dtype_name, given if argument.is_list else [given])]
        bound |= {
            argument.type_attr: names[0],
            argument.number_attr: len(names),
            argument.type_list_attr: names,
        }
    bound |= case.attrs
    return [
        name
        for out in definition.outputs
        for name in (bound[out.type_list_attr] if out.type_list_attr else [out.type or bound[out.type_attr]])
        for _ in range(bound[out.number_attr] if out.number_attr else 1)
    ]


def built(case):
    """The op on its constants, with unranked results."""
    [end] = tfcall_opt.parse("func.func @f() { return }").op.find("func.return")
    build, derived = tfcall_opt.Builder.before(end), op_def(case.name).derived
    types = [TensorType(None, BY_NAME[name].element) for name in _result_dtypes(case)]
    attrs = {name: value for name, value in case.attrs.items() if name not in derived}
    return build.op(f"tf.{case.name}", *map(build.constant, case.operands), types=types, **attrs)[0].op


def folded(case, **options):
    constants = evaluate(built(case), **options)
    return constants and [constant.array() for constant in constants]


def is_close(ours, theirs, case):
    """Floats may differ by a few roundings; in a sum, by those of its largest terms."""
    if (ours.shape, ours.dtype) != (theirs.shape, theirs.dtype):
        return False
    if ours.dtype.kind in "biuO":
        return ours.tolist() == theirs.tolist()
    limits = ml_dtypes.finfo(ours.dtype)
    relative = float(limits.eps) * (4 if limits.bits == 16 else 32)
    with numpy.errstate(all="ignore"):
        sizes = [abs(x.astype(complex)).max(initial=1) for x in case.operands if x.dtype.kind in "fcV"]
        is_sum = any(word in case.name for word in SUMS.split())
        # Below this, TensorFlow's flushing of denormals shows.
        absolute = (
            relative * numpy.prod(sizes) if is_sum else float(limits.smallest_normal) / float(limits.eps)
        )
        parts = [
            part(x.astype(complex))
            for x in (ours, theirs)
            for part in [numpy.real if x.dtype.kind != "c" else numpy.asarray]
        ]
        return numpy.allclose(*parts, relative, absolute, equal_nan=True)


def spelled(array):
    content = [text.hex() for text in array.flat] if array.dtype == object else array.tobytes().hex()
    return dtype_name(array), array.shape, content


def unspelled(dtype, shape, content):
    if dtype == "string":
        return numpy.array([*map(bytes.fromhex, content)], object).reshape(shape)
    return numpy.frombuffer(bytes.fromhex(content), dtype).reshape(shape)
