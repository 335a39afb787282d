from __future__ import annotations

import re

from tfcall_opt.dialects.tf.shapes.flow import ShapeFlow
from tfcall_opt.dialects.tf.shapes.lattice import refined, with_shape
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import function_type, has_body
from tfcall_opt.ir.types import Type, shapes_compatible
from tfcall_opt.pipeline.base import Pass, option


class TfShapeInference(Pass):
    """Refine tensor types: operands flow into callees, and results flow back out.

    A callee's arguments are refined only if all its callers agree. An op without a rule keeps its type.
    As in TensorFlow, a module without tf.versions is left alone.
    """

    max_iterations: int = option(10, "How often the arguments of a recursive function may change.", minimum=0)
    input_arg_shapes: str = option("", "Shapes for the arguments of @main, such as `1,?,3:8`.")

    def run(self, module: Operation) -> None:
        if "tf.versions" not in module.attrs:
            hint = "add `attributes {tf.versions = {producer = 1 : i32}}` to it"
            self.context.warn(
                f"no shapes are inferred in a module without tf.versions; {hint}", module.location
            )
            return
        flow = ShapeFlow(module, self.context.symbols, self.max_iterations)
        if self.input_arg_shapes:
            main = self.context.symbols.table(module).symbols.get("main")
            if main is None or not has_body(main):
                raise OptError("input-arg-shapes needs a function named @main", module.location)
            flow.set_arguments(main, self._given_types(main))
        flow.run()
        self.statistics["types-refined"] += flow.refinements

    def _given_types(self, main: Operation) -> list[Type]:
        declared, texts, types = function_type(main).inputs, self.input_arg_shapes.split(":"), []
        if len(texts) != len(declared):
            raise main.error(f"has {len(declared)} arguments, but input-arg-shapes gives {len(texts)} shapes")
        for type, text in zip(declared, texts, strict=True):
            if not re.fullmatch(r"((\?|-1|[0-9]{1,18})(,|$))*", text):
                raise OptError(f"'{text}' in input-arg-shapes is not a shape, such as 1,?,3")
            shape = tuple([None if size in ("?", "-1") else int(size) for size in text.split(",") if size])
            if not shapes_compatible(shape, type.shape):
                raise main.error(f"takes a {type}, which cannot have the shape '{text}'")
            types.append(refined(type, with_shape(type, shape)))
        return types
