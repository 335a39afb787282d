from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import count, islice

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.analysis.effects import function_effects
from tfcall_opt.dialects.tf.ops import build_constant
from tfcall_opt.dialects.tf.saved_model import EXPORTED_NAMES, INDEX_PATH, SEMANTICS
from tfcall_opt.dialects.tf.signatures import ENTRY, Ends, initializers_of, split_tensor_name
from tfcall_opt.dialects.upstream.func.ops import (
    argument_attributes,
    result_attributes,
    signature_attributes,
)
from tfcall_opt.ir.attributes import ArrayAttr, DictAttr, StringAttr
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import PRIVATE, function_type, has_body, reference_to, symbol_name, visibility
from tfcall_opt.ir.types import F32, TensorType
from tfcall_opt.pipeline.base import Pass

_MAIN = SymbolRefAttr("main")
_MAX_OUTPUTS = 1 << 16
_FILLER = DenseAttr.of(TensorType((), F32), [F32.format.from_float(1.0)])


class QuantInsertMainFunction(Pass):
    """Give a SavedModel one exported @main, which calls all its entry functions.

    It takes all their inputs and gives all their outputs, under the names of their tensors. If two of those
    are the same, each gets its function's name in front. The entry functions become private, and a function
    that was @main becomes @main_0.
    """

    def run(self, module: Operation) -> None:
        if SEMANTICS not in module.attrs:
            raise module.error(f"needs '{SEMANTICS}' for a @main to be exported from it")
        self._rename_main(module)
        initializers = initializers_of(module, self.context.symbols)
        entries = [
            op
            for op in module.body
            if has_body(op) and ENTRY in op.attrs and visibility(op) != "private" and op not in initializers
        ]
        inputs, outputs = _names(entries, "inputs"), _names(entries, "outputs")
        types = [type for entry in entries for type in function_type(entry).inputs]
        build = Builder(module.body, None, module.location).function("main", *types)
        arguments = iter(build.arguments)
        results = [value for entry in entries for value in self._call(build, entry, arguments)]
        build.returns(*_named(build, results, outputs))
        main = self.context.symbols.table(module).symbols["main"]
        paths = [[_keyed(name) for name in names] for names in (inputs, outputs)]
        marks = {
            ENTRY: Ends(inputs, outputs).attribute().without("control_outputs"),
            EXPORTED_NAMES: ArrayAttr((StringAttr("main"),)),
        }
        signature = signature_attributes(function_type(main), *paths)
        main.attrs = main.attrs.without("sym_visibility").updated({**marks, **signature})
        for entry in entries:
            _hide(entry)

    def _rename_main(self, module: Operation) -> None:
        table = self.context.symbols.table(module)
        if old := table.symbols.get("main"):
            name = next(name for index in count() if (name := f"main_{index}") not in table.symbols)
            for user in users_by_symbol(module, self.context.symbols).get(old, ()):
                user.attrs = user.attrs.with_symbol(_MAIN, SymbolRefAttr(name))
            old.set("sym_name", name)
            table.symbols[name] = table.symbols.pop("main")

    def _call(self, build: Builder, entry: Operation, arguments: Iterator[Value]) -> list[Value]:
        """TensorFlow may skip a tf.PartitionedCall, so only a function that writes nothing gets one."""
        signature, writes = function_type(entry), function_effects(entry, self.context).may_write
        return build.op(
            "tf.StatefulPartitionedCall" if writes else "tf.PartitionedCall",
            *islice(arguments, len(signature.inputs)),
            types=signature.results,
            f=reference_to(entry),
            config="",
            config_proto="",
            executor_type="",
        )


def _names(entries: Sequence[Operation], field: str) -> list[str]:
    found = []
    for entry in entries:
        names, signature = getattr(Ends.of(entry), field), function_type(entry)
        if len(names) != (wanted := len(signature.inputs if field == "inputs" else signature.results)):
            raise entry.error(f"has {wanted} {field}, but '{ENTRY}' names {len(names)}")
        if any(split_tensor_name(name)[1] >= _MAX_OUTPUTS for name in names):
            raise entry.error(f"names a tensor past the first {_MAX_OUTPUTS} outputs of a node")
        found += [(symbol_name(entry), name) for name in names]
    are_distinct = len({name for _, name in found}) == len(found)
    return [name if are_distinct else f"{function}_{name}" for function, name in found]


def _named(build: Builder, values: Sequence[Value], names: Sequence[str]) -> list[Value]:
    """Each value as the output of the node that its name says. A constant fills the outputs between."""
    filler, nodes = build_constant(build, _FILLER, _FILLER.type), dict[str, dict[int, Value]]()
    for value, (node, index) in zip(values, map(split_tensor_name, names), strict=True):
        nodes.setdefault(node, {}).setdefault(index, value)
    given = {}
    for node, outputs in nodes.items():
        operands = [outputs.get(index, filler) for index in range(max(outputs) + 1)]
        name = "tf.Identity" if len(operands) == 1 else "tf.IdentityN"
        given[node] = build.op(name, *operands, types=[operand.type for operand in operands])
    return [given[node][index] for node, index in map(split_tensor_name, names)]


def _keyed(name: str) -> DictAttr:
    return DictAttr.of({INDEX_PATH: ArrayAttr((StringAttr(name),))})


def _hide(entry: Operation) -> None:
    lists = [[*map(_unexported, attrs(entry))] for attrs in (argument_attributes, result_attributes)]
    kept = _unexported(entry.attrs).without("arg_attrs", "res_attrs")
    entry.attrs = kept.updated(
        {**signature_attributes(function_type(entry), *lists), "sym_visibility": PRIVATE}
    )


def _unexported(attrs: DictAttr) -> DictAttr:
    return attrs.without(*[name for name, _ in attrs.entries if name.startswith("tf_saved_model.")])
