"""v1 control flow gives the same answers as branches and loops."""

import pytest
from spelling import answers, constant, parse, served

ONE, TWO = f"%one = {constant(1.0)}", f"%two = {constant(2.0)}"
COLLATZ = """
  %start, %c0 = Enter %x frame "loop" : $F
  %limit, %c1 = Enter %one frame "loop" constant : $F
  %base, %c2 = Enter %two frame "loop" constant : $F
  %cell, %c3 = Enter %v frame "loop" constant : $H
  %next, %token, %c4 = NextIteration.Source : $F
  %now, %i0, %c5 = Merge %start, %next : $F
  %more, %c6 = node @Greater(%now, %limit) : ($F, $F) -> $B
  %go, %c7 = LoopCond %more : $B
  %last, %on, %c8 = Switch %now, %go : $F
  %rest, %c9 = node @FloorMod(%on, %base) : ($F, $F) -> $F
  %is_odd, %c10 = node @Equal(%rest, %limit) : ($F, $F) -> $B
  %even, %odd, %c11 = Switch %on, %is_odd : $F
  %half, %c12 = node @RealDiv(%even, %base) : ($F, $F) -> $F
  %counted = node @AssignAddVariableOp(%cell, %odd) : ($H, $F) -> ()
  %less, %c13 = node(%counted) @Sub(%odd, %limit) : ($F, $F) -> $F
  %either, %i1, %c14 = Merge %half, %less : $F
  NextIteration.Sink[%token] %either : $F
  %result, %ended = Exit %last : $F
  %out, %c15 = node(%ended) @ReadVariableOp(%v) : ($H) -> $F"""
# The answers for 1, 2 and 7.
GRAPHS = {
    "a write in a branch in a loop": (COLLATZ, [0, 0, 10]),
    "which side a Merge took": (
        """%p, %c0 = node @Greater(%x, %one) : ($F, $F) -> $B
        %no, %yes, %c1 = Switch %x, %p : $F
        %either, %index, %c2 = Merge %yes, %no : $F
        %out, %c3 = node @Cast(%index) : ($I) -> $F""",
        [1, 0, 0],
    ),
    "three sides": (
        """%n, %c0 = node @Cast(%x) : ($F) -> $I
        %side:3, %c1 = _SwitchN %x, %n of 3 : $F
        %first, %c2 = node @Neg(%side#1) : ($F) -> $F
        %other, %c3 = node @Square(%side#2) : ($F) -> $F
        %out, %index, %c4 = Merge %side#0, %first, %other : ($F, $F, $F) -> ($F, $I, $C)""",
        [-1, 4, 49],
    ),
    "one selector twice, with a step between": (
        f"""%p, %c0 = node @Greater(%x, %one) : ($F, $F) -> $B
        %no, %yes, %c1 = Switch %x, %p : $F
        %pivot, %is_true = node @Identity(%yes) : ($F) -> $F
        %five, %c2 = node(%is_true) {constant(5.0)}
        %first, %i0, %c3 = Merge %no, %five : $F
        %sum, %c4 = node @AddV2(%first, %x) : ($F, $F) -> $F
        %low, %high, %c5 = Switch %sum, %p : $F
        %scaled, %c6 = node @Mul(%high, %five) : ($F, $F) -> $F
        %out, %i1, %c7 = Merge %low, %scaled : $F""",
        [2, 35, 60],
    ),
}


def model(nodes):
    return parse(served(f"{ONE}\n{TWO}\n%y = graph {{ {nodes}\n fetch %out : $F }}"))


@pytest.mark.parametrize("name", GRAPHS)
def test_no_graph_is_left_and_the_answers_stay(name):
    nodes, expected = GRAPHS[name]
    module = model(nodes)
    assert answers(model(nodes), 1, 2, 7) == expected
    module.run("tf-functionalize-control-flow")
    assert not module.op.find("tf_executor.graph")
    assert answers(module, 1, 2, 7) == expected
