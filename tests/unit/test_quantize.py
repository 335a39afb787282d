"""--quantize on weights whose channels differ in size, as trained ones do. Each result is run."""

import json

import numpy
import pytest

import tfcall_opt
from oracle import command
from tfcall_opt import Builder

CONVOLUTION = {"strides": [1, 1, 1, 1], "padding": "SAME"}


def normal(*shape):
    return numpy.random.default_rng(shape).normal(size=shape).astype("float32")


def uneven(shape, *axes):
    """Its channels are spread over six orders of magnitude."""
    sizes = [size if axis in axes else 1 for axis, size in enumerate(shape)]
    return normal(*shape) * numpy.logspace(-3, 3, numpy.prod(sizes), dtype="float32").reshape(sizes)


def model(x, body):
    """A module of one input like `x`. `body` gets a maker of ops, whose operands may be arrays, and the input."""
    module = tfcall_opt.parse("func.func @main() { return }")
    build = Builder.inside(module.op.find("func.func")[0])

    def op(name, *operands, **attributes):
        values = [build.constant(each) if hasattr(each, "dtype") else each for each in operands]
        return build.op(f"tf.{name}", *values, **attributes)[0]

    build.returns(body(op, build.add_argument(build.tensor_type(x.shape, x.dtype))))
    return module


def quantized(x, body, options=""):
    """The module, and the largest error of an output channel as a share of its norm."""
    module = model(x, body)
    [wanted] = module.call({"input_0": x}).values()
    module.run(f"quantize{{{options}}}")
    [got] = module.call({"input_0": x}).values()
    assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
    wrong, whole = (
        numpy.linalg.norm(each.reshape(-1, got.shape[-1]), axis=0) for each in (got - wanted, wanted)
    )
    return module, (wrong / whole).max()


def stored(module):
    """The dtype and size of each constant but scalars and indices."""
    arrays = [op.results[0].constant() for op in module.op.find("tf.Const")]
    return sorted(
        (array.dtype.name, array.size) for array in arrays if array.size > 4 and array.dtype != "int32"
    )


def ints(*numbers):
    return numpy.array(numbers, "int32")


@pytest.mark.parametrize(
    ("x", "channels", "body"),
    [
        (normal(50, 64), 48, lambda op, x: op("MatMul", x, uneven((64, 48), 1))),
        (normal(50, 64), 48, lambda op, x: op("MatMul", x, uneven((48, 64), 0), transpose_b=True)),
        (normal(64, 50), 48, lambda op, x: op("Transpose", op("MatMul", uneven((48, 64), 0), x), ints(1, 0))),
        (normal(2, 50, 64), 48, lambda op, x: op("BatchMatMulV2", x, uneven((48, 64), 0), adj_y=True)),
        (normal(50, 64), 48, lambda op, x: op("Reshape", op("Einsum", x, uneven((64, 6, 8), 1, 2), equation="...c,chd->...hd"), ints(50, 48))),
        (normal(1, 8, 8, 8), 48, lambda op, x: op("Conv2D", x, uneven((3, 3, 8, 48), 3), **CONVOLUTION)),
        (normal(1, 8, 8, 24), 48, lambda op, x: op("DepthwiseConv2dNative", x, uneven((7, 7, 24, 2), 2, 3), **CONVOLUTION)),
        (normal(1, 8, 8, 8), 48, lambda op, x: op("Conv2DBackpropInput", ints(1, 8, 8, 48), uneven((3, 3, 48, 8), 2), x, **CONVOLUTION)),
    ],
)  # fmt: skip
def test_each_output_channel_has_its_scale(x, channels, body):
    module, error = quantized(x, body)
    assert [name for name, _ in stored(module)] == ["float32", "int8"]
    assert stored(module)[0] == ("float32", channels)
    assert 0 < error < 0.02


def test_a_tied_table_is_stored_once_and_a_gather_widens_only_its_rows():
    def body(op, ids):
        table = op("Identity", uneven((100, 64), 0))
        return op("MatMul", op("GatherV2", table, ids, numpy.int32(0)), table, transpose_b=True)

    module, error = quantized(numpy.arange(60, 100, dtype="int32"), body)
    assert stored(module) == [("float32", 100), ("int8", 6400)]
    assert {str(op.operands[0].type) for op in module.op.find("tf.GatherV2")} == {
        "tensor<100x64xi8>",
        "tensor<100x1xf32>",
    }
    assert error < 0.03


def test_a_weight_is_followed_into_a_loop():
    module = tfcall_opt.parse("""
    func.func @main(%n: tensor<i32>, %x: tensor<9x48xf32>) -> tensor<9x48xf32> {
      %0:3 = "tf.While"(%n, %x, %x) {cond = @goes_on, body = @step, is_stateless = true} : (tensor<i32>, tensor<9x48xf32>, tensor<9x48xf32>) -> (tensor<i32>, tensor<9x48xf32>, tensor<?x48xf32>)
      return %0#1 : tensor<9x48xf32>
    }
    func.func private @goes_on(%n: tensor<i32>, %x: tensor<9x48xf32>, %w: tensor<?x48xf32>) -> tensor<i32> {
      return %n : tensor<i32>
    }
    func.func private @step(%n: tensor<i32>, %x: tensor<9x48xf32>, %w: tensor<?x48xf32>) -> (tensor<i32>, tensor<9x48xf32>, tensor<?x48xf32>) {
      %one = "tf.Const"() {value = dense<1> : tensor<i32>} : () -> tensor<i32>
      %m = "tf.Sub"(%n, %one) : (tensor<i32>, tensor<i32>) -> tensor<i32>
      %y = "tf.MatMul"(%x, %w) {transpose_b = true} : (tensor<9x48xf32>, tensor<?x48xf32>) -> tensor<9x48xf32>
      return %m, %y, %w : tensor<i32>, tensor<9x48xf32>, tensor<?x48xf32>
    }""")
    [loop], weight = module.op.find("tf.While"), uneven((48, 48), 0)
    loop.set_operand(2, Builder.before(loop).constant(weight))
    module.run("quantize")
    assert stored(module) == [("float32", 48), ("int8", 48 * 48)]
    [got] = module.call({"input_0": numpy.int32(1), "input_1": normal(9, 48)}).values()
    wanted = normal(9, 48) @ weight.T
    assert (numpy.linalg.norm(got - wanted, axis=0) < 0.03 * numpy.linalg.norm(wanted, axis=0)).all()


@pytest.mark.parametrize(("inputs", "kinds"), [(1000, ["float32", "int8", "uint8"]), (100, ["float16"])])
def test_a_spike_gets_finer_scales_or_float16(inputs, kinds):
    weight, x = normal(inputs, 32), normal(50, inputs)
    weight[3], x[:, 3] = 60, 0
    module, error = quantized(x, lambda op, x: op("MatMul", op("Tanh", x), weight))
    assert [name for name, _ in stored(module)] == kinds
    assert error < 0.03
    module.run("simplify")
    assert [name for name, _ in stored(module)] == kinds


def test_raw_features_in_large_units_keep_their_weights():
    weight, x = normal(64, 48), normal(50, 64)
    weight[7] /= 1e4
    x[:, 7] *= 1e4
    assert quantized(x, lambda op, x: op("MatMul", x, weight))[1] < 0.02


@pytest.mark.parametrize("magnitude", [1e-12, 1, 1e5])
def test_float16_holds_any_magnitude(magnitude):
    module, error = quantized(
        normal(9, 64), lambda op, x: op("MatMul", x, normal(64, 48) * magnitude), "type=float16"
    )
    assert ("float16", 64 * 48) in stored(module)
    assert 0 < error < 0.002


@pytest.mark.parametrize(
    "table", [numpy.arange(6400, dtype="float32").reshape(100, 64), normal(100, 64) + numpy.float32([numpy.inf] + [0] * 63), normal(6400), normal(100, 4)],
    ids=["whole", "infinite", "vector", "small"],
)  # fmt: skip
def test_some_tables_stay_exact(table):
    module = model(ints(1, 99), lambda op, ids: op("GatherV2", table, ids, numpy.int32(0)))
    module.run("quantize")
    assert stored(module) == [("float32", table.size)]


def test_the_report_has_each_weight_and_the_check_its_error(tmp_path):
    model(normal(9, 64), lambda op, x: op("MatMul", x, normal(64, 48))).save(tmp_path / "m.mlir")
    status, said = command(
        tmp_path / "m.mlir", "--quantize", "--check", "--report", tmp_path / "r.json", "-o", tmp_path / "q.pb"
    )
    assert status == 0, said
    [weight] = json.loads((tmp_path / "r.json").read_text())["weights"]
    assert [weight[key] for key in ("status", "type", "bytes_before", "bytes", "scales")] == [
        "quantized",
        "int8",
        12288,
        3072 + 192,
        48,
    ]
    assert 0.004 < weight["error"] < 0.008
    assert "%" in said


@pytest.mark.parametrize(("weight", "warns"), [(normal(64, 48), False), (uneven((64, 48), 1), True)])
def test_the_pass_of_tf_opt_warns_where_it_does_damage(weight, warns):
    module = model(normal(9, 64), lambda op, x: op("MatMul", x, weight))
    module.run("quant-quantize-weights")
    assert ["--quantize has a scale for each channel" in warning for warning in module.warnings] == [
        True
    ] * warns
