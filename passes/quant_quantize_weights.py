from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.calls import build_partitioned_call
from tfcall_opt.dialects.tf.executor.lifting import v1_control_flow
from tfcall_opt.dialects.tf.executor.ops import GRAPH, YIELD
from tfcall_opt.dialects.tf.ops import CONST, build_cast, build_constant, tf
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.core import Block, Operation, Value
from tfcall_opt.ir.elements import DenseAttr
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import has_body, reference_to
from tfcall_opt.ir.types import F32, FloatType, IntegerType, TensorType, element_of
from tfcall_opt.pipeline.base import Pass, option
from tfcall_opt.rewrite.rewriter import Rewriter
from tfcall_opt.transforms.helper_functions import private_function
from tfcall_opt.transforms.own_patterns import apply_patterns
from tfcall_opt.transforms.quantize.spots import SPOTS

_TAKE_WEIGHTS = (*[spot.op for spot in SPOTS], "tf.Gather", "tf.XlaConvV2", "tf.XlaDotV2", "tf.XlaGather")
_PASS_THEM_ON = {
    f"tf.{name}"
    for name in ("Cast", "ExpandDims", "Identity", "Reshape", "Squeeze", "Transpose", "XlaSharding")
} | {"tf_executor.Switch"}
_WEIGHT_TYPES = (F32, FloatType("bf16"))
_DEQUANTIZER = "composite_dequantize_uniform"
# tf-opt adds an underscore for each further name. Past this many they get numbers, to stay short.
_MOST_UNDERSCORES = 32
_I8 = IntegerType(8)
# -128 is not used, so that zero is in the middle.
_LARGEST_STEP = 127
# Keeps the scale of a weight of zeros above zero.
_SMALLEST_RANGE = 5e-7
# Doubles of a whole embedding table would take twice its memory.
_ELEMENTS_AT_ONCE = 1 << 16


class QuantQuantizeWeights(Pass):
    """Store weights as int8, each with a call that turns it back into floats.

    A weight is a tf.Const of f32 or bf16 that reaches a product, a convolution or a gather: directly,
    through ops that only move or cast it, through calls, or into a loop that never changes it. Each is
    rounded to whole multiples of one scale, its largest magnitude over 127, so the results change a little.
    A weight that holds an infinity or a NaN stays as it is. See [Quantizing](quantizing.md).
    """

    works_on = _TAKE_WEIGHTS

    min_num_elements_for_weights: int = option(0, "Leave smaller weights as they are.")

    def run(self, module: Operation) -> None:
        self._table = self.context.symbols.table(module)
        self._names = (_DEQUANTIZER + "_" * count for count in range(_MOST_UNDERSCORES + 1))
        graphs = module.find(GRAPH.name)
        # tf-opt follows no weight through a graph. We do where lifting the graph first is no way out.
        self._unliftable = {graph for graph in graphs if v1_control_flow(graph)}
        self._damaged: list[tuple[float, Location]] = []
        for function in filter(has_body, module.body):
            self._function = function
            apply_patterns(function, {self._quantize: [CONST.name]}, self.context)
        if self._damaged:
            damage, location = max(self._damaged, key=lambda each: each[0])
            count = f"{len(self._damaged)} weights, this one most" if self._damaged[1:] else "this weight"
            message = f"one scale for a whole tensor damages {count}: its channels are {damage:.0%} off"
            self.context.warn(f"{message}; --quantize has a scale for each channel", location)
        if skipped := [
            op for graph in graphs if graph not in self._unliftable for op in graph.find(*_TAKE_WEIGHTS)
        ]:
            message = "weights in a tf_executor.graph are not quantized; put --freeze or --flatten first"
            self.context.warn(message, skipped[0].location)

    def _quantize(self, constant: Operation, rewriter: Rewriter) -> bool:
        weight = constant.get("value", DenseAttr)
        if weight is None or weight.type.element not in _WEIGHT_TYPES:
            return False
        if (weight.type.size or 0) < self.min_num_elements_for_weights:
            return False
        if not self._is_weight(constant.result) or (rounded := _steps_and_scale(weight)) is None:
            return False
        (steps, scale), build = rounded, rewriter.before(constant)
        self._note_damage(constant, weight, scale)
        self.current_run.findings.is_lossy = True
        callee = self._dequantizer(scale, constant.location)
        type = TensorType(constant.result.type.shape, _I8)
        # The tf.Identity keeps folders from making the floats again.
        stored = build.create(tf.op("Identity"), [build_constant(build, steps, type)], [type])
        call = build_partitioned_call(
            build, reference_to(callee), stored.results, constant, {}, stateful=False
        )
        rewriter.replace(constant, call.results)
        self.statistics["weights-quantized"] += 1
        return True

    def _note_damage(self, constant: Operation, weight: DenseAttr, scale: DenseAttr) -> None:
        from tfcall_opt.transforms.quantize.channels import readers_of, with_one_channel_axis
        from tfcall_opt.transforms.quantize.choosing import is_damaging
        from tfcall_opt.transforms.quantize.rounding import Rounding

        array, step = weight.array(), scale.array()
        if array is not None and step is not None and array.size and not weight.is_splat:
            readers = readers_of(constant.result, self.context.symbols)
            loss = Rounding(*with_one_channel_axis(array, readers)).loss_of_one_scale(float(step))
            self._damaged += [(loss.damage, constant.location)] * is_damaging(loss)

    def _is_weight(self, constant: Value) -> bool:
        pending, seen = [constant], {constant}
        while pending:
            for user, position in pending.pop().uses:
                if user.name in _TAKE_WEIGHTS:
                    return True
                for value in self._passed_on_as(user, position):
                    # Once cast to integers, it may be an index.
                    if value not in seen and isinstance(element_of(value.type), FloatType):
                        seen.add(value)
                        pending.append(value)
        return False

    def _passed_on_as(self, user: Operation, position: int) -> Sequence[Value]:
        if user.name in _PASS_THEM_ON or (user.name == "tf_executor.Enter" and user.attribute("is_constant")):
            return user.results
        if user.info is YIELD and (island := user.parent) and island.parent in self._unliftable:
            return [island.results[position]]
        symbols, is_loop = self.context.symbols, user.name == "tf.While"
        callee = symbols.resolve(user, user.attr("body", SymbolRefAttr)) if is_loop else symbols.callee(user)
        if callee is None or not has_body(callee) or user.name == "tf_device.launch_func":
            return ()
        arguments = callee.body.arguments[position : position + 1]
        return [
            argument for argument in arguments if not is_loop or _is_carried_unchanged(argument, callee.body)
        ]

    def _dequantizer(self, scale: DenseAttr, location: Location) -> Operation:
        body, floats = Block(), TensorType(None, scale.type.element)
        build, steps = Builder(body, None, location), body.add_argument(TensorType(None, _I8), location)
        factor = build_constant(build, scale, scale.type if scale.type.element is F32 else floats)
        product = build.create(tf.op("Mul"), [build_cast(build, steps, floats), factor], [floats])
        name = next((name for name in self._names if name not in self._table.symbols), _DEQUANTIZER)
        function = private_function(name, body, product.results, location)
        self._table.insert(function, self._function.next)
        apply_patterns(function, {}, self.context)  # A scale of one folds away.
        return function


def _is_carried_unchanged(argument: Value, body: Block) -> bool:
    returned = body.terminator.operands[argument.index : argument.index + 1]
    return any(
        argument in (value.op.operands if value.op and value.op.name == "tf.Identity" else [value])
        for value in returned
    )


def _steps_and_scale(weight: DenseAttr) -> tuple[DenseAttr, DenseAttr] | None:
    """The weight as whole numbers, and what to multiply them by. None unless all of it is finite."""
    import numpy

    # A splat stays one element.
    stored = numpy.frombuffer(weight.data, weight.type.dtype)
    if not numpy.isfinite(stored).all():
        return None
    largest = max(float(stored.max(initial=0)), -float(stored.min(initial=0)), _SMALLEST_RANGE)
    scale, steps = largest / _LARGEST_STEP, numpy.empty(stored.size, numpy.int8)
    for start in range(0, stored.size, _ELEMENTS_AT_ONCE):
        part = slice(start, start + _ELEMENTS_AT_ONCE)
        exact = stored[part].astype(numpy.float64) / scale
        # Storing cuts off the fraction, so halves round away from zero.
        steps[part] = exact + numpy.copysign(0.5, exact)
    return (
        DenseAttr.from_bytes(TensorType(weight.type.shape, _I8), steps.tobytes()),
        DenseAttr.from_array(numpy.array(scale, numpy.float32), weight.type.element),
    )
