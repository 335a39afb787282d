from __future__ import annotations

import re
from itertools import dropwhile

from tfcall_opt.analysis.callgraph import users_by_symbol
from tfcall_opt.dialects.tf.shapes.flow import is_entry
from tfcall_opt.dialects.tf.shapes.inference import infer_shapes
from tfcall_opt.dialects.tf.types import is_resource
from tfcall_opt.ir.core import BlockArgument, Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import has_body, symbol_name
from tfcall_opt.ir.types import Shape
from tfcall_opt.pipeline.base import Pass, option


class TfShapeInference(Pass):
    """Refine tensor types: through ops, into callees, and back out.

    A private callee's arguments are refined if all its callers agree, and a public function's never. An op
    without a rule keeps its type, and one that is sure to fail on its shapes is an error. As in TensorFlow, a
    module without tf.versions is left alone.
    """

    max_iterations: int = option(10, "How often the arguments of a recursive function may change.", minimum=0)
    input_arg_shapes: str = option(
        "", "Shapes for the arguments of @main, or of the only entry function, such as `1,?,3:8`."
    )

    def run(self, module: Operation) -> None:
        if "tf.versions" not in module.attrs:
            hint = "add `attributes {tf.versions = {producer = 1 : i32}}` to it"
            self.context.warn(
                f"no shapes are inferred in a module without tf.versions; {hint}", module.location
            )
            return
        arguments = self._given_shapes(self._entry_function(module)) if self.input_arg_shapes else {}
        self.statistics["types-refined"] += infer_shapes(
            module, self.context, arguments, max_rounds=self.max_iterations, like_tf_opt=True
        )

    def _entry_function(self, module: Operation) -> Operation:
        entries = [op for op in module.body if has_body(op) and is_entry(op)]
        called = users_by_symbol(module, self.context.symbols)
        # A SavedModel's initializers are exported too, and a helper is often public by default.
        for chosen in (
            [f for f in entries if symbol_name(f) == "main"],
            entries,
            [f for f in entries if f not in called],
        ):
            if len(chosen) == 1:
                return chosen[0]
        found = ", ".join([f"@{symbol_name(function)}" for function in entries]) or "none"
        raise OptError(
            f"input-arg-shapes needs a @main, or only one entry function; the module has {found}",
            module.location,
        )

    def _given_shapes(self, function: Operation) -> dict[BlockArgument, Shape]:
        arguments, texts = function.body.arguments, self.input_arg_shapes.split(":")
        # The handles of variables, which come last, need no shape.
        needed = len([*dropwhile(lambda argument: is_resource(argument.type), reversed(arguments))])
        if not needed <= len(texts) <= len(arguments):
            raise function.error(
                f"has {len(arguments)} arguments, but input-arg-shapes gives {len(texts)} shapes"
            )
        return dict(zip(arguments, map(_parse_shape, texts), strict=False))


def _parse_shape(text: str) -> Shape:
    if not re.fullmatch(r"((\?|-1|[0-9]{1,18})(,|$))*", text):
        raise OptError(f"'{text}' in input-arg-shapes is not a shape, such as 1,?,3")
    return tuple([None if size in ("?", "-1") else int(size) for size in text.split(",") if size])
