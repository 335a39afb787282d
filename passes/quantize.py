from __future__ import annotations

from tfcall_opt.dialects.tf.patterns.limits import MIN_WEIGHT_ELEMENTS
from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import option
from tfcall_opt.transforms.flattening import FlatteningPass
from tfcall_opt.transforms.freeze.freezing import freeze
from tfcall_opt.transforms.simplify.simplifier import simplify


class Quantize(FlatteningPass):
    """Freeze, simplify, and store weights as int8 with a scale for each output channel.

    A weight that this would damage gets finer scales or float16. Plain ops turn the weights back into
    floats, so results change a little: --check measures by how much. See [Quantizing](quantizing.md).
    """

    type: str = option("int8", "How to store weights.", choices=("int8", "float16"))
    except_: tuple[str, ...] = option((), "Globs of the weights to leave, by their names or their ops'.")
    min_elements: int = option(MIN_WEIGHT_ELEMENTS, "Leave smaller weights as they are.", minimum=0)

    def run(self, module: Operation) -> None:
        # Here, so that listing the passes does not load numpy.
        from tfcall_opt.transforms.quantize.weights import Wishes, quantize

        findings = self.current_run.findings
        findings.add_variables(variables := freeze(module, self.context, self.flatten))
        # An earlier --simplify, with its options, stands if it had all the weights.
        if not findings.simplified or any(not variable.reason for variable in variables):
            simplify(module, self.context, flatten=self.flatten)
        outcomes = quantize(module, self.context, Wishes(self.type, self.except_, self.min_elements))
        count = sum(not outcome.reason for outcome in outcomes)
        if not count:
            self.context.warn("no weight was quantized; --explain says why", module.location)
        findings.weights += outcomes
        findings.is_lossy |= count > 0
        self.statistics["weights-quantized"] += count
