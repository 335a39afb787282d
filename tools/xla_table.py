"""Regenerate `ops/xla_only.jsonl` from the kernel registry of the TensorFlow wheel.

pip install tensorflow-cpu==2.22.0
python -m tools.xla_table
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from tensorflow.python.framework.kernels import get_all_registered_kernels

from tfcall_opt.dialects.tf.compiled import XLA_ONLY
from tools.opdef_table import runtime_ops, write_table


def allowed(kernels: Sequence[Any], attribute: str) -> set[str] | None:
    """None if one of them takes any dtype."""
    limits = [{each.name: each.allowed_values.list.type for each in kernel.constraint} for kernel in kernels]
    if not all(attribute in limit for limit in limits):
        return None
    return {tf.as_dtype(number).name for limit in limits for number in limit[attribute]}


def lacking(compiled: Sequence[Any], plain: Sequence[Any]) -> dict[str, list[str]]:
    found = {}
    for attribute in sorted({each.name for kernel in compiled for each in kernel.constraint}):
        wanted, present = allowed(compiled, attribute), allowed(plain, attribute)
        if wanted and present is not None and wanted - present:
            found[attribute] = sorted(wanted - present)
    return found


if __name__ == "__main__":
    # XLA registers its kernels when it first compiles.
    tf.function(tf.negative, jit_compile=True)(1.0)
    kernels: dict[tuple[str, bool], list[Any]] = {}
    for kernel in get_all_registered_kernels().kernel:
        if kernel.device_type in ("CPU", "DEFAULT", "XLA_CPU_JIT") and not kernel.label:
            kernels.setdefault((kernel.op, kernel.device_type == "XLA_CPU_JIT"), []).append(kernel)
    rows = {}
    for name in [op.name for op in runtime_ops() if (op.name, True) in kernels]:
        plain = kernels.get((name, False))
        if (found := lacking(kernels[name, True], plain) if plain else {}) or not plain:
            rows[name] = found
    write_table(XLA_ONLY, rows)
