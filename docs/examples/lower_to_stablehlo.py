from tfcall_opt import Builder, Operation, Pass


class LowerToStablehlo(Pass, anchor="func.func"):
    """Lower tf.Tanh and a plain tf.MatMul."""

    def run(self, function: Operation) -> None:
        for op in function.find("tf.Tanh", "tf.MatMul"):
            build, types = Builder.before(op), [op.results[0].type]
            if op.name == "tf.Tanh":
                op.replace_with(build.op("stablehlo.tanh", *op.operands, types=types))
            elif not op.attribute("transpose_a") and not op.attribute("transpose_b"):
                axes = {"lhs_contracting_dimensions": [1], "rhs_contracting_dimensions": [0]}
                op.replace_with(
                    build.op("stablehlo.dot_general", *op.operands, types=types, dot_dimension_numbers=axes)
                )
