from __future__ import annotations

from tfcall_opt.dialects.tf.control_flow import BRANCHES
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import ANY_CALL
from tfcall_opt.transforms.flattening import FlatteningPass


class Flatten(FlatteningPass):
    """Make a model flat: lift graphs, convert launches, resolve constant branches and inline.

    Repeats until nothing changes, and removes dead functions. An entry graph keeps only what its fetches
    need. A graph with v1 control flow stays a graph, with the calls in its islands inlined. A function that
    leads back to itself is never inlined, so a second run changes nothing.
    """

    works_on = (ANY_CALL, "tf_executor.graph", *sorted(BRANCHES))

    def run(self, module: Operation) -> None:
        self.flatten(module)
