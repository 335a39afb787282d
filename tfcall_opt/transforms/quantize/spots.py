"""The ops that a quantizer has integer forms of, and their outlining into `composite_*` functions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from tfcall_opt.dialects.tf.calls import build_partitioned_call
from tfcall_opt.dialects.tf.layout import Layout, layout_of
from tfcall_opt.dialects.tf.ops import CONST, PARTITIONED_CALL
from tfcall_opt.ir.attributes import UNIT, StringAttr
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Block, BlockArgument, Operation, Value
from tfcall_opt.ir.location_attributes import FusedLoc
from tfcall_opt.ir.locations import Location
from tfcall_opt.ir.spelling import SymbolRefAttr
from tfcall_opt.ir.symbols import has_body, reference_to
from tfcall_opt.rewrite.patterns import Pattern
from tfcall_opt.rewrite.rewriter import Rewriter
from tfcall_opt.transforms.helper_functions import private_function
from tfcall_opt.transforms.own_patterns import apply_patterns

OPSETS = ("TF", "XLA", "UNIFORM_QUANTIZED")
_COMPOSITE = "tf_quant.composite_function"
_TRAIT = "_tfl_quant_trait"


class Tail(NamedTuple):
    """Ops that are lifted with the one before them. Each takes the last one's result as its first operand."""

    ops: tuple[str, ...]
    suffix: str


class Spot(NamedTuple):
    op: str
    name: str
    # What a quantized form takes over, in the order of `attr_map`.
    attributes: tuple[str, ...]
    tails: tuple[Tail, ...]
    # Whether its bias, like the op itself, must have the channels last.
    checks_bias: bool = True
    weight: int = 1  # which operand
    needs_constant_weight: bool = False


ALONE = Tail((), "")
_USUAL = (
    Tail(("tf.BiasAdd", "tf.Relu"), "_with_bias_and_relu"),
    Tail(("tf.BiasAdd", "tf.Relu6"), "_with_bias_and_relu6"),
    Tail(("tf.BiasAdd",), "_with_bias"),
    Tail(("tf.Relu",), "_with_relu"),
    Tail(("tf.Relu6",), "_with_relu6"),
    ALONE,
)
_RESHAPED = Tail(("tf.Reshape", "tf.BiasAdd"), "_with_reshape_and_bias")
_WINDOW = ("padding", "explicit_paddings", "dilations")
# A name comes before any that is a part of it.
SPOTS = (
    Spot("tf.DepthwiseConv2dNative", "depthwise_conv2d", ("strides", *_WINDOW), _USUAL),
    Spot("tf.Conv2D", "conv2d", ("strides", "use_cudnn_on_gpu", *_WINDOW), _USUAL),
    Spot("tf.Conv3D", "conv3d", ("strides", "padding", "dilations"), _USUAL, checks_bias=False),
    Spot("tf.BatchMatMulV2", "batch_matmul", ("adj_x", "adj_y"), _USUAL),
    Spot("tf.MatMul", "matmul", ("transpose_a", "transpose_b"), (*_USUAL, _RESHAPED)),
    Spot("tf.Einsum", "einsum", ("equation",), _USUAL),
    Spot("tf.GatherV2", "gather", ("batch_dims",), (ALONE,), weight=0, needs_constant_weight=True),
)
# Whether a call of a composite function can be quantized. The spot is None if its name tells of none.
Verdict = Callable[[Operation, Spot | None], bool]


class Lifter:
    """Lifts `spots`, and takes the mark of being quantizable from each call that `can_quantize` refuses."""

    def __init__(
        self, module: Operation, spots: Iterable[Spot], can_quantize: Verdict, context: Context
    ) -> None:
        self._context = context
        self._table = context.symbols.table(module)
        self._can_quantize = can_quantize
        self._refused: list[Operation] = []
        self._last_numbers: Counter[str] = Counter()
        self._ending_in: dict[str, list[tuple[Spot, Tail]]] = {}
        for spot in spots:
            for tail in spot.tails:
                self._ending_in.setdefault((spot.op, *tail.ops)[-1], []).append((spot, tail))

    def run(self, functions: Iterable[Operation]) -> list[Operation]:
        """Returns the calls that lost their mark."""
        for function in filter(has_body, functions):
            self._function = function
            liftable = [] if _COMPOSITE in function.attrs else [*self._ending_in]
            patterns: dict[Pattern, list[str]] = {self._lift: liftable, self._unmark: [PARTITIONED_CALL.name]}
            apply_patterns(function, patterns, self._context)
        return self._refused

    def _lift(self, last: Operation, rewriter: Rewriter) -> bool:
        for spot, tail in self._ending_in[last.name]:
            if (chain := _chain_to(last, (spot.op, *tail.ops))) and _fits(spot, chain):
                _list_attributes(chain[0], spot)
                self._outline(chain, self._free_name(f"composite_{spot.name}{tail.suffix}_fn"), rewriter)
                return True
        return False

    def _outline(self, chain: Sequence[Operation], name: str, rewriter: Rewriter) -> None:
        # A bias comes before the shape of a tf.Reshape.
        arguments = [*chain[0].operands, *[value for op in reversed(chain[1:]) for value in op.operands[1:]]]
        callee, last = _composite(chain, arguments, name), chain[-1]
        self._table.insert(callee, self._function.next)
        build = rewriter.before(last).at(callee.location)
        call = build_partitioned_call(build, reference_to(callee), arguments, last, {}, stateful=False)
        call.set(_TRAIT, "fully_quantizable")
        rewriter.replace(last, call.results)

    def _unmark(self, call: Operation, rewriter: Rewriter) -> bool:
        callee = call.attr("f", SymbolRefAttr).name
        if _TRAIT not in call.attrs or not callee.startswith("composite_"):
            return False
        spot = next(
            (spot for spot in SPOTS if spot.name in callee and spot.weight < len(call.operands)), None
        )
        if self._can_quantize(call, spot):
            return False
        call.attrs = call.attrs.without(_TRAIT)
        self._refused.append(call)
        return True

    def _free_name(self, stem: str) -> str:
        while True:
            self._last_numbers[stem] += 1
            name = f"{stem}_{self._last_numbers[stem]}"
            if name not in self._table.symbols and name not in self._table.named_in_text:
                return name


def _chain_to(last: Operation, names: Sequence[str]) -> list[Operation]:
    """The ops of these names, if each feeds the next. Otherwise none."""
    chain = [last]
    for name in reversed(names[:-1]):
        source = chain[0].operands[0].op
        if source is None or source.name != name:
            return []
        chain.insert(0, source)
    return chain


def _fits(spot: Spot, chain: Sequence[Operation]) -> bool:
    first = chain[0]
    if first.name == "tf.Einsum" and not _is_product(first.attribute("equation")):
        return False
    if any(layout_of(op) is not Layout.CHANNELS_LAST for op in (chain if spot.checks_bias else [first])):
        return False
    weight = first.operands[spot.weight].op
    return not spot.needs_constant_weight or (weight is not None and weight.info is CONST)


def _is_product(equation: str) -> bool:
    """Whether its result has the axes of a batched product: the shared ones, the left's, then the right's."""
    operands, arrow, result = equation.partition("->")
    left, comma, right = operands.partition(",")
    if not arrow or not comma or "." in equation:
        return False
    own = [axis for axis in left + right if axis in result and (axis in left) != (axis in right)]
    return result.endswith("".join(own))


def _list_attributes(op: Operation, spot: Spot) -> None:
    """As in tf-opt, the list ends at the first attribute left out, and goes after any earlier one."""
    if stated := [*takewhile(op.attrs.__contains__, spot.attributes)]:
        earlier = op.get("attr_map", StringAttr)
        entries = [f"{index}:{name}" for index, name in enumerate(stated)]
        op.set("attr_map", ",".join([earlier.value, *entries] if earlier else entries))


def _composite(chain: Sequence[Operation], arguments: Sequence[Value], name: str) -> Operation:
    """A function with copies of the ops: others may still use the results along the way."""
    body, location = Block(), _fused([chain[-1], *chain[:-1]])
    inside: dict[Value, Value] = {
        value: body.add_argument(value.type, _location_of(value)) for value in arguments
    }
    for op in chain:
        body.append(clone_op(op, inside))
    function = private_function(name, body, [inside[chain[-1].result]], location)
    function.set(_COMPOSITE, UNIT)
    return function


def _location_of(value: Value) -> Location:
    if isinstance(value, BlockArgument):
        return value.location
    assert value.op is not None
    return value.op.location


def _fused(ops: Sequence[Operation]) -> Location:
    """Prints as all of their locations, and is blamed on the first."""
    fused, place = FusedLoc.of([op.location.resolve() for op in ops]), ops[0].location.place
    return place.printing_as(fused) if place else Location(fused)
