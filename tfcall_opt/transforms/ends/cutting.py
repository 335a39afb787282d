"""`--inputs` and `--outputs`: making a signature begin and end at other tensors."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from tfcall_opt.dialects.tf.executor.ops import GRAPH, data_operands
from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.dialects.tf.signatures import (
    DEFAULT_SIGNATURE,
    ENTRY,
    TABLE_INITIALIZER,
    Ends,
    is_traced,
    listing,
    signatures_of,
    unknown_name,
)
from tfcall_opt.inline.schedule import InlineOptions
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import PRIVATE, function_type
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.transforms.ends.editing import End, ends_named, ends_of, set_ends
from tfcall_opt.transforms.ends.names import Names, Spot, is_in_control_flow, source_of
from tfcall_opt.transforms.ends.reaching import fed, fetched, with_own_callees
from tfcall_opt.transforms.flattening import flatten
from tfcall_opt.transforms.initializers import drop_unused_state
from tfcall_opt.transforms.unused import erase_unused_ops

# What a name stands for: inputs or outputs that the signature has, or a tensor inside it.
_Meaning = list[End] | Spot


def cut(module: Operation, context: Context, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Leaves the one signature that has these tensors, flat. `drop_leftovers` is still to be run."""
    inputs, outputs = (
        [*{name.removesuffix(":0"): name for name in names}.values()] for names in (inputs, outputs)
    )
    names = _signature_with(module, context, inputs, outputs)
    function = names.function
    feeds = {name: _meaning(names, name, "--inputs", context) for name in inputs}
    fetches = {name: _meaning(names, name, "--outputs", context) for name in outputs}
    spots = [meaning for meaning in (*feeds.values(), *fetches.values()) if isinstance(meaning, Spot)]
    own = dict(zip(spots, with_own_callees(spots, module, context), strict=True))
    if outputs:
        results: list[End] = []
        for name, meaning in fetches.items():
            found = [End(fetched(own[meaning], context), "", name)] if isinstance(meaning, Spot) else meaning
            results += _named(found, name, function)
        set_ends(function, names.inputs, results)
        _fetch_only_results(function)
    arguments, results = ends_of(function)
    for name, meaning in feeds.items():
        if isinstance(meaning, Spot):
            arguments += _named([End(fed(own[meaning], function, context), "", name)], name, function)
        elif not meaning[0].whole:
            arguments = [_named([end], name, function)[0] if end in meaning else end for end in arguments]
    returned = function.body.terminator.operands
    set_ends(
        function, arguments, [end._replace(value=new) for end, new in zip(results, returned, strict=True)]
    )
    _keep_only(function, module, context)
    flatten(module, context, InlineOptions(None, canonicalizes=False))


def drop_leftovers(module: Operation, context: Context, spared: Collection[str]) -> None:
    """Unused ops and weights, and the unused inputs that `spared` does not name."""
    context.forget_analyses()
    for function in {*signatures_of(module).values()}:
        erase_unused_ops(function.body, context)
        inputs, outputs = ends_of(function)
        named = [end for name in spared for end in ends_named(name, inputs)]
        used = {end.whole or end.key for end in inputs if end.value.uses or end in named}
        set_ends(function, [end for end in inputs if (end.whole or end.key) in used], outputs)
    erase_dead_symbols(module, context.symbols)
    if SEMANTICS in module.attrs:
        drop_unused_state(module, context)


def _signature_with(
    module: Operation, context: Context, inputs: Sequence[str], outputs: Sequence[str]
) -> Names:
    """The default signature if it has all the names, or else the only one that does."""
    signatures = signatures_of(module)
    if not signatures or any(len(function.regions[0].blocks) > 1 for function in signatures.values()):
        raise OptError("only a public function of one block can be cut", module.location)
    candidates, wanted = {}, (*inputs, *outputs)
    for key in sorted(signatures, key=lambda key: key != DEFAULT_SIGNATURE):
        names = Names(signatures[key], context)
        ends = [*names.inputs, *names.outputs]
        candidates[key] = (
            names,
            [name for name in wanted if not (ends_named(name, ends) or names.spots(name))],
        )
        if key == DEFAULT_SIGNATURE and not candidates[key][1]:
            return names
    fitting = [key for key, (_, missing) in candidates.items() if not missing]
    if len({signatures[key] for key in fitting}) == 1:
        return candidates[fitting[0]][0]
    if fitting:
        message = f"the signatures {listing(fitting)} all have these tensors; choose one with --signature"
        raise OptError(message, module.location)
    for name in wanted:
        if all(name in missing for _, missing in candidates.values()):
            known = [row[0] for names, _ in candidates.values() for row in names.listed()]
            flag = "--inputs" if name in inputs else "--outputs"
            if is_in_control_flow(name, module, context):
                message = (
                    "which is inside a branch or loop, and so has no one value; cut before or after that"
                )
                raise OptError(f"{flag} names '{name}', {message}", module.location)
            raise OptError(unknown_name(flag, name, known), module.location)
    raise OptError(f"no one signature has all of {listing(wanted)}, and a cut is one", module.location)


def _meaning(names: Names, name: str, flag: str, context: Context) -> _Meaning:
    is_fed = flag == "--inputs"
    first, second = (names.inputs, names.outputs) if is_fed else (names.outputs, names.inputs)
    keyed = [end for end in second if name in (end.key, end.whole)]
    has_own_key = any(name in (end.key, end.whole) for end in first)
    if (has_own_key or not keyed) and (ends := ends_named(name, first)):
        return ends
    spots = [] if keyed else names.spots(name)
    if not spots and (ends := ends_named(name, second)):
        if is_fed and (len(ends) > 1 or ends[0].value.op is None):
            raise OptError(
                f"--inputs names the output '{name}', which cannot be fed", names.function.location
            )
        if is_fed:
            return source_of(ends[0].value, context)
        return ends if len(ends) > 1 else Spot(ends[0].value)
    if len(spots) > 1:
        message = f"{flag} names '{name}', which may mean {listing(names.meanings(name))}"
        raise OptError(message, names.function.location)
    return spots[0]


def _named(ends: list[End], name: str, function: Operation) -> list[End]:
    """An end is called what it was asked for by."""
    is_named = name in (ends[0].whole, ends[0].key) and ends[0].whole in ("", name)
    return ends if is_named else [end.with_key(name.removesuffix(":0"), function) for end in ends]


def _fetch_only_results(function: Operation) -> None:
    """So that lifting leaves out what only the old outputs needed."""
    graph = function.body.first
    if graph is None or graph.info is not GRAPH or graph.next is not function.body.last:
        return
    fetch, ends = graph.body.terminator, Ends.of(function)
    data = data_operands(fetch)
    controls = fetch.operands[len(data) :]
    if ends.control_outputs and not is_traced(function):
        controls = []
        function.attrs = function.attrs.updated({ENTRY: ends._replace(control_outputs=()).attribute()})
    fetch.set_operands([*[data[result.index] for result in graph.results if result.uses], *controls])
    graph.remove_results({result.index for result in graph.results if not result.uses})


def _keep_only(function: Operation, module: Operation, context: Context) -> None:
    """Of the public functions. A GraphDef's tables still need filling."""
    for other in {*signatures_of(module).values()} - {function}:
        if SEMANTICS in module.attrs:
            other.erase()
        elif TABLE_INITIALIZER not in Ends.of(other).control_outputs or function_type(other).results:
            other.attrs = other.attrs.updated({"sym_visibility": PRIVATE})
    context.forget_analyses()
    erase_dead_symbols(module, context.symbols)
