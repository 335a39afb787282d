import numpy
import pytest

from to_onnx.converted import converted, counted, list_type, module_of, numbers

WIDTH, UNITS = 4, 3


def lstm(tf, x, h, c):
    total = tf.BiasAdd(
        tf.AddV2(tf.MatMul(x, numbers(WIDTH, 12)), tf.MatMul(h, numbers(UNITS, 12))), numbers(12)
    )
    i, f, g, o = tf.op("Split", 1, total, num_split=4)
    c = tf.AddV2(tf.Mul(tf.Sigmoid(f), c), tf.Mul(tf.Sigmoid(i), tf.Tanh(g)))
    return [tf.Mul(tf.Sigmoid(o), tf.Tanh(c)), c]


def joined_lstm(tf, x, h, c):
    """With one product, another order of gates, and hard sigmoids."""

    def gate(total):
        return tf.ClipByValue(tf.AddV2(tf.Mul(total, 0.2), 0.5), 0, 1)

    i, g, f, o = tf.op("Split", 1, tf.MatMul(tf.ConcatV2(x, h, 1), numbers(WIDTH + UNITS, 12)), num_split=4)
    c = tf.AddV2(tf.Mul(tf.Relu(g), gate(i)), tf.Mul(c, gate(tf.AddV2(f, 1))))
    return [tf.Mul(tf.Tanh(c), gate(o)), c]


def block_lstm(tf, x, h, c):
    made = tf.op(
        "LSTMBlockCell",
        x,
        c,
        h,
        numbers(7, 12),
        *[numbers(3)] * 3,
        numbers(12),
        types=[h.type] * 7,
        cell_clip=0.0,
    )
    return [made[6], made[1]]


def gru(tf, x, h):
    own = tf.op("Split", -1, tf.BiasAdd(tf.MatMul(x, numbers(WIDTH, 9)), numbers(9)), num_split=3)
    inner = tf.BiasAdd(tf.MatMul(h, numbers(UNITS, 9)), numbers(9)[::-1])
    parts = [
        tf.StridedSlice(inner, [0, at], [0, at + 3], [1, 1], begin_mask=1, end_mask=1) for at in (0, 3, 6)
    ]
    update, reset = (tf.Sigmoid(tf.AddV2(own[at], parts[at])) for at in (0, 1))
    candidate = tf.Tanh(tf.AddV2(own[2], tf.Mul(reset, parts[2])))
    return [tf.AddV2(tf.Mul(update, h), tf.Mul(tf.Sub(1, update), candidate))]


def block_gru(tf, x, h):
    return tf.op(
        "GRUBlockCell", x, h, numbers(7, 6), numbers(7, 3), numbers(6), numbers(3), types=[h.type] * 4
    )[3:]


def plain(tf, x, h):
    """With what Keras 2 leaves of dropout."""
    return [
        tf.Tanh(
            tf.AddV2(tf.MatMul(tf.Mul(x, tf.OnesLike(x)), numbers(WIDTH, 3)), tf.MatMul(h, numbers(3, 3)))
        )
    ]


def peeping(tf, x, h, c):
    """Its gates see the memory, so it is no plain LSTM."""
    return lstm(tf, x, tf.AddV2(h, c), c)


def layer(tf, cell, x, first=None, keep=lambda body, step, new, old: new, zeroes=False):
    """The outputs and last states, for steps along the first axis of `x`."""
    steps, count = tf.TensorListFromTensor(x, [-1, WIDTH], types=list_type(tf, "?x4xf32")), tf.size(x, 0)
    zeros = tf.Fill([tf.size(x, 1), UNITS], tf.like(0, x))
    outputs = tf.TensorListReserve([-1, UNITS], count, types=list_type(tf, "?x3xf32"))

    def step(body, at, outputs, *olds):
        news = cell(
            body,
            body.TensorListGetItem(steps, at, [-1, WIDTH], types=[body.build.parse("tensor<?x4xf32>")]),
            *olds,
        )
        kept = [keep(body, at, new, old) for new, old in zip(news, olds, strict=True)]
        shown = keep(body, at, news[0], body.ZerosLike(news[0])) if zeroes else kept[0]
        return [body.TensorListSetItem(outputs, at, shown, types=[outputs.type]), *kept]

    outputs, *lasts = counted(tf, count, [outputs, *[first or zeros] * (cell.__code__.co_argcount - 2)], step)
    return [tf.TensorListStack(outputs, [-1, UNITS], types=[tf.build.parse("tensor<?x?x3xf32>")]), *lasts]


CELLS = [
    (lstm, "LSTM"),
    (joined_lstm, "LSTM"),
    (block_lstm, "LSTM"),
    (gru, "GRU"),
    (block_gru, "GRU"),
    (plain, "RNN"),
]


@pytest.mark.parametrize(("cell", "operator"), CELLS)
def test_a_loop_over_a_cell_becomes_one_op(path, cell, operator):
    module = module_of(lambda tf, x, first: layer(tf, cell, x, first), "?x?x4xf32", "?x3xf32")
    nodes = converted(module, path, [numbers(5, 2, 4), numbers(2, 3)], [numbers(1, 3, 4), numbers(3, 3)])
    assert (nodes[operator], nodes["Loop"]) == (1, 0)


def test_another_cell_stays_a_loop(path):
    nodes = converted(module_of(lambda tf, x: layer(tf, peeping, x), "?x?x4xf32"), path, [numbers(5, 2, 4)])
    assert (nodes["LSTM"], nodes["Loop"]) == (0, 1)


def test_no_steps_leave_the_first_states(path):
    module = module_of(lambda tf, x, first: layer(tf, lstm, x, first)[1:], "?x?x4xf32", "?x3xf32")
    assert converted(module, path, [numbers(0, 2, 4), numbers(2, 3)])["LSTM"] == 1


def test_a_value_that_only_follows_the_output_keeps_its_own_start(path):
    def followed(tf, x, first, other):
        def step(body, at, h, _):
            return plain(body, body.GatherV2(x, at, 0), h) * 2

        return counted(tf, tf.size(x, 0), [first, other], step)

    states = [numbers(2, 3), numbers(2, 3) + 1]
    requests = [[numbers(steps, 2, 4), *states] for steps in (0, 3)]
    assert converted(module_of(followed, "?x?x4xf32", "?x3xf32", "?x3xf32"), path, *requests)["RNN"] == 1


@pytest.mark.parametrize(("cell", "operator"), [(joined_lstm, "LSTM"), (gru, "GRU")])
def test_two_directions_become_one_op(path, cell, operator):
    def both(tf, x):
        (forward, *lasts), (backward, *others) = layer(tf, cell, x), layer(tf, cell, tf.ReverseV2(x, [0]))
        return [tf.ConcatV2(forward, tf.ReverseV2(backward, [0]), 2), *lasts, *others]

    nodes = converted(module_of(both, "?x?x4xf32"), path, [numbers(5, 2, 4)])
    assert (nodes[operator], nodes["Slice"]) == (1, 0)


@pytest.mark.parametrize("zeroes", [False, True])
def test_a_mask_may_have_holes_and_empty_rows(path, zeroes):
    def masked(tf, x, first, mask):
        def keep(body, at, new, old):
            return body.SelectV2(body.GatherV2(mask, at, 0), new, old)

        return layer(tf, lstm, x, first, keep, zeroes)

    mask = numpy.array([[1, 0, 1, 1, 0], [0, 0, 1, 0, 1], [0, 0, 0, 0, 0]], bool).T[..., None]
    module = module_of(masked, "?x?x4xf32", "?x3xf32", "?x?x1xi1")
    nodes = converted(module, path, [numbers(5, 3, 4), numbers(3, 3), mask])
    assert (nodes["LSTM"], nodes["Loop"]) == (1, 0)


@pytest.mark.parametrize("zeroes", [False, True])
def test_lengths_need_no_reordering(path, zeroes):
    def limited(tf, x, first, lengths):
        def keep(body, at, new, old):
            return body.Select(body.GreaterEqual(at, lengths), old, new)

        return layer(tf, gru, x, first, keep, zeroes)

    module = module_of(limited, "?x?x4xf32", "?x3xf32", "?xi32")
    nodes = converted(module, path, [numbers(5, 4, 4), numbers(4, 3), numpy.int32([2, 0, 5, 9])])
    assert (nodes["GRU"], nodes["Loop"], nodes["TopK"]) == (1, 0, 0)


def test_a_layer_of_cudnn_gives_what_its_loop_does(path):
    """It cannot be run here, so its weights are packed from those of `lstm`, whose gates have its order."""
    packed = numpy.concatenate(
        [numbers(WIDTH, 12).T.ravel(), numbers(UNITS, 12).T.ravel(), *[numbers(12) / 2] * 2]
    )

    def on_gpu(tf, x, first):
        state = tf.ExpandDims(first, 0)
        y, h, c, _ = tf.op("CudnnRNN", x, state, state, packed, types=[tf.build.parse("tensor<*xf32>")] * 4)
        return [y, tf.Squeeze(h, squeeze_dims=[0]), tf.Squeeze(c, squeeze_dims=[0])]

    types, request = ("?x?x4xf32", "?x3xf32"), [numbers(5, 2, 4), numbers(2, 3)]
    loop = module_of(lambda tf, x, first: layer(tf, lstm, x, first), *types)
    assert converted(module_of(on_gpu, *types), path, request, like=loop)["LSTM"] == 1
