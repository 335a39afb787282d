"""What a module offers to be written: the functions that clients run, and its initializers."""

from __future__ import annotations

from tfcall_opt.dialects.tf import saved_model
from tfcall_opt.dialects.tf.signatures import ENTRY, bindings_of, initializers_of, is_traced
from tfcall_opt.dialects.tf.types import is_resource
from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.conventions import string_in, strings_in
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import has_body, visibility
from tfcall_opt.ir.verbatim import is_kept_as_text, unknown_op


class Contents:
    def __init__(self, root: Operation, context: Context) -> None:
        self.root = root
        self._symbols = context.symbols
        members = root.body.ops() if root.info.is_symbol_table else []
        for op in filter(is_kept_as_text, members):
            raise OptError(f"'{unknown_op(op)}' op has no form in a TensorFlow graph", op.location)
        initializers = initializers_of(root, context.symbols) if members else []
        self.restore = next(
            (f for f in initializers if string_in(f.attrs, saved_model.INITIALIZER_TYPE) == "restore_op"),
            None,
        )
        self.inits = [function for function in initializers if function is not self.restore]
        functions = [op for op in members if has_body(op) and op not in initializers]
        # What the written model will lack, in words.
        self.left_out = strings_in(root.attrs, conventions.LEFT_OUT)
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
        return not self.is_saved_model and all(ENTRY in f.attrs for f in self.public)

    def refuse_captures(self, function: Operation) -> None:
        """Only a graph's placeholder can be fed a handle. Any other stands for state that was left behind."""
        if ENTRY in function.attrs and not is_traced(function):
            return
        bound = bindings_of(function, self._symbols)
        for argument in function.body.arguments:
            if is_resource(argument.type) and argument not in bound:
                raise OptError(
                    f"argument #{argument.index} is a handle to a variable or table whose contents this"
                    " module lacks; read the SavedModel itself, or export it with convert_saved_model",
                    argument.location,
                )
