from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import PipelineBuilder, option
from tfcall_opt.pipeline.spec import RawOption
from tfcall_opt.transforms.flattening import FlatteningPass
from tfcall_opt.transforms.simplify.census import take_census
from tfcall_opt.transforms.simplify.input_shapes import parse_input_shapes
from tfcall_opt.transforms.simplify.open_sizes import OpenSizes, remarks_on_open_sizes
from tfcall_opt.transforms.simplify.simplifier import simplify


class Simplify(FlatteningPass):
    """Make a model small: flatten, then infer shapes, fold constants and clean up until nothing changes.

    Batch normalization and other constant scales and shifts go into the weights before them, which alone may
    change rounding. Only weights that are constants can be folded, so put `--freeze` first.
    """

    evaluates = True

    input_shapes: tuple[str, ...] = option(
        (), "Sizes by signature key or placeholder name, such as image:1x?x?x3."
    )
    exact: bool = option(False, "Leave scales and shifts where they are.")

    def __init__(self, manager: PipelineBuilder, given: Mapping[str, RawOption]) -> None:
        super().__init__(manager, given)
        self._shapes = parse_input_shapes(self.input_shapes)

    def run(self, module: Operation) -> None:
        findings = self.current_run.findings
        before = findings.simplified[0] if findings.simplified else take_census(module)
        self.statistics["rounds"] += simplify(
            module, self.context, input_shapes=self._shapes, exact=self.exact, flatten=self.flatten
        )
        findings.simplified = before, take_census(module)
        others = [remark for remark in findings.remarks if not isinstance(remark, OpenSizes)]
        findings.remarks[:] = [
            *others,
            *{remark.message: remark for remark in remarks_on_open_sizes(module)}.values(),
        ]
