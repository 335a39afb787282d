import numpy
import pytest

import tfcall_opt


def quantized(weight):
    """The int8 values and the scale that stand for the weight of a product."""
    type = f"tensor<{'x'.join(map(str, weight.shape))}xf32>"
    module = tfcall_opt.parse(f"""
        func.func @main(%x: tensor<*xf32>) -> tensor<*xf32> {{
          %w = "tf.Const"() <{{value = dense<"0x{weight.tobytes().hex()}"> : {type}}}> : () -> {type}
          %y = "tf.MatMul"(%x, %w) : (tensor<*xf32>, {type}) -> tensor<*xf32>
          return %y : tensor<*xf32>
        }}""")
    module.run("quant-quantize-weights")
    return [op.result.constant() for op in module.op.find("tf.Const")]


@pytest.mark.parametrize("magnitude", [1e-4, 1.0, 1e30])
def test_no_weight_moves_by_more_than_half_a_step(magnitude):
    weight = (numpy.random.default_rng(0).normal(size=(300, 250)) * magnitude).astype(numpy.float32)
    steps, scale = quantized(weight)
    assert (steps.dtype, steps.shape) == (numpy.int8, weight.shape)
    assert numpy.abs(steps.astype(int)).max() == 127
    assert numpy.abs(steps * float(scale) - weight).max() <= 0.5001 * scale


def test_halves_round_away_from_zero():
    steps, scale = quantized(numpy.array([[1, 3, 5], [-1, -5, -254]], numpy.float32))
    assert (steps.tolist(), scale) == ([[1, 2, 3], [-1, -3, -127]], 2)


def test_zeros_stay_zeros():
    steps, scale = quantized(numpy.zeros((2, 2), numpy.float32))
    assert not (steps * scale).any()


def test_the_names_of_many_dequantizers_stay_short():
    type = "tensor<1x1xf32>"
    products = "".join(
        f"""%w{n} = "tf.Const"() <{{value = dense<{n + 1}.5> : {type}}}> : () -> {type}
        %x{n + 1} = "tf.MatMul"(%x{n}, %w{n}) : ({type}, {type}) -> {type}\n"""
        for n in range(100)
    )
    module = tfcall_opt.parse(f"func.func @main(%x0: {type}) -> {type} {{{products} return %x100 : {type} }}")
    module.run("quant-quantize-weights")
    names = {function.attribute("sym_name") for function in module.op.find("func.func")}
    assert len(names) == 101
    assert max(map(len, names)) <= 60
