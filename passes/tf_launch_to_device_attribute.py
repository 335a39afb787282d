from __future__ import annotations

from tfcall_opt.dialects.tf.calls import kept_markers
from tfcall_opt.dialects.tf.executor.splitting import split_islands
from tfcall_opt.dialects.tf.ops import device_of, replace_results
from tfcall_opt.dialects.tf.placing import give_to_calls
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.rewrite.rewriter import Rewriter

_PARALLEL_IDS = "_parallel_execution_ids"


class TfLaunchToDeviceAttribute(Pass, anchor="func.func"):
    """Replace each tf_device.launch by its body, with the launch's device on every tf op.

    An op inside that names another device is an error.
    """

    works_on = ("tf_device.launch",)

    legacy_graph_export: bool = option(True, "If false, also give each op of a graph an island of its own.")

    def run(self, function: Operation) -> None:
        for launch in [op for op in function.walk_inner_first() if op.name == "tf_device.launch"]:
            end = launch.body.terminator
            if len(end.operands) == len(launch.results):
                if device_of(launch) or kept_markers(launch, self.context):
                    attrs = {"device": launch.attr("device", StringAttr)}
                    give_to_calls(launch.regions[0].walk(), launch, attrs, Rewriter(self.context))
                _place_body(launch)
                for op in launch.body.ops()[:-1]:
                    op.insert_before(launch)
                replace_results(launch, end.operands)
        for graph in [] if self.legacy_graph_export else function.find("tf_executor.graph"):
            split_islands(graph, self.context)


def _place_body(launch: Operation) -> None:
    device, parallel_ids = launch.attr("device", StringAttr), launch.get(_PARALLEL_IDS, StringAttr)
    for op in launch.regions[0].walk():
        if op.info.dialect == "tf":
            if device_of(op) not in ("", device.value):
                message = f"{op.name} is on device {op.attrs.get('device')}, but its launch is on {device}"
                raise OptError(message, launch.location, [Diagnostic("note", "it is here", op.location)])
            op.set("device", device)
            if parallel_ids:
                op.set(_PARALLEL_IDS, parallel_ids)
