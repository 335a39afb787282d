"""The sizes and constant operands that tf-opt holds an op to: by its shape rule, and by a rule of its own.

Text that tf-opt accepts must be read, so an op is held to its shape rule only as far as tf-opt holds it.
"""

from __future__ import annotations

from contextlib import suppress

from tfcall_opt.analysis.callgraph import functions_in, users_by_symbol
from tfcall_opt.dialects.tf.shapes.certainty import ops_sure_to_run
from tfcall_opt.dialects.tf.shapes.facts import Facts
from tfcall_opt.dialects.tf.shapes.site import Site, UnsureError
from tfcall_opt.dialects.tf.shapes.sizes import ContradictionError
from tfcall_opt.dialects.tf.verifiers import arrays, devices, networks
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import SymbolTables, has_body

_CHECKS = {
    f"tf.{name}": check
    for family in (arrays, devices, networks)
    for names, check in family.CHECKS.items()
    for name in names.split()
}


def size_fault(op: Operation, symbols: SymbolTables) -> str:
    """Continues "'tf.Name' op ...". Empty if nothing is wrong."""
    try:
        with suppress(UnsureError):
            if check := _CHECKS.get(op.name):
                check(Site(op, Facts(resized={})))
            devices.check_functions(op, symbols)
    except ContradictionError as error:
        return str(error)
    return ""


def may_be_skipped(op: Operation, symbols: SymbolTables) -> bool:
    """Whether it lies where a run may not come. Inlining leaves ops there that do not fit their operands."""
    *_, module = op, *op.ancestors()
    used = users_by_symbol(module, symbols)
    outermost = [function for function in functions_in(module) if has_body(function) and function not in used]
    return op.parent not in (module, *outermost) and op not in ops_sure_to_run(outermost, symbols)
