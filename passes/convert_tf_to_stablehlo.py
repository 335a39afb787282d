from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.lowering.carrying import state_option
from tfcall_opt.pipeline.base import option
from tfcall_opt.transforms.flattening import FlatteningPass
from tfcall_opt.transforms.simplify.input_shapes import parse_input_shapes


class ConvertTfToStablehlo(FlatteningPass):
    """Freeze and simplify a model, and convert its signatures to StableHLO, for XLA, IREE and JAX.

    The default signature becomes @main. Open sizes stay open. What cannot be converted is refused, in one
    error that lists it. Assertions are dropped. The other options are those of --flatten.
    """

    evaluates = True

    partial: bool = option(False, "Leave in place what cannot be converted.")
    state: str = state_option()
    input_shapes: tuple[str, ...] = option(
        (), "Sizes by signature key or placeholder name, such as image:1x224x224x3."
    )

    def run(self, module: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.lowering.stablehlo.converting import convert_to_stablehlo

        convert_to_stablehlo(
            *(module, self.context, self.current_run.findings),
            partial=self.partial,
            state=self.state,
            input_shapes=parse_input_shapes(self.input_shapes),
            flatten=self.flatten,
        )
