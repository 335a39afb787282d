"""Reading the two sides of a check as models that can be called."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from tfcall_opt.dialects.onnx.ops import opset_of
from tfcall_opt.dialects.tf.signatures import Ends
from tfcall_opt.formats import detect
from tfcall_opt.formats.output import files
from tfcall_opt.formats.output.cleanup import ending_with
from tfcall_opt.formats.reading import Input, open_input
from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.writing import Target
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.program import Program
from tfcall_opt.running.interpreted import InterpretedModel
from tfcall_opt.running.models import Model
from tfcall_opt.syntax.printer import PrintOptions


def open_original(origin: Input, choice: ModelChoice, like: Model | None) -> InterpretedModel:
    """An input that `choice` sets is fed that value, so that the setting itself is checked too.

    A GraphDef whose outputs are not chosen gets those of `like`.
    """
    if like and origin.format == detect.GRAPHDEF and not choice.outputs:
        choice = _fetching(choice, like)
    model = _interpreted(origin, choice._replace(constants=()))
    inputs = {name for interface in model.interfaces.values() for name in interface.inputs}
    if kept := tuple([(name, value) for name, value in choice.constants if name not in inputs]):
        model = _interpreted(origin, choice._replace(constants=kept))
    model.fix_inputs({name: value for name, value in choice.constants if name in inputs})
    return model


def open_result(program: Program, channels_first: Collection[str] = ()) -> Model:
    """In the runtime of its ops. `channels_first` names the ends that a conversion has turned."""
    program.context.forget_analyses()
    if opset_of(program.op) is not None:
        with scratch_folder() as folder:
            target = Target(os.path.join(folder, "result.onnx"), detect.ONNX, False, None)
            program.write(target, PrintOptions())
            return read_back(target, program, channels_first)
    if any(op.info.dialect in ("stablehlo", "chlo") for op in program.op.walk()):
        from tfcall_opt.running.xla import XlaModel

        return XlaModel(program.op, program.context)
    return InterpretedModel(program.op, program.context, program.choice)


def read_back(written: Target, program: Program, channels_first: Collection[str] = ()) -> Model:
    """From its bytes. A file is read as if it lay in its place, since it may name assets from there."""
    if written.format == detect.ONNX:
        from tfcall_opt.running.onnx_runtime import OnnxModel

        return OnnxModel(written.path, channels_first)
    choice = ModelChoice()
    if written.format == detect.GRAPHDEF:
        model = InterpretedModel(program.op, program.context, program.choice)
        model.keep_one()
        choice = _fetching(choice, model)
    try:
        origin = open_input(written.path, written.format)
        if written.format != detect.SAVED_MODEL:
            origin.name = "<stdout>" if files.is_stream(written.place) else written.place
        copy = Program(origin, choice)
    except OptError as error:
        found = error.diagnostic
        raise OptError(f"it cannot be read back: {found.message}", notes=found.notes) from None
    return open_result(copy, channels_first)


@contextmanager
def scratch_folder() -> Iterator[str]:
    folder = files.scratch_in(tempfile.gettempdir())
    with ending_with(lambda: shutil.rmtree(folder, ignore_errors=True)):
        with files.reporting("create", folder):
            os.mkdir(folder, 0o700)
        yield folder


def _interpreted(origin: Input, choice: ModelChoice) -> InterpretedModel:
    program = Program(origin, choice)
    model = InterpretedModel(program.op, program.context, choice)
    if choice.for_graphdef:
        model.keep_one()
    return model


def _fetching(choice: ModelChoice, model: Model) -> ModelChoice:
    """The choice that reads a GraphDef with the ends of this model's first signature."""
    from tfcall_opt.formats.tensorflow.write.graphdef_writer import node_names

    interface = next(iter(model.interfaces.values()))
    ends = Ends([*interface.inputs], interface.outputs)
    names = ends if model.is_graph else node_names(ends)
    # A placeholder with a default is an input only if it is named.
    inputs = [name for key, name in zip(ends.inputs, names.inputs, strict=True) if interface.is_optional(key)]
    return choice._replace(inputs=(*choice.inputs, *inputs), outputs=(*names.outputs, *interface.targets))
