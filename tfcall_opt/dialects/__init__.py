"""The dialects that we know. Each is a module here with a variable of the same name."""

from __future__ import annotations

from importlib import import_module

from tfcall_opt.ir.context import Context
from tfcall_opt.ir.dialect import Dialect

KNOWN_DIALECTS = (
    "arith",
    "builtin",
    "cf",
    "chlo",
    "func",
    "quant",
    "shape",
    "stablehlo",
    "tensor",
    "tf",
    "tf_device",
    "tf_executor",
    "tf_saved_model",
    "tf_type",
)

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
    return Context(_load_dialect, FORMER_NAMES)


def _load_dialect(name: str) -> Dialect | None:
    return getattr(import_module(f"{__name__}.{name}"), name) if name in KNOWN_DIALECTS else None
