"""Several ops that come to one."""

import numpy
import pytest
from layers import model, normal, ops_of, simplified

from tfcall_opt.ir.core import Operation


def repeated(tf, x, rows=2, columns=3, down=2):
    tall = tf.Tile(tf.ExpandDims(x, 2), [rows if axis == down else 1 for axis in range(5)])
    wide = tf.Tile(tf.ExpandDims(tf.Reshape(tall, [-1, 7 * rows, 5, 3]), 3), [1, 1, 1, columns, 1])
    return tf.Reshape(wide, [-1, 7 * rows, 5 * columns, 3])


@pytest.mark.parametrize("factors", [(2, 2), (2, 3), (7, 41)])
def test_repeating_rows_and_columns_is_resizing(factors):
    assert simplified("?x7x5x3", lambda tf, x: repeated(tf, x, *factors))[1] == "ResizeNearestNeighbor"


def test_repeating_the_whole_image_is_not():
    assert "Resize" not in simplified("?x7x5x3", lambda tf, x: repeated(tf, x, down=1))[1]


def test_nor_is_repeating_the_batch_too():
    def layers(tf, x):
        tall = tf.Reshape(tf.Tile(x, [1, 1, 2, 1, 1]), [-1, 14, 5, 1, 3])
        return tf.Tile(tall, [2, 1, 1, 2, 1])

    assert "Resize" not in simplified("?x7x1x5x3", layers)[1]


def listed(tf, x, indices=(1, 0), length=2, **attributes):
    type = tf.build.parse("tensor<!tf_type.variant<tensor<2x4xf32>>>")
    handle = tf.TensorListReserve([2, 4], length, types=[type])
    for index, function in zip(indices, [tf.Sin, tf.Cos, tf.Exp], strict=False):
        handle = tf.TensorListSetItem(handle, index, function(x), **attributes)
    return handle


def pushed(tf, x):
    handle = tf.EmptyTensorList([2, 4], -1, element_dtype="float32")
    return tf.TensorListPushBack(tf.TensorListPushBack(handle, tf.Sin(x)), x)


def stack(tf, handle):
    return tf.TensorListStack(handle, [2, 4], element_dtype="float32")


def join(tf, handle):
    return tf.op("TensorListConcatV2", handle, [2, 4], numpy.zeros(0, "int64"), element_dtype="float32")


LISTS = {
    "stacked": (lambda tf, x: stack(tf, listed(tf, x)), "Sin Cos Pack"),
    "joined": (lambda tf, x: join(tf, listed(tf, x))[0], "Sin Cos ConcatV2"),
    "lengths": (lambda tf, x: join(tf, listed(tf, x))[1], ""),
    "written twice": (lambda tf, x: stack(tf, listed(tf, x, (0, 1, 0))), "Cos Exp Pack"),
    "grown": (lambda tf, x: stack(tf, listed(tf, x, (0, 1), 0, resize_if_index_out_of_bounds=True)), "Sin Cos Pack"),
    "pushed": (lambda tf, x: stack(tf, pushed(tf, x)), "Sin Pack"),
    "one item": (lambda tf, x: tf.TensorListGetItem(listed(tf, x), 0, [2, 4], element_dtype="float32"), "Cos"),
    "counted": (lambda tf, x: tf.TensorListLength(pushed(tf, x)), ""),
    "with a gap": (lambda tf, x: stack(tf, listed(tf, x, (0,))), "TensorListReserve Sin TensorListSetItem TensorListStack"),
}  # fmt: skip


@pytest.mark.parametrize("case", LISTS)
def test_a_list_with_constant_indices_goes(case):
    layers, left = LISTS[case]
    assert simplified("2x4", layers)[1] == left


def test_a_write_that_fails_stays():
    module = model("2x4", lambda tf, x: stack(tf, listed(tf, x, (0, 1), 1)))
    module.run("simplify")
    assert ops_of(module).count("TensorListSetItem") == 2


def test_nested_joins_keep_their_order_and_lose_empty_parts():
    def layers(tf, x):
        inner = tf.ConcatV2(tf.Sin(x), normal(0, 4), tf.ConcatV2(x, tf.Cos(x), 0), 0)
        return tf.ConcatV2(tf.Exp(x), inner, x, 0)

    assert simplified("?x4", layers)[1] == "Sin Cos Exp ConcatV2"


def test_a_chain_of_joins_is_rebuilt_once(monkeypatch):
    def chain(tf, x):
        joined = x
        for _ in range(100):
            joined = tf.ConcatV2(joined, x, 0)
        return joined

    module, sizes, make = model("?x4", chain), [], Operation.__init__

    def counted(op, *arguments, **keywords):
        make(op, *arguments, **keywords)
        sizes.append(len(op.operands))

    monkeypatch.setattr(Operation, "__init__", counted)
    module.run("tf-remove-idle-ops")
    assert ops_of(module) == "ConcatV2"
    assert sum(sizes) < 400


@pytest.mark.parametrize(("weight", "factor"), [(1e-35, 1e-5), (1e-40, 1e5)])
def test_a_weight_does_not_cross_into_or_out_of_the_denormals(weight, factor):
    module = model("1x1", lambda tf, x: tf.MatMul(tf.Mul(x, factor), [[weight]]))
    module.run("simplify")
    assert ops_of(module) == "Mul MatMul"


@pytest.mark.parametrize(("shape", "left"), [("?x?x?x?", "Conv2D AddV2"), ("?x?x?x2", "Conv2D BiasAdd")])
def test_a_convolution_that_may_have_groups_gets_no_bias(shape, left):
    def layers(tf, x):
        product = tf.Conv2D(x, normal(1, 1, 2, 4), strides=[1] * 4, padding="SAME")
        return tf.AddV2(tf.Mul(product, normal(4)), normal(4))

    assert simplified(shape, layers)[1] == left
