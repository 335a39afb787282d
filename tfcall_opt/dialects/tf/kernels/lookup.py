"""The way in: for an op, a function from its operands to its results."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial
from importlib import import_module
from typing import Any

import numpy

from tfcall_opt.dialects.tf.geometry import NotEvaluableError, require
from tfcall_opt.dialects.tf.kernels.base import KERNELS, Array, Compute, DType, is_half, mapped, widened
from tfcall_opt.dialects.tf.layout import layout_of
from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.types import element_of
from tfcall_opt.ops.opdefs import AttrDef

_FAMILIES = {
    "images": "boxes files resizing sampling",
    "nn": "convolution decoding normalization pooling recurrent",
    "numeric": "audio casts elementwise fourier linalg products quantization reductions segments special",
    "random": "stateless",
    "sparse": "algebra crosses ragged reshaping sets",
    "tensors": "diagonals indexing rearranging sequences",
    "text": "examples formatting hashing numbers regex strings unicode",
}
_PYTHON_TYPES = {"bool": bool, "int": int, "float": float, "string": str}

for _folder, _files in _FAMILIES.items():
    for _file in _files.split():
        import_module(f"tfcall_opt.dialects.tf.kernels.{_folder}.{_file}")


class KernelError(Exception):
    """TensorFlow would fail on these operands. The message says why, and does not name the op."""


def kernel_for(op: Operation) -> Callable[..., list[Array]] | None:
    """None if the op has no kernel, has attributes that its OpDef forbids, or handles resources or variants.

    Results may be views of operands, or read-only. The caller silences numpy, with `errstate(all="ignore")`.
    """
    kernel = KERNELS.get(op.info.name)
    elements = [element_of(value.type) for value in (*op.operands, *op.results)]
    if kernel is None or not op.results or not all(element.dtype_name() for element in elements):
        return None
    given = [element.dtype for element in elements]
    dtypes, widens = given[len(op.operands) :], not kernel.moves and any(map(is_half, given))
    try:
        settings = _settings(op, kernel.compute, dtypes)
    except NotEvaluableError:
        return None
    function = partial(kernel.compute, **settings) if settings else kernel.compute

    def compute(*operands: Array) -> list[Array]:
        try:
            outcome = function(*map(widened, operands)) if widens else function(*operands)
            if type(outcome) is not list:
                outcome = [outcome]
            require(len(outcome) == len(dtypes), "gives {} results, not {}", len(outcome), len(dtypes))
            return [*map(_converted, outcome, dtypes)]
        except NotEvaluableError as error:
            raise KernelError(str(error) or _unfit(operands)) from error
        # numpy raises these for shapes, axes and dtypes that do not fit, as TensorFlow would.
        except (ValueError, IndexError, OverflowError, TypeError, ZeroDivisionError) as error:
            raise KernelError(_unfit(operands)) from error
        except MemoryError:
            raise KernelError("needs more memory than there is") from None

    return compute


def _unfit(operands: Sequence[Array]) -> str:
    """Small integers are shown, as they are likely sizes or axes."""
    described = [
        str(x.tolist()) if x.dtype.kind == "i" and x.size <= 8 else f"a tensor of shape {[*x.shape]}"
        for x in operands
    ]
    return f"cannot take these operands: {', '.join(described)}"


def _converted(result: Any, dtype: DType) -> Array:
    # Indexing an array of strings may give bare bytes, whose trailing zeros numpy would drop.
    array = numpy.asarray(result, object if type(result) is bytes else None)
    return array if array.dtype == dtype else mapped(lambda part: part.astype(dtype), array)


@cache
def _keywords(compute: Compute) -> dict[str, bool]:
    """For each keyword-only parameter, whether it has a default."""
    code = getattr(compute, "__code__", None)
    names = code.co_varnames[code.co_argcount :][: code.co_kwonlyargcount] if code else ()
    return {name: name in (compute.__kwdefaults__ or ()) for name in names}


def _settings(op: Operation, compute: Compute, dtypes: list[DType]) -> dict[str, Any]:
    definition = definition_of(op.info)
    declared = definition.attrs if definition else {}
    facts = {"op": op, "name": op.info.name.removeprefix("tf."), "dtype": dtypes[0], "dtypes": dtypes}
    settings: dict[str, Any] = {}
    for name, has_default in _keywords(compute).items():
        if name in facts:
            settings[name] = facts[name]
        elif name == "layout":
            settings[name] = layout_of(op)
            require(
                settings[name]
                and ("data_format" not in declared or _is_valid(op, "data_format", declared["data_format"]))
            )
        elif name in declared and (name in op.attrs or op.info.default(name) is not None):
            require(_is_valid(op, name, declared[name]))
            settings[name] = op.attribute(name)
        else:
            require(has_default)
    return settings


def _is_valid(op: Operation, name: str, declared: AttrDef) -> bool:
    value, is_list = op.attribute(name), declared.kind.startswith("list(")
    wanted = _PYTHON_TYPES.get(declared.kind[len("list(") : -1] if is_list else declared.kind)
    if is_list != isinstance(value, list):
        return False
    items = value if is_list else [value]
    return wanted is None or all(
        type(x) is wanted and (not declared.allowed or x in declared.allowed) for x in items
    )
