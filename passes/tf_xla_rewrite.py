from __future__ import annotations

from typing import Any

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.dialects.tf.ops import device_and_underscored
from tfcall_opt.dialects.tf.types import is_resource
from tfcall_opt.dialects.upstream.func.editing import private_copy, select_signature
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import DenseArrayAttr
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import function_type, has_body, reference_to
from tfcall_opt.ir.types import I32
from tfcall_opt.pipeline.base import Pass


class TfXlaRewrite(Pass):
    """Turn each tf_device.cluster_func into a tf.XlaLaunch, which takes its resources last.

    The callee's arguments are reordered to match. If anything else names the callee, a copy is reordered.
    """

    works_on = ("tf_device.cluster_func",)

    def run(self, module: Operation) -> None:
        self._users = users_by_symbol(module, self.context.symbols)
        self._reordered: dict[Operation, Operation] = {}
        pending = module.find("tf_device.cluster_func")
        for cluster in pending:
            pending += self._rewrite(cluster)

    def _rewrite(self, cluster: Operation) -> list[Operation]:
        """Returns the clusters that came with a copy of the callee."""
        reference, callee = cluster.attr("func", SymbolRefAttr), self.context.symbols.callee(cluster)
        kinds = [is_resource(type) for type in cluster.operand_types]
        order, copied = sorted(range(len(kinds)), key=kinds.__getitem__), []
        if kinds != sorted(kinds):
            if callee is None or not has_body(callee) or len(callee.body.arguments) != len(kinds):
                return []
            if callee not in self._reordered:
                self._reordered[callee] = self._reorder(callee, order)
                copied = (
                    [] if self._reordered[callee] is callee else self._reordered[callee].find(cluster.name)
                )
            reference = reference_to(self._reordered[callee])
        sizes = DenseArrayAttr(I32, (0, kinds.count(False), kinds.count(True)))
        attrs: dict[str, Any] = {
            **device_and_underscored(cluster),
            "function": reference,
            "operandSegmentSizes": sizes,
        }
        operands = [cluster.operands[index] for index in order]
        cluster.replace_with(
            Builder.before(cluster).op("tf.XlaLaunch", *operands, types=cluster.result_types, **attrs)
        )
        return copied

    def _reorder(self, callee: Operation, order: list[int]) -> Operation:
        if any(user.name != "tf_device.cluster_func" for user in self._users.get(callee, ())):
            assert callee.parent is not None
            callee = private_copy(callee, self.context.symbols.table(callee.parent))
        select_signature(callee, order, range(len(function_type(callee).results)))
        return callee
