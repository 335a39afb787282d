"""The onnx dialect. An op has the inputs, outputs and attributes of the ONNX operator of its name.

An input that is left out is an `onnx.NoValue`, a subgraph is a region that ends in `onnx.Yield`, and a
sequence has the type of a tensor list. Reading and printing need no ONNX library.
"""

from __future__ import annotations

from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.dialects.onnx.runtime import KERNELS, RANDOM
from tfcall_opt.inline.rules import INLINE_RULES, InlineRules
from tfcall_opt.ir.attributes import IntegerAttr
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.opinfo import OpFacts, OpInfo

# Of the module.
OPSET = "onnx.opset"
# Of the arguments and results of its function: the name, and a name for each axis, empty for none.
NAME, SIZE_NAMES = "onnx.name", "onnx.size_names"
SUBGRAPHS = {"onnx.If": ("then_branch", "else_branch"), "onnx.Loop": ("body",)}
RECURRENT = ("onnx.GRU", "onnx.LSTM", "onnx.RNN")

_OPERATOR: OpFacts = {"operands": ["*inputs"], "results": ["*outputs"], "effects": "none"}
_SPECIAL: dict[str, OpFacts] = {
    "onnx.Constant": {"results": ["output"], "required": ["value"], "traits": ["ConstantLike"]},
    "onnx.NoValue": {"results": ["none"]},
    "onnx.Yield": {"operands": ["*outputs"], "traits": ["IsTerminator"]},
    **{
        name: {**_OPERATOR, "regions": len(graphs), "effects": "nested", "traits": ["SingleBlock"]}
        for name, graphs in SUBGRAPHS.items()
    },
    **{f"onnx.{name}": {**_OPERATOR, "effects": "allocate"} for name in RANDOM},
    **{f"onnx.{name}": {**_OPERATOR, "traits": ["IsCommutative"]} for name in ("Add", "Mul")},
}


def _describe(name: str) -> OpInfo:
    if name in _SPECIAL:
        return OpInfo(name, {"effects": "none", **_SPECIAL[name]})
    return OpInfo(name, _OPERATOR if name.removeprefix("onnx.") in KERNELS else None)


onnx = KnownDialect(
    "onnx",
    _describe,
    allows_unknown_ops=True,
    has_unknown_forms=True,
    constant_op="Constant",
    on_demand={"result types": ["onnx.inference"]},
)
onnx.provide(INLINE_RULES, InlineRules())
onnx.name_results(Constant="cst")
CONSTANT, NO_VALUE, YIELD, LOOP, IF = map(onnx.op, ("Constant", "NoValue", "Yield", "Loop", "If"))


def operator_of(op: Operation | OpInfo) -> str:
    return op.name.removeprefix("onnx.")


def is_given(value: Value) -> bool:
    return value.op is None or value.op.info is not NO_VALUE


def opset_of(op: Operation) -> int | None:
    """That of the module around an op, or of the module itself. None unless it was converted."""
    stated = [holder.get(OPSET, IntegerAttr) for holder in (op, *op.ancestors())]
    return next((opset.value for opset in stated if opset), None)
