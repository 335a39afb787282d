from __future__ import annotations

from tfcall_opt.ir.core import Operation
from tfcall_opt.lowering.carrying import state_option
from tfcall_opt.pipeline.base import option
from tfcall_opt.transforms.flattening import FlatteningPass
from tfcall_opt.transforms.simplify.input_shapes import parse_input_shapes


class ConvertTfToOnnx(FlatteningPass):
    """Freeze and simplify a model, and convert its default signature to onnx ops.

    Writing an ONNX file runs it if nothing else has. What cannot be converted is refused, in one error that
    lists it. Assertions are dropped. The other options are those of --flatten.
    """

    opset: int = option(
        0, "The version of ONNX's operators, from 17. With 0 it is 18, or 20 if strings need that."
    )
    state: str = state_option()
    channels_first: tuple[str, ...] = option((), "Inputs and outputs whose last axis is to come second.")
    input_shapes: tuple[str, ...] = option(
        (), "Sizes by signature key or placeholder name, such as image:1x224x224x3."
    )

    def run(self, module: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.formats.tensorflow.vocabularies import asset_vocabulary
        from tfcall_opt.lowering.onnx.converting import convert_to_onnx

        convert_to_onnx(
            *(module, self.context, self.current_run.findings, asset_vocabulary),
            opset=self.opset,
            state=self.state,
            channels_first=self.channels_first,
            input_shapes=parse_input_shapes(self.input_shapes),
            flatten=self.flatten,
        )
