"""A graph that is about to be lifted may be read as one island. Nothing else may tell."""

import random

import pytest

from support import lit_cases
from tfcall_opt import OptError
from tfcall_opt.analysis.verify import verify
from tfcall_opt.dialects import new_context
from tfcall_opt.formats.text.file_parser import parse_file
from tfcall_opt.ir.source import Source
from tfcall_opt.syntax.printer import PrintOptions, print_file
from tfcall_opt.transforms.lifting import lift_graphs

T, CONTROL = "tensor<f32>", "!tf_executor.control"


def read(text, may_lift):
    context = new_context()
    module = parse_file(Source(text), context, may_lift=may_lift)
    verify(module, context)
    return module, context


def lifted(text, may_lift):
    """The text after lifting and the order of each value's uses, or the error."""
    try:
        module, context = read(text, may_lift)
        lift_graphs(module, context)
        verify(module, context)
    except OptError as error:
        return error.diagnostic.location.position.offset
    ops = module.walk()
    users = [[ops.index(user) for user in result.users()] for op in ops for result in op.results]
    return "".join(print_file(module, context, PrintOptions(debuginfo=True))), users


def add(n, left, right, controls=""):
    return f'%v{n}, %c{n} = tf_executor.island{controls} wraps "tf.AddV2"(%v{left}, %v{right}) : ({T}, {T}) -> {T}'


def graph(lines, controls=()):
    fetched = ", ".join([f"%v{len(lines)}", *controls]) + " : " + ", ".join([T, *[CONTROL] * len(controls)])
    body = "\n".join(lines)
    return f"""func.func @main(%v0: {T}) -> {T} attributes {{tf.entry_function = {{}}}} {{
      %r = tf_executor.graph {{\n{body}\ntf_executor.fetch {fetched}\n}}
      return %r : {T}\n}}"""


def random_graph(dice):
    lines, count = [], dice.randrange(3, 9)
    for n in range(1, count + 1):
        earlier, any_node = dice.randrange(n), dice.randrange(1, count + 1)
        odd = [
            add(n, earlier, earlier),
            add(n, n - 1, any_node),
            add(n, n - 1, earlier, f"(%c{any_node})"),
            add(n, n - 1, earlier) + " {marked}",
            f"%v{n}, %c{n} = tf_executor.Exit %v{n - 1} : {T}",
            f"%v{n}, %c{n} = tf_executor.island {{ tf_executor.yield %v{n - 1} : {T} }}",
            f'%v{n}, %c{n} = tf_executor.island wraps "tf.Odd"(%v{n - 1}, %c{any_node}) : ({T}, {CONTROL}) -> {T}',
        ]
        lines.append(dice.choice(odd) if dice.random() < 0.2 else add(n, n - 1, earlier))
    return graph(lines, [f"%c{n}" for n in range(1, count + 1) if dice.random() < 0.2])


@pytest.mark.parametrize(
    ("lines", "controls", "islands"),
    [
        ([add(1, 0, 0), add(2, 1, 1), add(3, 2, 1)], [], 1),
        ([add(1, 0, 0), add(2, 1, 1), add(3, 1, 1)], ["%c2"], 1),
        ([add(1, 0, 0), add(2, 1, 1), add(3, 1, 1, "(%c2)")], [], 1),
        ([add(1, 0, 0), add(2, 1, 1), add(3, 1, 1)], [], 3),
    ],
)
def test_only_a_graph_that_needs_every_node_is_joined(lines, controls, islands):
    module, _ = read(graph(lines, controls), may_lift=True)
    assert len(module.find("tf_executor.island")) == islands


def test_lifting_gives_the_same_module_or_error():
    dice = random.Random(0)
    texts = [random_graph(dice) for _ in range(400)] + [text for text in lit_cases() if "wraps" in text]
    outcomes = [lifted(text, may_lift=False) for text in texts]
    assert {type(outcome) for outcome in outcomes} == {int, tuple}
    for text, outcome in zip(texts, outcomes, strict=True):
        assert lifted(text, may_lift=True) == outcome, text
