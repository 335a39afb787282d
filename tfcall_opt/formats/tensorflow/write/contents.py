"""What a module offers to be written: the functions that clients run, and its initializers."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf import saved_model
from tfcall_opt.dialects.tf.types import is_resource
from tfcall_opt.dialects.upstream.func.ops import argument_attributes, result_attributes
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.conventions import Ends, string_in
from tfcall_opt.formats.tensorflow.signature_defs import key_of
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation, Value
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import has_body, symbol_name, visibility
from tfcall_opt.ir.verbatim import is_kept_as_text, unknown_op


class Contents:
    def __init__(self, root: Operation, context: Context) -> None:
        self.root = root
        self._symbols = context.symbols
        members = root.body.ops() if root.info.is_symbol_table else []
        for op in filter(is_kept_as_text, members):
            raise OptError(f"'{unknown_op(op)}' op has no form in a TensorFlow graph", op.location)
        references = [
            ref for op in members if op.info is saved_model.SESSION_INITIALIZER for ref in op.attrs.symbols
        ]
        initializers = [function for ref in references if (function := self._symbols.resolve(root, ref))]
        self.restore = next(
            (f for f in initializers if string_in(f.attrs, saved_model.INITIALIZER_TYPE) == "restore_op"),
            None,
        )
        self.inits = [function for function in initializers if function is not self.restore]
        functions = [op for op in members if has_body(op) and op not in initializers]
        self.assets = [op for op in members if op.info is saved_model.ASSET]
        self.is_saved_model = saved_model.SEMANTICS in root.attrs
        self.public = [function for function in functions if visibility(function) == "public"]
        self.private = [function for function in functions if visibility(function) != "public"]
        if not self.public:
            raise OptError("this module has no public function, so there is nothing to run", root.location)
        for function in self.public + initializers:
            if not has_body(function) or len(function.regions[0].blocks) > 1:
                raise function.error("needs a body of one block, to be written as a graph")

    @property
    def is_graphdef(self) -> bool:
        """Whether all its public functions are cut from one graph, and name their ends."""
        return not self.is_saved_model and all(conventions.ENTRY in f.attrs for f in self.public)

    def signatures(self) -> dict[str, Operation]:
        """By key. In plain MLIR, @main or the only public function is the default signature."""
        if self.is_saved_model:
            return {key: function for function in self.public for key in saved_model.exported_names(function)}
        by_name = {symbol_name(function) or "": function for function in self.public}
        default = by_name.get("main", self.public[0] if len(self.public) == 1 else None)
        return {conventions.DEFAULT_SIGNATURE if f is default else name: f for name, f in by_name.items()}

    def bindings(self, function: Operation) -> dict[Value, Operation]:
        """The asset or global tensor of each argument that is bound to one."""
        found: dict[Value, Operation] = {}
        for argument, attrs in zip(function.body.arguments, argument_attributes(function), strict=True):
            reference = attrs.get(saved_model.BOUND_INPUT)
            if isinstance(reference, SymbolRefAttr) and (
                symbol := self._symbols.resolve(function, reference)
            ):
                found[argument] = symbol
        return found

    def refuse_captures(self, function: Operation) -> None:
        """Only a graph's placeholder can be fed a handle. Any other stands for state that was left behind."""
        if conventions.ENTRY in function.attrs and not _is_traced(function):
            return
        bound = self.bindings(function)
        for argument in function.body.arguments:
            if is_resource(argument.type) and argument not in bound:
                raise OptError(
                    f"argument #{argument.index} is a handle to a variable or table whose contents this"
                    " module lacks; read the SavedModel itself, or export it with convert_saved_model",
                    argument.location,
                )

    def keys(self, function: Operation) -> Ends:
        """A name for each argument that clients feed and each result: its key, or its node in a GraphDef."""
        fed = [attrs for attrs in argument_attributes(function) if saved_model.BOUND_INPUT not in attrs]
        keys = Ends(
            _distinct([key_of(attrs, "input", index) for index, attrs in enumerate(fed)]),
            _distinct(
                [key_of(attrs, "output", index) for index, attrs in enumerate(result_attributes(function))]
            ),
        )
        if self.is_saved_model:
            return keys
        ends = stated_ends(function, keys)
        return Ends(*[_distinct([name.removesuffix(":0") for name in names]) for names in ends[:2]])


def stated_ends(function: Operation, fallback: Ends) -> Ends:
    """tf.entry_function, where it has as many names as are needed."""
    stated = Ends.of(function)
    return Ends(
        stated.inputs if len(stated.inputs) == len(fallback.inputs) else fallback.inputs,
        stated.outputs if len(stated.outputs) == len(fallback.outputs) else fallback.outputs,
        () if _is_traced(function) else stated.control_outputs,
    )


def _is_traced(function: Operation) -> bool:
    """Whether TensorFlow exported it from a tf.function. Then its control outputs run with any result."""
    return "allow_soft_placement" in function.attrs


def _distinct(names: Sequence[str]) -> list[str]:
    taken: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in taken:
            name += f"_{index}"
        taken[name] = None
    return [*taken]
