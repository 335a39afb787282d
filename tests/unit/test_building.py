"""Building ops as the author of a plugin does: through the public names alone."""

import re
from types import SimpleNamespace

import ml_dtypes
import numpy
import pytest

import tfcall_opt
from support import ROOT
from tfcall_opt import Builder, OptError, Pass, StringAttr

TEXT = """
func.func @f(%x: tensor<2x3xf32>, %i: tensor<?xi32>, %u: tensor<*xf32>, %image: tensor<1x8x8x3xf32>,
             %handle: tensor<!tf_type.resource>, %scalar: f32) -> tensor<2x3xf32> {
  %0 = "tf.Relu6"(%x) {device = "/device:GPU:0", small = 1 : i32} : (tensor<2x3xf32>) -> tensor<2x3xf32> loc("here")
  %1 = "tf.Sin"(%0) {device = "/device:GPU:0"} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %2 = "tf.Conv2D"(%image, %u) {strides = [1, 1, 1, 1], padding = "SAME"} : (tensor<1x8x8x3xf32>, tensor<*xf32>) -> tensor<*xf32>
  %3 = "tf.Const"() {value = dense_resource<__elided__> : tensor<9xf32>} : () -> tensor<9xf32>
  return %1 : tensor<2x3xf32>
}
func.func @g(%y: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = "tf.Cos"(%y) : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
"""


def sample():
    module = tfcall_opt.parse(TEXT)
    relu, sine, convolution, elided, cosine = module.op.find(
        "tf.Relu6", "tf.Sin", "tf.Conv2D", "tf.Const", "tf.Cos"
    )
    names = "x", "i", "u", "image", "handle", "scalar"
    values = dict(zip(names, relu.parent.body.arguments, strict=True))
    build = Builder.before(relu)
    ops = {"relu": relu, "sine": sine, "convolution": convolution, "elided": elided, "cosine": cosine}
    return SimpleNamespace(module=module, build=build, op=build.op, constant=build.constant, **ops, **values)


@pytest.fixture
def ir():
    return sample()


def reread(module):
    return tfcall_opt.parse(module.print(debuginfo=True))


def erased(ir):
    [value] = ir.op("tf.Cos", ir.x)
    value.op.erase()
    return value


def cases(*rows):
    return [pytest.param(*row, id=str(row[-1])) for row in rows]


def test_new_ops_keep_their_order_and_take_the_location(ir):
    [first] = ir.op("tf.Neg", ir.x)
    ir.op("tf.Abs", first)
    after = Builder.after(ir.relu)
    after.op("tf.Exp", after.op("tf.Log", ir.relu.results[0])[0])
    lines = ir.module.print(debuginfo=True, local_scope=True).splitlines()
    here = [re.search(r'"tf\.(\w+)"', line)[1] for line in lines if 'loc("here")' in line]
    assert here == ["Neg", "Abs", "Relu6", "Log", "Exp"]


@pytest.mark.parametrize(
    ("make", "types"),
    cases(
        (lambda ir: ir.op("tf.AddV2", ir.x, ir.constant(numpy.ones((5, 1, 3), "f"))), ["5x2x3xf32"]),
        (lambda ir: ir.op("tf.Less", ir.x, ir.x), ["2x3xi1"]),
        (lambda ir: ir.op("tf.Neg", ir.u), ["*xf32"]),
        (lambda ir: ir.op("tf.MatMul", ir.x, ir.x, transpose_b=True), ["2x2xf32"]),
        (lambda ir: ir.op("tf.Cast", ir.x, DstT=numpy.int8), ["2x3xi8"]),
        (lambda ir: ir.op("tf.Cast", ir.x, DstT=ir.i.type.dtype), ["2x3xi32"]),
        (lambda ir: ir.op("tf.Cast", ir.x, DstT=ml_dtypes.bfloat16), ["2x3xbf16"]),
        (lambda ir: ir.op("tf.Cast", ir.i, DstT="float64"), ["?xf64"]),
        (lambda ir: ir.op("tf.Shape", ir.x), ["2xi32"]),
        (lambda ir: ir.op("tf.Shape", ir.x, out_type=numpy.int64), ["2xi64"]),
        (lambda ir: ir.op("tf.Reshape", ir.x, ir.constant(numpy.array([3, -1]))), ["3x2xf32"]),
        (lambda ir: ir.op("tf.ConcatV2", ir.x, ir.x, ir.constant(numpy.int32(0))), ["4x3xf32"]),
        (lambda ir: ir.op("tf.Split", ir.constant(numpy.int32(1)), ir.x, num_split=3), ["2x1xf32"] * 3),
        (lambda ir: ir.op("tf.EnsureShape", ir.u, shape=(2, None)), ["2x?xf32"]),
        (lambda ir: ir.op("tf.ReadVariableOp", ir.handle, dtype=numpy.float16), ["*xf16"]),
        (lambda ir: ir.op("tf.NoOp"), []),
        (lambda ir: ir.op("tf.MyCustomOp", ir.x, types=[ir.i.type, ir.u.type], size=2), ["?xi32", "*xf32"]),
        (lambda ir: ir.op("tf.PartitionedCall", ir.x, f="g", types=[ir.x.type]), ["2x3xf32"]),
        (
            lambda ir: ir.op(
                "tf.Conv2D",
                ir.image,
                ir.constant(numpy.ones((3, 3, 3, 4), "f")),
                strides=numpy.array([1, 2, 2, 1]),
                padding=b"SAME",
            ),
            ["1x4x4x4xf32"],
        ),
    ),
)
def test_result_types(ir, make, types):
    assert [str(value.type) for value in make(ir)] == [f"tensor<{type}>" for type in types]
    assert str(reread(ir.module)) == str(ir.module)


def test_shapes_and_dtypes(ir):
    assert [value.type.shape for value in (ir.x, ir.i, ir.u)] == [(2, 3), (None,), None]
    assert [value.type.dtype for value in (ir.x, ir.i)] == [numpy.float32, numpy.int32]


NUMPY = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"
NARROW = "bfloat16 float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz float4_e2m1fn int4 uint4 int2 uint2"
DTYPES = [
    *map(numpy.dtype, NUMPY.split()),
    *[numpy.dtype(getattr(ml_dtypes, name)) for name in NARROW.split()],
]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_constants_of_every_dtype_survive_printing(ir, dtype):
    random = numpy.random.default_rng(1)
    arrays = [random.integers(-20, 20, shape).astype(dtype) for shape in [(), (0, 2), (3,), (2, 3), (40, 50)]]
    arrays += [numpy.ones((30, 30), dtype), arrays[3].T]
    for array in arrays:
        value = ir.constant(array)
        assert (value.type.shape, value.type.dtype) == (array.shape, dtype)
    for module in (ir.module, reread(ir.module)):
        found = [op.results[0].constant() for op in module.op.find("tf.Const")[: len(arrays)]]
        assert [(a.dtype, a.shape, a.tolist()) for a in found] == [
            (a.dtype, a.shape, a.tolist()) for a in arrays
        ]


@pytest.mark.parametrize(
    "array",
    [
        numpy.array([numpy.nan, -numpy.inf, -0.0, 1e-45], "f"),
        numpy.array([2**64 - 1], numpy.uint64),
        numpy.array([1 - 2j], numpy.complex64),
        numpy.arange(3, dtype=">i4"),
    ],
    ids=lambda array: str(array.dtype),
)
def test_extreme_constants_keep_their_bits(ir, array):
    ir.constant(array)
    found = reread(ir.module).op.find("tf.Const")[0].results[0].constant()
    assert found.tobytes() == array.astype(found.dtype).tobytes()


@pytest.mark.parametrize(
    "array", [numpy.array(["é", ""]), numpy.array(["é".encode(), b""], object)], ids=repr
)
def test_strings_come_back_as_bytes(ir, array):
    assert ir.constant(array).constant().tolist() == ["é".encode(), b""]


@pytest.mark.parametrize("size", [2, 5000])
def test_a_constant_is_a_copy_that_cannot_be_changed(ir, size):
    array = numpy.arange(size)
    value = ir.constant(array)
    array[1] = 9
    assert value.constant()[1] == 1
    with pytest.raises(ValueError, match="read-only"):
        value.constant()[1] = 9


def test_other_values_are_no_constants(ir):
    assert [value.constant() for value in (ir.x, ir.relu.results[0], ir.elided.results[0])] == [None] * 3


def test_defaults_are_applied(ir):
    names = "padding", "data_format", "dilations", "use_cudnn_on_gpu", "absent"
    assert [*map(ir.convolution.attribute, names)] == ["SAME", "NHWC", [1, 1, 1, 1], True, None]
    assert ir.convolution.attribute("data_format", "mine") == "NHWC"
    assert ir.convolution.attribute("device", "mine") == "mine"
    assert ir.op("tf.LeakyRelu", ir.x)[0].op.attribute("alpha") == numpy.float32(0.2)
    assert ir.op("tf.MatMul", ir.u, ir.u)[0].op.attribute("transpose_a") is False


@pytest.mark.parametrize(
    "value", [True, False, 0, -(2**63), 0.5, "", 'é"\n', [], [1, 2], [[0.25], "a"], {"k": [True]}], ids=repr
)
def test_attributes_come_back_as_they_were_set(ir, value):
    ir.relu.set("note", value)
    [op] = reread(ir.module).op.find("tf.Relu6")
    assert repr(op.attribute("note")) == repr(value)


def test_a_number_keeps_the_type_of_the_one_that_it_replaces(ir):
    ir.relu.set("small", 7)
    assert "small = 7 : i32" in str(ir.module)


def test_string_attributes_still_work_and_are_not_shared(ir):
    ir.relu.set("device", StringAttr("/device:CPU:0"))
    assert [op.get("device", StringAttr).value for op in (ir.relu, ir.sine)] == [
        "/device:CPU:0",
        "/device:GPU:0",
    ]


def endless():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    cases(
        (lambda ir: ir.relu.erase(), ValueError, "cannot erase tf.Relu6: tf.Sin still uses"),
        (lambda ir: setattr(ir.relu.get("device", StringAttr), "value", ""), AttributeError, "is immutable"),
        (lambda ir: setattr(ir.x.type, "shape", ()), AttributeError, "TensorType is immutable"),
        (
            lambda ir: ir.relu.set("a", None),
            TypeError,
            "'a' of tf.Relu6 cannot hold a value of type NoneType",
        ),
        (lambda ir: ir.relu.set("a", [{1}]), TypeError, "of type set"),
        (
            lambda ir: ir.relu.set("a", numpy.longdouble(1)),
            TypeError,
            "attribute 'a' of tf.Relu6 cannot hold",
        ),
        (lambda ir: ir.relu.set("a", 2**70), ValueError, "not an integer of type i64"),
        (lambda ir: ir.relu.set("a", endless()), ValueError, "may nest at most"),
        (lambda ir: ir.relu.set("a", "\ud800"), ValueError, "holds a lone surrogate"),
        (lambda ir: ir.relu.set("\ud800", 1), ValueError, "lone surrogate"),
        (lambda ir: ir.relu.set("a", {"\ud800": 1}), ValueError, "surrogate"),
        (lambda ir: ir.relu.set("a", StringAttr(3)), TypeError, "a StringAttr holds a str"),
        (lambda ir: ir.relu.set("", 1), TypeError, "needs a name"),
        (lambda ir: ir.relu.set("device", 3), TypeError, "'device' of tf.Relu6 must be a string"),
        (lambda ir: ir.convolution.set("padding", "same"), ValueError, "must be one of SAME, VALID"),
        (lambda ir: ir.convolution.set("strides", 2), TypeError, "must be a list(int)"),
        (lambda ir: ir.convolution.set("stride", [1] * 4), TypeError, "did you mean 'strides'"),
        (lambda ir: ir.op("tf.MatMul", ir.u, ir.u, transpose_B=True), TypeError, "mean 'transpose_b'"),
        (lambda ir: ir.op("tf.MatMul", ir.u, ir.u, transpose_b=1), TypeError, "must be true or false"),
        (lambda ir: ir.op("tf.LeakyRelu", ir.x, alpha=10**400), ValueError, "so large a number"),
        (lambda ir: ir.op("tf.EnsureShape", ir.u, shape=3), TypeError, "must be a shape"),
        (lambda ir: ir.op("tf.AddV2", ir.x), TypeError, "takes 2 operands, not 1"),
        (lambda ir: ir.op("tf.Sin", ir.x, ir.x, types=[ir.x.type]), TypeError, "has 2 operands, but needs 1"),
        (lambda ir: ir.op("tf.Sin", ir.x, types=[]), TypeError, "has 0 results, but needs 1"),
        (lambda ir: ir.op("tf.Sin", ir.x, types=ir.x.type), TypeError, "must be a list of types"),
        (lambda ir: ir.op("tf.AddV2", ir.x, ir.i), TypeError, "operands of one dtype"),
        (lambda ir: ir.op("tf.Sin", ir.i), TypeError, "not int32"),
        (lambda ir: ir.op("tf.Reshape", ir.x, ir.x), TypeError, "#1 of tf.Reshape must be int32 or int64"),
        (lambda ir: ir.op("tf.Sin", ir.scalar), TypeError, "must be a tensor"),
        (lambda ir: ir.op("tf.MatMul", ir.x, ir.x), TypeError, "'tf.MatMul' op"),
        (lambda ir: ir.op("tf.AddV2", ir.x, 1.0), TypeError, "must be a value, not a float"),
        (lambda ir: ir.op("tf.Sin", ir.relu.results), TypeError, "op() gives a list"),
        (lambda ir: ir.op("tf.Sin", erased(ir)), ValueError, "an op that was erased"),
        (lambda ir: ir.op("tf.Sin", ir.relu.results[0]), ValueError, "use Builder.after"),
        (lambda ir: ir.op("tf.Sin", ir.cosine.results[0]), ValueError, "in another function"),
        (lambda ir: ir.op("tf.Sin", sample().x), ValueError, "another function or region"),
        (lambda ir: ir.op("tf.Sine", ir.x), TypeError, "not an op that we know"),
        (lambda ir: ir.op("Sin", ir.x), ValueError, "not the name of an op"),
        (lambda ir: ir.op("func.absent"), ValueError, "has no operation"),
        (lambda ir: ir.op("tf.Cast", ir.x), TypeError, "depend on 'DstT'"),
        (lambda ir: ir.op("tf.Conv2D", ir.image, ir.u), TypeError, "needs attribute 'padding'"),
        (lambda ir: ir.op("tf.Unpack", ir.x, num=-1), ValueError, "cannot be -1"),
        (lambda ir: ir.op("tf.IfRegion", ir.x, types=[], is_stateless=True), ValueError, "has 2 regions"),
        (lambda ir: ir.constant([1]), TypeError, "from a numpy array, not from a list"),
        (lambda ir: ir.constant(numpy.zeros(2, "M8[s]")), TypeError, "datetime64"),
        (lambda ir: ir.constant(numpy.array([1, None])), TypeError, "objects other than bytes and str"),
        (lambda ir: ir.constant(numpy.array(["\ud800"])), ValueError, "'value' of tf.Const holds a lone"),
        (lambda ir: ir.handle.type.dtype, TypeError, "has no numpy dtype"),
        (lambda ir: ir.relu.replace_with(ir.x), TypeError, "a list of values"),
        (lambda ir: ir.relu.replace_with([ir.x, ir.x]), ValueError, "1 results, but 2 values"),
        (lambda ir: ir.relu.replace_with(ir.sine.results), ValueError, "or one made from it"),
        (lambda ir: ir.relu.replace_with([erased(ir)]), ValueError, "the result of an op that was erased"),
        (lambda ir: ir.relu.set_operand(1, ir.x), IndexError, "no #1"),
        (lambda ir: ir.relu.set_operand(0, 1.0), TypeError, "float"),
        (lambda ir: Builder.before(ir.x), TypeError, "placed at an Operation"),
        (lambda ir: Builder.before(ir.module.op), ValueError, "outermost op"),
    ),
)
def test_a_mistake_is_named_at_its_call_and_changes_nothing(ir, mistake, kind, message):
    before = str(ir.module)
    with pytest.raises(kind, match=re.escape(message)):
        mistake(ir)
    assert str(ir.module) == before
    assert [user.name for user in ir.x.users()] == ["tf.Relu6"]


def test_a_builder_ends_with_its_op(ir):
    ir.relu.replace_with([ir.x])
    with pytest.raises(ValueError, match="was erased or moved"):
        ir.op("tf.Cos", ir.x)


def test_a_mistake_in_a_pass_is_an_opt_error_with_its_line(ir):
    class Careless(Pass):
        def run(self, module):
            module.find("tf.Relu6")[0].erase()

    with pytest.raises(OptError, match=r"test_building.py:\d+: ValueError: cannot erase tf.Relu6"):
        ir.module.run("careless", passes=[Careless])


def test_an_invalid_module_is_not_saved(ir, tmp_path):
    ir.op("tf.Cos", ir.sine.results[0])
    with pytest.raises(OptError, match="does not dominate"):
        ir.module.save(tmp_path / "out.mlir")
    assert [*tmp_path.iterdir()] == []


def test_nothing_of_one_run_reaches_another():
    class Meddle(Pass):
        def run(self, module):
            [op] = module.find("tf.Conv2D")
            op.attribute("dilations").append(9)
            op.attribute("strides").clear()
            op.set("data_format", "NCHW")
            Builder.before(op).op("house.op", types=[], mark=1)
            self.context.warn("meddled")

    flat = tfcall_opt.optimize(TEXT, "flatten")
    first, second = sample(), sample()
    first.module.run("meddle", passes=[Meddle])
    for ir in (second, sample()):
        found = [*map(ir.convolution.attribute, ("dilations", "strides", "data_format"))]
        assert (found, ir.module.warnings) == ([[1] * 4, [1] * 4, "NHWC"], [])
        with pytest.raises(OptError, match="no pass 'meddle'"):
            ir.module.run("meddle")
    assert tfcall_opt.optimize(TEXT, "flatten") == flat


@pytest.mark.parametrize("before", [[], ["--tf-functional-to-executor-conversion"]], ids=["plain", "graph"])
def test_the_documented_plugin_expands_an_op(tool, before):
    examples = ROOT / "docs/examples"
    flags = "--load-pass-plugin", examples / "expand_relu6.py", *before, "--expand-relu6"
    module = tfcall_opt.parse(tool(*flags, examples / "relu6.mlir").stdout)
    maximum, minimum = module.op.find("tf.Maximum", "tf.Minimum", "tf.Relu6")
    assert [op.operands[1].constant() for op in (maximum, minimum)] == [0, 6]
    assert minimum.operands[0] is maximum.results[0]
