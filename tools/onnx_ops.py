"""Rewrites the list of ops at the end of docs/onnx.md. Usage: python -m tools.onnx_ops"""

from __future__ import annotations

import textwrap
from pathlib import Path

from tfcall_opt.dialects.tf.control_flow import CONTROL_FLOW
from tfcall_opt.lowering.onnx.complex_numbers import SPLITTERS
from tfcall_opt.lowering.onnx.converting import rules
from tfcall_opt.lowering.onnx.rules.refusals import REFUSED
from tfcall_opt.transforms.decompose.table import decompositions
from tfcall_opt.transforms.state.tensor_arrays import ARRAY_OPS

PAGE = Path(__file__).resolve().parent.parent / "docs/onnx.md"
MARK = "<!-- python -m tools.onnx_ops writes what follows. -->\n"


def converted_ops() -> list[str]:
    names = {*rules().by_name, *decompositions().by_name, *SPLITTERS} - REFUSED | {
        *CONTROL_FLOW,
        *ARRAY_OPS,
    } - {"tf.TensorArrayGradV3"}
    return sorted(name.removeprefix("tf.") for name in names)


def with_current_ops(page: str) -> str:
    return f"{page.partition(MARK)[0]}{MARK}\n{textwrap.fill(', '.join(converted_ops()), 120)}\n"


if __name__ == "__main__":
    PAGE.write_text(with_current_ops(PAGE.read_text("utf-8")), "utf-8")
