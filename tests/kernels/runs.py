"""Building the op of a case, and running or folding it."""

import numpy

import tfcall_opt
from kernels.answers import FAILS, dtype_name
from tfcall_opt.dialects.tf.dtypes import BY_NAME
from tfcall_opt.dialects.tf.kernels.lookup import KernelError, kernel_for
from tfcall_opt.interpreter.values import RequestError
from tfcall_opt.ir.types import TensorType
from tfcall_opt.ops.opdefs import op_def
from tfcall_opt.transforms.folding.constants import evaluate


def arguments(case):
    """Each input of the OpDef, with a list of its operands."""
    declared, operands = op_def(case.name).inputs, iter(case.operands)
    if any(isinstance(given, list) for given in case.operands):
        return [(a, given if a.is_list else [given]) for a, given in zip(declared, operands, strict=True)]
    lists = sum(argument.is_list for argument in declared)
    length = (len(case.operands) - len(declared) + lists) // max(lists, 1)
    return [(a, [next(operands) for _ in range(length if a.is_list else 1)]) for a in declared]


def operands_of(case):
    return [array for _, given in arguments(case) for array in given]


def dtypes_of(case, argument, given):
    """numpy has no quantized integers, so a case names those in its attributes."""
    return [case.attrs.get(argument.type_attr) or dtype_name(array) for array in given]


def _derived_attrs(case):
    definition = op_def(case.name)
    bound = {name: attr.default for name, attr in definition.attrs.items()}
    for argument, given in arguments(case):
        names = dtypes_of(case, argument, given)
        bound |= {argument.number_attr: len(names), argument.type_list_attr: names}
        bound |= {argument.type_attr: names[0]} if names else {}
    return {name: value for name, value in (bound | case.attrs).items() if name in definition.derived}


def _result_groups(definition, bound):
    return [
        bound[out.type_list_attr]
        if out.type_list_attr
        else [out.type or bound[out.type_attr]] * bound.get(out.number_attr, 1)
        for out in definition.outputs
    ]


def built(case, is_constant=lambda array: True, shape=lambda array: array.shape):
    """A module whose `main` returns the op's results, and the op. Other operands are arguments of `main`."""
    module = tfcall_opt.parse("func.func @main() { return }")
    [function] = module.op.find("func.func")
    build, definition = tfcall_opt.Builder.inside(function), op_def(case.name)
    values = [
        build.constant(array)
        if is_constant(array) and not dtype.startswith("q")
        else build.add_argument(TensorType(shape(array), BY_NAME[dtype].element))
        for argument, given in arguments(case)
        for array, dtype in zip(given, dtypes_of(case, argument, given), strict=True)
    ]
    name, bound = f"tf.{case.name}", _derived_attrs(case)
    groups, info = _result_groups(definition, bound), build.context.op_info(name)
    types = [TensorType(None, BY_NAME[dtype].element) for group in groups for dtype in group]
    bound["operandSegmentSizes"] = [len(given) for _, given in arguments(case)]
    bound["resultSegmentSizes"] = [*map(len, groups)]
    attrs = {key: value for key, value in case.attrs.items() if key not in bound}
    attrs |= {key: value for key, value in bound.items() if key in info.inherent or not info.registered}
    results = build.op(name, *values, types=types, **attrs)
    build.returns(*results)
    return module, results[0].op


def called(module, arrays):
    try:
        return [*module.call({f"input_{at}": array for at, array in enumerate(arrays)}).values()]
    except RequestError:
        return FAILS


def computed(case, op=None):
    kernel = kernel_for(op or built(case)[1])
    try:
        with numpy.errstate(all="ignore"):
            return kernel(*operands_of(case))
    except KernelError:
        return FAILS


def folded(case, **options):
    constants = evaluate(built(case)[1], **options)
    return constants and [constant.array() for constant in constants]
