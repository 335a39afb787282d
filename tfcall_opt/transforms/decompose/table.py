"""The table of decompositions. Each of the other modules here adds a family of ops to it."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.rewrite.conversion import Rules, load_rules

decompose = Rules(Tf)


def decompositions() -> Rules:
    """With every family loaded."""
    load_rules(__name__.rpartition(".")[0])
    return decompose
