"""The dialects that we know. Each is loaded on first sight."""

from __future__ import annotations

from importlib import import_module

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.dialect import Dialect
from tfcall_opt.syntax.attribute_parser import parse_attribute

# The module that has the dialect in a variable of its name.
KNOWN_DIALECTS = {
    "arith": "upstream.arith",
    "builtin": "upstream.builtin",
    "cf": "upstream.cf.ops",
    "chlo": "hlo.chlo",
    "func": "upstream.func.ops",
    "ml_program": "upstream.ml_program",
    "onnx": "onnx.ops",
    "quant": "upstream.quant",
    "scf": "upstream.scf",
    "shape": "upstream.shape",
    "stablehlo": "hlo.stablehlo.ops",
    "tensor": "upstream.tensor",
    "tf": "tf.ops",
    "tf_device": "tf.device.ops",
    "tf_executor": "tf.executor.ops",
    "tf_saved_model": "tf.saved_model",
    "tf_type": "tf.types",
    "tfr": "tfr",
}
# Spellings from before 2022.
FORMER_NAMES = {
    "!tf": "tf_type",
    "#tf": "tf_type",
    "opaque<tf>": "tf_type.tensor_proto",
    "module": "builtin.module",
    "func": "func.func",
    "builtin.func": "func.func",
    **{
        prefix + name: f"func.{name}"
        for prefix in ("", "std.")
        for name in ("call", "call_indirect", "return")
    },
    **{prefix + name: f"cf.{name}" for prefix in ("", "std.") for name in ("br", "cond_br")},
    **{prefix + "constant": "arith.constant" for prefix in ("", "std.")},
}


def new_context() -> Context:
    return Context(
        _load_dialect, FORMER_NAMES, "tf.Const", lambda text, context: parse_attribute(text, context)[0]
    )


def _load_dialect(name: str) -> Dialect | None:
    return (
        getattr(import_module(f"{__name__}.{KNOWN_DIALECTS[name]}"), name) if name in KNOWN_DIALECTS else None
    )
