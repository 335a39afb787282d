from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.pipeline.base import Pass, PipelineBuilder, option
from tfcall_opt.pipeline.manager import MODULE
from tfcall_opt.pipeline.spec import PassSpec, Pipeline, RawOption

_BEFORE_INLINING = (
    "tf-executor-graph-pruning",
    "tf-executor-island-coarsening",
    "tf-materialize-passthrough-op",
    "canonicalize",
    "tf-shape-inference",
)
_AFTER_INLINING = ("symbol-dce", "tf-optimize", "cse")


class TfStandardPipeline(Pass):
    """TensorFlow's default pipeline: lift graphs, infer shapes, optionally inline, and clean up.

    It runs tf-executor-graph-pruning, tf-executor-island-coarsening, tf-materialize-passthrough-op,
    canonicalize, tf-shape-inference, inline if enabled, symbol-dce, tf-optimize and cse.
    """

    enable_inliner: bool = option(False, "Inline calls after inferring shapes.")
    form_clusters: bool = option(False, "Not supported: only false is accepted.")
    enable_stablehlo_shape_propagation: bool = option(False, "Not supported: only false is accepted.")

    def __init__(self, manager: PipelineBuilder, given: Mapping[str, RawOption]) -> None:
        super().__init__(manager, given)
        for name, is_set, lacked in (
            ("form-clusters", self.form_clusters, "groups no ops into tf_device.launch by their device"),
            (
                "enable-stablehlo-shape-propagation",
                self.enable_stablehlo_shape_propagation,
                "infers no shapes inside StableHLO",
            ),
        ):
            if is_set:
                raise OptError(f"'{name}' is not supported: tfcall-opt {lacked}", given[name].location)
        names = (*_BEFORE_INLINING, *["inline"] * self.enable_inliner, *_AFTER_INLINING)
        self._steps = manager.build(Pipeline(map(PassSpec, names)), MODULE)

    def run(self, module: Operation) -> None:
        self.current_run.steps(self._steps, module)
