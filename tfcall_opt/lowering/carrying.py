"""Variables as inputs and outputs, for a target that has no state. Clients hand them from call to call."""

from __future__ import annotations

from collections.abc import Collection

from tfcall_opt.dialects.tf.signatures import keys_of, signatures_of
from tfcall_opt.dialects.tf.state.initialization import Initialization
from tfcall_opt.dialects.tf.state.variables import Variables
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.elements import ElementsAttr
from tfcall_opt.pipeline.base import option
from tfcall_opt.pipeline.findings import CarriedVariable
from tfcall_opt.transforms.freeze.initial_values import InitialValues
from tfcall_opt.transforms.state.promotion import promote_variables

REFUSE, ENDS = "refuse", "ends"


def state_option() -> str:
    """The same for every lowering's pass."""
    text = (
        "What becomes of a variable `v` that is written. With `ends`, the input `v` and the output `v_out`."
    )
    return option(REFUSE, text, choices=(REFUSE, ENDS))


def carry_variables(
    module: Operation, context: Context, only: Collection[Operation] | None = None
) -> list[CarriedVariable]:
    """In each signature of a flat module, or `only` in these."""
    firsts, carried = _first_values(module, context), []
    promoted = {
        function: promote_variables(function, context, as_signature=True)
        for function in dict.fromkeys(signatures_of(module).values())
        if only is None or function in only
    }
    for signature, function in signatures_of(module).items():
        keys = keys_of(function)
        for name, argument, result in promoted.get(function, ()):
            taken = "" if argument is None else keys.inputs[argument]
            given = "" if result is None else keys.outputs[result]
            carried.append(CarriedVariable(name or taken or given, signature, taken, given, firsts.get(name)))
    context.forget_analyses()
    return carried


def _first_values(module: Operation, context: Context) -> dict[str, ElementsAttr | None]:
    """By name. Variables that share one have none."""
    context.forget_analyses()
    analysis = Variables(module, context.symbols)
    firsts: dict[str, ElementsAttr | None] = {}
    for variable, value in InitialValues(analysis, Initialization(analysis, context)).values.items():
        is_known = isinstance(value, ElementsAttr) and variable.name not in firsts
        firsts[variable.name] = value if is_known and isinstance(value, ElementsAttr) else None
    return firsts
