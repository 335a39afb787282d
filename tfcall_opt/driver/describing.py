"""`--info` and `--list-tensors`, which show a model in place of writing it."""

from __future__ import annotations

from contextlib import suppress

from tfcall_opt.dialects.tf.shapes.inference import infer_shapes
from tfcall_opt.dialects.tf.signatures import signatures_of
from tfcall_opt.driver.outcome import Outcome
from tfcall_opt.driver.settings import Settings
from tfcall_opt.driver.transforming import Transformer
from tfcall_opt.formats.reading import Input, refuse_idle_choices
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import function_type
from tfcall_opt.program import Program
from tfcall_opt.reports.summary import contents_of, interface_of, summary_tables
from tfcall_opt.reports.tables import Table, spelled_shape, write_tables


def describe(
    settings: Settings, origin: Input, transformer: Transformer, outcome: Outcome, destination: str
) -> None:
    refuse_idle_choices(origin, settings.choice, None)
    # Passes need to know what a training graph is to compute.
    choice = settings.choice._replace(only_to_look=not transformer.manager.root.steps)
    if not (program := transformer.transformed(origin, choice)):
        return
    contents = contents_of(program.op, program.context) if settings.info else {}
    if settings.list_tensors or _lacks_ranks(program):
        # A model whose shapes contradict each other is still worth a look.
        with suppress(OptError):
            infer_shapes(program.op, program.context)
    tables = []
    if settings.info:
        info = {"input": origin.name, "format": origin.format, **interface_of(program.op), **contents}
        tables += summary_tables(info)
        for report in outcome.reports:
            report["info"] = [info]
    write_tables(destination, tables + (_tensor_tables(program) if settings.list_tensors else []))


def _lacks_ranks(program: Program) -> bool:
    functions = signatures_of(program.op).values()
    return any(type.shape is None for function in functions for type in function_type(function).results)


def _tensor_tables(program: Program) -> list[Table]:
    from tfcall_opt.transforms.ends.names import list_tensors

    rows: dict[str, list[tuple[str, ...]]] = {}
    for row in list_tensors(program.op, program.context):
        rows.setdefault(row.signature, []).append((row.name, row.op, row.dtype, spelled_shape(row.shape)))
    return [Table(rows[key], f"Signature {key}" * (len(rows) > 1)) for key in rows]
