"""Writing SavedModels and GraphDefs. The module is left as it is."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.formats.tensorflow.choice import ModelChoice
from tfcall_opt.formats.tensorflow.proto import schema
from tfcall_opt.formats.tensorflow.write.contents import Contents
from tfcall_opt.formats.tensorflow.write.exporter import Exporter
from tfcall_opt.formats.tensorflow.write.graphdef_writer import export_graphdef
from tfcall_opt.formats.tensorflow.write.saved_model_writer import SavedModelWriter
from tfcall_opt.ir.blob import Buffer
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation

_TOO_LARGE = "write it with --emit=saved-model and without --freeze, so that the weights go to a checkpoint"


def graphdef_pieces(
    root: Operation, context: Context, choice: ModelChoice, *, as_text: bool
) -> Iterable[Buffer]:
    """Every refusal is raised before this returns."""
    context.forget_analyses()
    contents = Contents(root, context)
    exporter = Exporter(root, context, keeps_nodes=contents.is_graphdef, as_text=as_text)
    proto = export_graphdef(exporter, contents, choice)
    _warn_of_losses(contents, context)
    return [schema.as_text(proto).encode()] if as_text else exporter.serialize(proto, _TOO_LARGE)


def write_saved_model(root: Operation, context: Context, choice: ModelChoice, folder: str) -> None:
    """`folder` exists, and is empty."""
    context.forget_analyses()
    contents = Contents(root, context)
    SavedModelWriter(Exporter(root, context, keeps_nodes=False), contents, choice).write(folder)
    _warn_of_losses(contents, context)


def _warn_of_losses(contents: Contents, context: Context) -> None:
    if contents.left_out:
        context.warn(f"the result leaves out {'; '.join(dict.fromkeys(contents.left_out))}")
