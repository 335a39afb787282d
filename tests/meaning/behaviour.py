"""What a random program does, in each order that its graphs allow."""

import numpy

from tfcall_opt.interpreter.machine import Machine
from tfcall_opt.interpreter.state.base import Draws, State
from tfcall_opt.interpreter.tasks import Order
from tfcall_opt.interpreter.values import FailedAssertionError
from tfcall_opt.ir.symbols import symbol_name

_MATRIX = numpy.array([[0.5, -1], [0.25, 2]], numpy.float32)
REQUESTS = [
    (numpy.array(x, numpy.int32), numpy.array(y, numpy.int32), _MATRIX * (y - x - 0.5))
    for x, y in [(0, 0), (1, 3), (2, -1), (9, 9)]
]


def behaviour(module, order=Order.FORWARD):
    """For each request, the results of @main and then the state, or None if an assertion fails."""
    functions = {symbol_name(op): op for op in module.op.body}
    main, peek, restore = entries = [functions[name] for name in ("main", "peek", "restore")]
    context = module._program.context
    context.forget_analyses()
    machine, seen = Machine(entries, (), context, State(None, Draws(0)), order), []
    for request in REQUESTS:
        if not seen or seen[-1] is None:
            machine.call(restore, ())
        try:
            seen.append([*machine.call(main, request), *machine.call(peek, ())])
        except FailedAssertionError:
            seen.append(None)
    return seen


def assert_same(seen, expected):
    assert [each is None for each in seen] == [each is None for each in expected]
    for values, wanted in zip(filter(None, seen), filter(None, expected), strict=True):
        for value, twin in zip(values, wanted, strict=True):
            assert (value.dtype, value.shape) == (twin.dtype, twin.shape)
            allowed = 1e-4 * max(1, abs(twin).max()) if twin.dtype.kind == "f" else 0
            assert abs(value - twin).max() <= allowed
