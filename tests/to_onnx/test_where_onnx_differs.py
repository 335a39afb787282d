"""Ops whose counterpart in ONNX counts, rounds or clamps in another way."""

from itertools import product

import numpy
import pytest

from to_onnx.converted import converted, module_of, numbers


def test_slices_in_both_directions_from_beyond_either_end(path):
    def slices(tf, x):
        ways = product((-9, -2, 1, 9), (-9, 3), (-2, 1), (0, 1))
        return [
            tf.StridedSlice(x, [begin], [end], [step], begin_mask=mask) for begin, end, step, mask in ways
        ]

    converted(module_of(slices, "?xf32"), path, [numbers(5)], [numbers(1)])


def test_integers_divide_downwards(path):
    def divided(tf, x, y):
        return [tf.op(name, x, z)[0] for name in ("FloorDiv", "FloorMod", "TruncateMod") for z in (y, 3, -3)]

    request = [numpy.int32([7, -7, 7, -7, 6, 0]), numpy.int32([2, 2, -2, -2, -3, 5])]
    converted(module_of(divided, "?xi32", "?xi32"), path, request)


@pytest.mark.parametrize("name", ["ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic"])
def test_resizing_in_each_convention(path, name):
    def resized(tf, x):
        sizes = [[7, 3], [1, 9], [tf.Mul(tf.size(x, 1), 2), tf.Mul(tf.size(x, 2), 3)]]
        conventions = [{}, {"align_corners": True}, {"half_pixel_centers": True}]
        return [tf.op(name, x, size, **stated)[0] for size, stated in product(sizes, conventions)]

    converted(module_of(resized, "?x?x?x2xf32"), path, [numbers(2, 4, 6, 2)], [numbers(1, 1, 5, 2)])


@pytest.mark.parametrize("test", ["Less", "LessEqual", "NotEqual"])
def test_a_loop_runs_as_often_as_its_condition_says(path, test):
    def summed(tf, first, limit):
        types = [first.type] * 2
        condition, body = tf.region(*types), tf.region(*types)
        condition.op("Yield", condition.op(test, condition.arguments[0], limit)[0], types=[])
        body.op("Yield", body.AddV2(body.arguments[0], 1), body.AddV2(*body.arguments), types=[])
        return tf.op("WhileRegion", first, limit, types=types, regions=[condition, body], is_stateless=True)

    bounds = [(2, 6), (3, 3), *[(5, 1)] * (test != "NotEqual")]
    requests = [[numpy.array(number, "int32") for number in pair] for pair in bounds]
    converted(module_of(summed, "i32", "i32"), path, *requests)
