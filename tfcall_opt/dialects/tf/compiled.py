"""What keeps a `jit_compile=True` boundary: an op that only XLA runs, or that means something else there."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from tfcall_opt.analysis.callgraph import named_symbols
from tfcall_opt.dialects.tf.control_flow import operand_groups
from tfcall_opt.dialects.tf.dtypes import dtype_name
from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.ir.attributes import TRUE
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ops.opdefs import OpDef
from tfcall_opt.ops.table import row

# For an op, the dtypes that XLA takes and no CPU kernel does, by attribute. Empty if it has no CPU kernel.
XLA_ONLY = "xla_only.jsonl"
_IGNORED_BY_XLA = ("tf.Assert", "tf.CheckNumerics", "tf.CheckNumericsV2", "tf.Print", "tf.PrintV2")
# Which of several right answers they give is up to the algorithm.
_OPEN_ENDED = ("tf.Qr", "tf.Svd", "tf.SelfAdjointEigV2", "tf.ApproxTopK")
# Many CPU kernels end here, as all that broadcast do.
_MOST_AXES = 5


def is_compiled(call: Operation, callee: Operation) -> bool:
    return callee.attrs.get("tf._XlaMustCompile") is TRUE or call.attrs.get("_XlaMustCompile") is TRUE


def compiled_ops(function: Operation, context: Context) -> Iterator[Operation]:
    """Its ops, and those of the functions that it reaches without crossing another boundary."""
    functions, seen = [function], {function}
    for current in functions:
        for op in current.regions[0].walk():
            yield op
            for callee in named_symbols(op, context.symbols) if op.attrs.symbols else ():
                if (
                    has_body(callee)
                    and callee not in seen
                    and not (op.info.callee_attribute and is_compiled(op, callee))
                ):
                    seen.add(callee)
                    functions.append(callee)


def why_it_needs_xla(op: Operation) -> str | None:
    """The end of a sentence about the op. None if on a CPU it runs, and gives the same for valid input."""
    definition = definition_of(op.info)
    if op.name.startswith(("tf.Xla", "tf._Xla")) or (definition and _xla_only(definition.name) == {}):
        return "runs only under XLA"
    if definition is None or op.info.is_constant:
        return None
    if op.name in _IGNORED_BY_XLA:
        return "does nothing under XLA"
    if draws_from_seed(op):
        return "draws other numbers outside XLA"
    if op.name in _OPEN_ENDED:
        return "may choose another answer outside XLA"
    lack = _missing_dtype(op, definition) or _missing_geometry(op, definition)
    return lack and f"runs only under XLA {lack}"


def draws_from_seed(op: Operation) -> bool:
    """Without a seed, any numbers are right."""
    definition = definition_of(op.info)
    if definition is None:
        return False
    if "seed2" in definition.attrs:
        return bool(op.attribute("seed", 0) or op.attribute("seed2", 0))
    return any(argument.name in ("seed", "counter", "algorithm", "alg") for argument in definition.inputs)


@cache
def _xla_only(name: str) -> dict[str, list[str]] | None:
    found: dict[str, list[str]] | None = row(XLA_ONLY, name)
    return found


def _missing_dtype(op: Operation, definition: OpDef) -> str | None:
    lacking = _xla_only(definition.name)
    if lacking is None:
        return None
    groups = operand_groups(op)
    typed: list[tuple[str, Value]] = [
        (argument.type_attr, op.operands[index])
        for argument in definition.inputs
        for index in groups.get(argument.name, ())
    ]
    typed += zip([argument.type_attr for argument in definition.outputs], op.results, strict=False)
    dtypes = [name for attr, value in typed if (name := dtype_name(value.type)) in lacking.get(attr, ())]
    return f"on {dtypes[0]}" if dtypes else None


def _missing_geometry(op: Operation, definition: OpDef) -> str | None:
    """Of convolutions, pools and the like, CPU kernels know only the usual forms."""
    name, attrs = definition.name, definition.attrs
    if not op.attrs.symbols and any(len(value.type.shape or ()) > _MOST_AXES for value in op.operands):
        return f"on more than {_MOST_AXES} axes"
    if "data_format" not in attrs or name.startswith("BiasAdd"):
        return None
    if layout_of(op) is not Layout.CHANNELS_LAST:
        return "with its channels first"
    dilations, strides, window = [
        op.attribute(key, ()) if key in attrs else () for key in ("dilations", "strides", "ksize")
    ]
    if {*dilations} - {1} and name != "Conv2D":
        return "with dilations"
    if {*strides[:1], *strides[-1:], *window[:1], *window[-1:]} - {1}:
        return "along the batch or the channels"
    if name.startswith("Depthwise") and len({*strides[1:-1]}) > 1:
        return "with unequal strides"
    return "with groups" if name.startswith("Conv") and name != "Conv2D" and _may_have_groups(op) else None


def _may_have_groups(convolution: Operation) -> bool:
    """Also for a gradient, which gives the image or the filter that the convolution takes."""
    image, weights = convolution.operands[:2]
    if "BackpropInput" in convolution.name:
        image = convolution.result
    elif "BackpropFilter" in convolution.name:
        weights = convolution.result
    channels, taken = (image.type.shape or ())[-1:], (weights.type.shape or ())[-2:-1]
    return not channels or channels != taken or None in channels
