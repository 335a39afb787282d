"""Making the initializers plain sequences, and removing what they do for state that nothing uses."""

from __future__ import annotations

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.dialects.tf.control_flow import edit_body
from tfcall_opt.dialects.tf.ops import accepts_any_shape
from tfcall_opt.dialects.tf.saved_model import ASSET, GLOBAL_TENSOR, SESSION_INITIALIZER
from tfcall_opt.dialects.tf.signatures import bindings_of
from tfcall_opt.dialects.tf.state.initialization import Initialization, state_of
from tfcall_opt.dialects.tf.state.variables import Variables
from tfcall_opt.dialects.tf.types import is_reference, plain_element
from tfcall_opt.inline.rules import Reason, rules_of
from tfcall_opt.inline.schedule import InlineOptions, Inliner
from tfcall_opt.ir.attributes import ArrayAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.symbols import has_body, reference_to
from tfcall_opt.ir.types import element_of
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.transforms.unused import erase_unused_ops


def flatten_initializers(module: Operation, initializers: list[Operation], context: Context) -> None:
    """Inline their calls, so that `Initialization` sees each step. Other functions stay as they are."""

    def policy(call: Operation, callee: Operation) -> Reason | None:
        if call.parent in initializers:
            return rules_of(call, context).jit_boundary(call, callee)
        return Reason("not-selected", "it is no step of an initializer")

    context.forget_analyses()
    Inliner(module, context, InlineOptions(None, policy), None).run()
    for function in initializers:
        drop_plumbing(function, context)
    erase_dead_symbols(module, context.symbols)
    context.forget_analyses()


def drop_plumbing(function: Operation, context: Context) -> None:
    """So that a variable's value is the very constant that is assigned, with no identity or cast between."""
    for op in function.body:
        if op.name in ("tf.Identity", "tf.Cast") and all(map(accepts_any_shape, op.result.users())):
            source, result = op.operands[0].type, op.result.type
            if not is_reference(element_of(source)) and plain_element(source) is plain_element(result):
                op.replace_with(op.operands)
    erase_unused_ops(function.body, context)


def drop_unused_state(module: Operation, context: Context) -> None:
    """The variables, tables and assets that no signature reaches, with their values."""
    context.forget_analyses()
    analysis = Variables(module, context.symbols)
    initialization = Initialization(analysis, context)
    users = [op for member in module.body if member not in analysis.initializers for op in member.walk()]
    users += [source.op for each in analysis.variables if each.write for source in each.sources if source.op]
    kept = {*initialization.steps_for(filter(None, map(state_of, users)))}
    for step in reversed(initialization.steps):
        if step not in kept:
            step.erase()
    drop_unused_bindings(module, context)
    clean_initializers(module, analysis.initializers, context)
    named = users_by_symbol(module, context.symbols)
    for op in module.body:
        if op.info in (ASSET, GLOBAL_TENSOR) and not named.get(op):
            context.symbols.table(module).erase(op)
    erase_dead_symbols(module, context.symbols)
    context.forget_analyses()


def drop_unused_bindings(module: Operation, context: Context) -> None:
    for function in filter(has_body, module.body):
        arguments, bound = function.body.arguments, bindings_of(function, context.symbols)
        if not all(argument.uses for argument in bound):
            edit_body(
                function.regions[0], [each.index for each in arguments if each.uses or each not in bound]
            )


def clean_initializers(module: Operation, initializers: list[Operation], context: Context) -> None:
    """Remove the code that has nothing left to initialize, and the functions that this empties."""
    emptied = []
    for function in initializers:
        erase_unused_ops(function.body, context)
        # An argument keeps an asset in the model.
        if function.body.first is function.body.last and not function.body.arguments:
            emptied.append(reference_to(function))
            context.symbols.table(module).erase(function)
    for op in module.body if emptied else ():
        if op.info is SESSION_INITIALIZER:
            left = [item for item in op.attr("initializers", ArrayAttr) if item not in emptied]
            op.set("initializers", left)
            if not left:
                op.erase()
