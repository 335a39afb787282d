import numpy

from tfcall_opt import Builder, Operation, Pass


class ExpandRelu6(Pass, anchor="func.func"):
    """Spell tf.Relu6 as a maximum and a minimum."""

    def run(self, function: Operation) -> None:
        for op in function.find("tf.Relu6"):
            build, [x] = Builder.before(op), op.operands
            device = op.attribute("device", "")
            low, high = (build.constant(numpy.array(n, x.type.dtype)) for n in (0, 6))
            [raised] = build.op("tf.Maximum", x, low, device=device)
            op.replace_with(build.op("tf.Minimum", raised, high, device=device))
