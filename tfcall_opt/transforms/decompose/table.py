"""The table of decompositions. Each of the other modules here adds a family of ops to it."""

from __future__ import annotations

import os
from functools import cache
from importlib import import_module

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.rewrite.conversion import Rules

decompose = Rules(Tf)


@cache
def decompositions() -> Rules:
    """With every family loaded."""
    for file in sorted(os.listdir(os.path.dirname(__file__))):
        if file.endswith(".py") and file != "__init__.py":
            import_module(f"{__package__}.{file.removesuffix('.py')}")
    return decompose
