"""What an op runs, as a region. The body is copied and the copy converted, so a rule may still give up."""

from __future__ import annotations

from collections.abc import Sequence

from tfcall_opt.dialects.tf.control_flow import bodies_of
from tfcall_opt.dialects.tf.executor.ops import GRAPH
from tfcall_opt.dialects.upstream.func.editing import replace_in
from tfcall_opt.ir.builder import Builder
from tfcall_opt.ir.cloning import clone_op
from tfcall_opt.ir.core import Block, Operation, Region, Value
from tfcall_opt.ir.limits import MAX_REGION_DEPTH
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.ir.types import I1, TensorType
from tfcall_opt.lowering.stablehlo.operators import Hlo, Settings
from tfcall_opt.lowering.stablehlo.rules.lists import LIST_MAKERS, Item, buffer_of, is_list
from tfcall_opt.rewrite.conversion import Leftover
from tfcall_opt.rewrite.expressions import CannotError, need

_TRUTH = TensorType((), I1)
_XLA_FORMS = {"tf.XlaIf": ("then_branch", "else_branch"), "tf.XlaWhile": ("cond", "body")}
V1_CONTROL_FLOW = "it has v1 control flow that is neither a branch nor a loop"
_UNSEEN = "we cannot look inside what it runs"


def blocks_of(hlo: Hlo) -> list[Block]:
    """Of a branch, loop or call."""
    if hlo.source.name in _XLA_FORMS:
        return named_blocks(hlo, *_XLA_FORMS[hlo.source.name])
    return _checked(hlo, bodies_of(hlo.source, hlo.context.symbols))


def named_blocks(hlo: Hlo, *attributes: str) -> list[Block]:
    """Of the functions that these attributes name."""
    op, bodies = hlo.source, []
    for name in attributes:
        stated = op.attrs.get(name)
        function = hlo.context.symbols.resolve(op, stated.symbols[0]) if stated and stated.symbols else None
        bodies.append(need(function if function and has_body(function) else None, _UNSEEN).regions[0])
    return _checked(hlo, bodies)


def _checked(hlo: Hlo, bodies: Sequence[Region]) -> list[Block]:
    around = hlo.settings.around
    need(bool(bodies), _UNSEEN)
    need(all(len(body.blocks) == 1 for body in bodies), "what it runs has several blocks")
    need(not any(op.info is GRAPH for body in bodies for op in body.blocks[0]), V1_CONTROL_FLOW)
    need(not any(body in around for body in bodies), "it is recursive")
    need(len(around) < MAX_REGION_DEPTH // 4, "it is nested too deep")
    return [body.blocks[0] for body in bodies]


def within(hlo: Hlo, source: Block) -> Settings:
    assert source.region is not None
    return hlo.settings._replace(around=(*hlo.settings.around, source.region))


def copied(source: Block, arguments: Sequence[Value], block: Block, anchor: Operation | None) -> list[Value]:
    """All but the terminator. Gives what that takes."""
    copies: dict[Value, Value] = dict(zip(source.arguments, arguments, strict=False))
    for op in source.ops()[:-1]:
        block.insert(clone_op(op, copies), anchor)
    return [copies.get(value, value) for value in source.terminator.operands]


def needing(leftovers: Sequence[Leftover], otherwise: str) -> CannotError:
    """What could not be converted inside is the likelier cause."""
    for op, reason in leftovers:
        if op.name not in LIST_MAKERS:
            return CannotError(f"it needs {op.name}, and {reason}")
    return CannotError(otherwise)


class Body:
    """A new region, filled with a converted copy of `source`. `arguments` stand for those of that."""

    def __init__(
        self, inner: Hlo, source: Block, arguments: Sequence[Value], *, is_test: bool = False
    ) -> None:
        block = need(inner.build.block, "")
        given = copied(source, arguments, block, None)
        inner.give(*([inner.tf.ToBool(given[0], types=[_TRUTH])] if is_test else given))
        self.region = inner
        self.leftovers = inner.settings.convert_block(block, within(inner, source))
        self.end = block.terminator
        # For ops just before the end.
        self.last = inner.using(Hlo, Builder.before(self.end))

    @property
    def given(self) -> list[Value]:
        return self.end.operands

    def isolate(self) -> None:
        """Copy in the constants that it uses. XLA lets only a branch or loop use outer values."""
        block = need(self.end.block, "")
        region, copies = need(block.region, ""), dict[Value, Value]()
        for value in region.captured_values():
            need(value.constant() is not None, "what it runs uses an open size")
            block.insert(clone_op(need(value.op, ""), copies), block.first)
        replace_in(region, copies)

    def tensor(self, at: int, item: Item | None = None) -> Value:
        """A result, or its buffer."""
        value = self.given[at]
        try:
            value = buffer_of(self.last, value, item) if is_list(value) else value
            self.last.shape(value)
        except CannotError as error:
            raise needing(self.leftovers, str(error)) from None
        return value


def item_of(hlo: Hlo, buffer: Value) -> Item:
    dims, element = hlo.form(buffer)
    return dims[1:], element
