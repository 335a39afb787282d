from __future__ import annotations

from tfcall_opt.dialects.onnx.runtime import DEFAULT_OPSET, FIRST_OPSET
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import option
from tfcall_opt.transforms.flattening import FlatteningPass
from tfcall_opt.transforms.simplify.input_shapes import parse_input_shapes


class ConvertTfToOnnx(FlatteningPass):
    """Freeze and simplify a model, and convert its default signature to onnx ops.

    Writing an ONNX file runs it if nothing else has. What cannot be converted is refused, in one error that
    lists it. Assertions are dropped. The other options are those of --flatten.
    """

    opset: int = option(DEFAULT_OPSET, "The version of ONNX's operators.", minimum=FIRST_OPSET)
    channels_first: tuple[str, ...] = option((), "Inputs and outputs whose last axis is to come second.")
    input_shapes: tuple[str, ...] = option(
        (), "Sizes by signature key or placeholder name, such as image:1x224x224x3."
    )

    def run(self, module: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.lowering.onnx.converting import convert_to_onnx

        convert_to_onnx(
            *(module, self.context, self.current_run.findings),
            opset=self.opset,
            channels_first=self.channels_first,
            input_shapes=parse_input_shapes(self.input_shapes),
            flatten=self.flatten,
        )
