from __future__ import annotations

from tfcall_opt.analysis.guards import Guarded
from tfcall_opt.analysis.verify import verify
from tfcall_opt.dialects.tf.ops import build_cast, device_of, replace_results
from tfcall_opt.dialects.tf.types import cast_compatible
from tfcall_opt.formats.text.file_parser import parse_file
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.symbols import function_type, has_body
from tfcall_opt.pipeline.base import Pass


class MaterializePassthrough(Pass, name="tf-materialize-passthrough-op", anchor="func.func"):
    """Replace each tf.MlirPassthroughOp by the body of the @main in the module that it holds as text."""

    works_on = ("tf.MlirPassthroughOp",)

    def run(self, function: Operation) -> None:
        if ops := function.find("tf.MlirPassthroughOp"):
            with Guarded(function, self.context):
                for op in ops:
                    self._materialize(op)

    def _materialize(self, op: Operation) -> None:
        body = self._main_of(op).body
        for argument, operand in zip(body.arguments, op.operands, strict=True):
            is_same = operand.type is argument.type
            argument.replace_uses(
                operand if is_same else build_cast(Builder.before(op), operand, argument.type)
            )
        *inner, end = body.ops()
        for moved in [nested for outer in inner for nested in outer.insert_before(op).walk()]:
            moved.location = op.location
            if device_of(op) and moved.info.dialect == "tf" and not device_of(moved):
                moved.set("device", device_of(op))
        results = end.operands
        end.erase()
        replace_results(op, results)
        self.statistics["ops-materialized"] += 1

    def _main_of(self, op: Operation) -> Operation:
        try:
            module = parse_file(Source(op.attr("mlir_module", StringAttr).value, "mlir_module"), self.context)
            verify(module, self.context)
        except OptError as error:
            raise op.error(f"holds a module that is not valid: {error.diagnostic.message}") from None
        main = self.context.symbols.table(module).symbols.get("main")
        if main is None or not has_body(main) or len(main.regions[0].blocks) != 1:
            raise op.error("needs its module to have a function @main of one block")
        if any(inner.attrs.symbols for inner in main.regions[0].walk()):
            raise op.error("holds a @main that uses other symbols, which cannot be brought along")
        signature = function_type(main)
        for own, inner in ((op.operand_types, signature.inputs), (op.result_types, signature.results)):
            if len(own) != len(inner) or not all(map(cast_compatible, own, inner)):
                raise op.error(
                    f"holds a @main of type {signature}, which does not fit its operands and results"
                )
        return main
