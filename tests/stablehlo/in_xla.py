"""Converting a module, and holding XLA's answers to the interpreter's."""

import re

import numpy
from jax.interpreters import mlir
from jaxlib.mlir import ir

import tfcall_opt
from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.running.xla import XlaModel


def floats(*shape, seed=0):
    return numpy.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def traced(function, arrays, *, is_open, fixed=()):
    """The text of what `function` makes with tf ops. If `is_open`, only the axes in `fixed` have sizes."""
    module = tfcall_opt.parse("func.func @main() { return }")
    [main] = module.op.find("func.func")
    build = tfcall_opt.Builder.inside(main)
    shapes = [
        [None if is_open and at - x.ndim not in fixed else n for at, n in enumerate(x.shape)] for x in arrays
    ]
    values = [
        build.add_argument(build.tensor_type(shape, x.dtype)) for shape, x in zip(shapes, arrays, strict=True)
    ]
    build.returns(*function(Tf(build, main), *values))
    return str(module)


def converted(text, options=""):
    """Its text must be what StableHLO's own printer makes of it, and ours."""
    module = tfcall_opt.parse(text)
    module.run(f"convert-tf-to-stablehlo{{{options}}}")
    assert {op.info.dialect for op in module.op.walk()} <= {"builtin", "func", "stablehlo", "chlo"}
    if "!quant" not in (printed := str(module)):
        with mlir.make_ir_context():
            assert str(ir.Module.parse(printed)).strip() == printed.strip()
    assert str(tfcall_opt.parse(printed)) == printed
    if "?" not in text and "*" not in text:
        assert not re.search(r"\?|get_dimension_size|dynamic_(?!slice |update_slice )", printed)
    return module


def answers(module, *arrays):
    model = XlaModel(module.op, module._program.context)
    [(key, interface)] = model.interfaces.items()
    return [*model.call(key, dict(zip(interface.inputs, map(numpy.asarray, arrays), strict=True))).values()]


def assert_close(got, wanted):
    assert [(x.dtype, x.shape) for x in got] == [(x.dtype, x.shape) for x in wanted]
    for index, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
        tolerance = {"f": 2e-3 if ours.itemsize == 2 else 1e-4, "c": 1e-4}.get(ours.dtype.kind, 0)
        numpy.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=f"result {index}")


def assert_runs_alike(text, *requests):
    """Each request is a list of arrays. Gives the converted text."""
    original, module = tfcall_opt.parse(text), converted(text)
    for arrays in requests:
        wanted = original.call({f"input_{at}": array for at, array in enumerate(arrays)})
        assert_close(answers(module, *arrays), [*wanted.values()])
    return str(module)
