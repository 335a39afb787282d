from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.dialects.tf.shapes.inference import infer_shapes
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.pipeline.base import Nest, PipelineBuilder, option
from tfcall_opt.pipeline.flattening import FlatteningPass
from tfcall_opt.pipeline.manager import MODULE
from tfcall_opt.pipeline.spec import PassSpec, Pipeline, RawOption
from tfcall_opt.transforms.lifting import fetches_nothing
from tfcall_opt.transforms.simplify.census import fingerprint, take_census
from tfcall_opt.transforms.simplify.input_shapes import argument_shapes, parse_input_shapes

# What needs no shapes goes first, since it leaves a fraction of the ops to infer shapes for.
_BEFORE_SHAPES = ("tf-simplify-v1-control-flow", "tf-remove-idle-ops", "tf-fold-constants")
_AFTER_SHAPES = ("tf-fold-shape-arithmetic", "tf-trim-carried-values")
_INEXACT = ("tf-fold-scales",)
_MOST_ROUNDS = 200


class Simplify(FlatteningPass):
    """Make a model small: flatten, then infer shapes, fold constants and clean up until nothing changes.

    Batch normalization and other constant scales and shifts go into the weights before them, which alone may
    change rounding. Only weights that are constants can be folded, so put `--freeze` first.
    """

    input_shapes: tuple[str, ...] = option(
        (), "Sizes by signature key or placeholder name, such as image:1x?x?x3."
    )
    exact: bool = option(False, "Leave scales and shifts where they are.")

    def __init__(self, manager: PipelineBuilder, given: Mapping[str, RawOption]) -> None:
        super().__init__(manager, given)
        self._shapes = parse_input_shapes(self.input_shapes)
        self._before_shapes = self._steps(*_BEFORE_SHAPES)
        self._after_shapes = self._steps(*_AFTER_SHAPES, *(() if self.exact else _INEXACT))

    def _steps(self, *names: str) -> Nest:
        return self.manager.build(Pipeline(map(PassSpec, names)), MODULE)

    def run(self, module: Operation) -> None:
        findings = self.current_run.findings
        before = findings.simplified[0] if findings.simplified else take_census(module)
        self.flatten(module)
        if not any(map(fetches_nothing, filter(has_body, functions_in(module)))):
            self._repeat(module)
        findings.simplified = before, take_census(module)

    def _repeat(self, module: Operation) -> None:
        arguments, state = argument_shapes(module, self._shapes), fingerprint(module)
        for _ in range(_MOST_ROUNDS):
            self.statistics["rounds"] += 1
            self.current_run.steps(self._before_shapes, module)
            self.context.forget_analyses()
            infer_shapes(module, self.context, arguments)
            self.current_run.steps(self._after_shapes, module)
            self.flatten(module)
            earlier, state = state, fingerprint(module)
            if state == earlier:
                return
        self.context.warn(f"--simplify stopped after {_MOST_ROUNDS} rounds; a second run may find more")
