"""tfcall-opt: MLIR passes for TensorFlow's dialects, without TensorFlow. `__all__` is the public API."""

from tfcall_opt.api import Module, optimize, parse
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.version import __version__

__all__ = [
    "Builder",
    "Module",
    "Operation",
    "OptError",
    "Pass",
    "StringAttr",
    "__version__",
    "optimize",
    "option",
    "parse",
]
