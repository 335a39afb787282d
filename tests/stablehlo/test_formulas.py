"""A formula, however it is simplified, has the value that the same arithmetic on numbers has."""

import operator
import random

import pytest

from tfcall_opt.lowering.stablehlo import formulas
from tfcall_opt.lowering.stablehlo.formulas import Axis, bounds, of_atom, substituted

# Each with its meaning on numbers.
FUNCTIONS = [
    *[(each, each) for each in (operator.add, operator.sub, operator.mul, operator.floordiv, operator.mod)],
    (formulas.towards_zero, lambda x, y: abs(x) // abs(y) * (1 if x * y > 0 else -1)),
    (formulas.maximum, max),
    (formulas.minimum, min),
    (formulas.is_less, operator.lt),
    (formulas.is_equal, operator.eq),
]


@pytest.mark.parametrize("seed", range(4))
def test_random_arithmetic(seed):
    dice = random.Random(seed)
    for _ in range(150):
        sizes = {Axis(None, axis): dice.choice([0, 1, 2, 7, 12, 45]) for axis in range(2)}
        pairs = [(of_atom(axis), size) for axis, size in sizes.items()]
        pairs += [(number, number) for number in dice.sample(range(-4, 7), 3)]
        for _ in range(8):
            (symbolic, plain), (a, x), (b, y) = dice.choice(FUNCTIONS), dice.choice(pairs), dice.choice(pairs)
            if y or symbolic not in (operator.floordiv, operator.mod, formulas.towards_zero):
                formula, number = symbolic(a, b), int(plain(x, y))
                assert substituted(formula, sizes.get) == number
                assert bounds(formula)[0] <= number <= bounds(formula)[1]
                pairs.append((formula, number))


def test_equal_sizes_are_seen_to_be_equal():
    batch, steps = (of_atom(Axis(None, axis)) for axis in range(2))
    assert batch * steps * 6 // (batch * 3) == steps * 2
    assert formulas.ceiling(formulas.ceiling(steps, 2), 3) == formulas.ceiling(steps, 6)
    assert formulas.minimum(steps, formulas.maximum(steps, 1)) == steps
    both = formulas.broadcast(batch, steps)
    assert formulas.broadcast(steps, both) == formulas.broadcast(both, batch) == both
