"""And other ops that have no recorded answers: those on complex and random numbers."""

import numpy
import onnxruntime
import pytest

import tfcall_opt
from oracle import command, save_and_run
from support import ROOT
from to_onnx.converted import converted, counted, list_type, module_of, numbers


def unranked(tf):
    return [tf.build.parse("tensor<*xf32>")]


def put(tf, items, at, item, **options):
    return tf.TensorListSetItem(items, at, item, types=[items.type], **options)


def test_a_list_that_a_loop_fills_in_order_is_a_tensor(path):
    def doubled(tf, x):
        rows, count = tf.TensorListFromTensor(x, -1, types=list_type(tf)), tf.size(x, 0)

        def step(body, at, items):
            return [
                put(body, items, at, body.Mul(body.TensorListGetItem(rows, at, -1, types=unranked(tf)), 2))
            ]

        [items] = counted(tf, count, [tf.TensorListReserve([3], count, types=list_type(tf))], step)
        return tf.TensorListStack(items, [3], types=unranked(tf))

    nodes = converted(module_of(doubled, "?x3xf32"), path, [numbers(4, 3)], [numbers(0, 3)])
    assert nodes["Loop"] == 1
    assert not any("Sequence" in operator for operator in nodes)


def test_an_unset_item_is_zeros_in_the_shape_of_the_others(path):
    def spaced(tf, x):
        def step(body, at, items):
            row = body.GatherV2(x, at, 0)
            return [put(body, items, body.AddV2(body.Mul(at, 2), 1), row, resize_if_index_out_of_bounds=True)]

        [items] = counted(tf, tf.size(x, 0), [tf.TensorListReserve(-1, 2, types=list_type(tf))], step)
        types = unranked(tf)
        return [
            tf.TensorListStack(items, -1, types=types),
            tf.TensorListGetItem(items, 0, -1, types=types),
            tf.TensorListGather(items, [1, 0], -1, types=types),
            tf.TensorListLength(tf.TensorListResize(items, 3, types=[items.type])),
        ]

    converted(module_of(spaced, "?x?xf32"), path, [numbers(3, 2)], [numbers(1, 5)], [numbers(2, 0)])


def test_items_may_differ_in_shape_and_be_empty(path):
    def prefixes(tf, x):
        def step(body, at, items):
            return [body.TensorListPushBack(items, body.Slice(x, [0], [at]), types=[items.type])]

        [items] = counted(tf, tf.size(x, 0), [tf.EmptyTensorList([-1], -1, types=list_type(tf))], step)
        rest, last = tf.op("TensorListPopBack", items, [-1], types=[items.type, *unranked(tf)])
        types = [*unranked(tf), tf.build.parse("tensor<?xi64>")]
        return [last, *tf.op("TensorListConcatV2", rest, [-1], numpy.int64([]), types=types)]

    converted(module_of(prefixes, "?xf32"), path, [numbers(4)], [numbers(2)])


def test_a_list_of_bytes_can_be_scattered(path):
    def scattered(tf, x, indices):
        items = tf.TensorListScatterV2(x, indices, [2], 4, types=list_type(tf, "*xui8"))
        return tf.TensorListStack(items, [2], types=[x.type])

    converted(
        module_of(scattered, "?x2xui8", "?xi32"), path, [numpy.uint8([[1, 2], [3, 250]]), numpy.int32([3, 1])]
    )


def test_tables_from_constants_an_asset_and_a_checkpoint(path):
    words = (ROOT / "tests/formats/models/lookups/assets/words.txt").read_bytes().split()
    request = {"word": numpy.array([*words, b"a", b"unheard of", b""], object)}
    save_and_run(tfcall_opt.load(ROOT / "tests/formats/models/lookups"), path, [request])
    graph = path.with_name("graph.pb")
    assert command(ROOT / "tests/formats/models/lookups", "--freeze", "-o", graph)[0] == 0
    save_and_run(tfcall_opt.load(graph), path, [request])


def test_texts_are_cleaned_and_split(path):
    def words(tf, texts):
        plain = tf.StaticRegexReplace(tf.StringLower(texts), pattern=r"[!,\]]", rewrite="")
        split = [*tf.op("StringSplitV2", plain, b""), *tf.op("StringSplitV2", texts, b",")]
        return [*split, tf.GatherV2(tf.Pack(texts, plain), [1], 0)]

    texts = numpy.array([b"A, cat!\tSat] ", b"", b",", "É".encode()], object)
    converted(module_of(words, "?x!tf_type.string"), path, [texts], [texts[1:2]])


def test_runs_of_words_stay_in_their_rows(path):
    def runs(tf, words, splits):
        unpadded = {"left_pad": "", "right_pad": "", "pad_width": 0, "preserve_short_sequences": False}
        return tf.op("StringNGrams", words, splits, separator="-", ngram_widths=[3, 1, 2], **unpadded)

    request = [numpy.array(b"a b c d e f".split(), object), numpy.int64([0, 3, 3, 4, 6])]
    converted(module_of(runs, "?x!tf_type.string", "?xi64"), path, request)


@pytest.mark.parametrize("length", [6, 7, 600, 1024])
def test_a_spectrum_is_filtered_and_turned_back(path, length):
    def filtered(tf, x):
        spectrum = tf.RFFT(x, [length])
        changed = tf.RealDiv(tf.Mul(spectrum, numpy.complex64(1 + 2j)), tf.AddV2(tf.Conj(spectrum), 99))
        return [tf.IRFFT(changed, [length]), tf.ComplexAbs(spectrum), tf.Imag(tf.FFT2D(spectrum))]

    converted(module_of(filtered, f"?x{length}xf32"), path, [numbers(3, length)])


def drawn(make, path):
    module_of(make).save(path)
    return onnxruntime.InferenceSession(path).run(None, {})


def test_random_numbers_have_their_distributions(path):
    def draws(tf):
        like, count = {"types": [tf.build.parse("tensor<?xf32>")], "seed": 1}, [4000]
        return [
            *[
                tf.op(name, count, **like)[0]
                for name in ("RandomUniform", "RandomStandardNormal", "TruncatedNormal")
            ],
            tf.RandomUniformInt(count, -2, 3, seed=1),
            tf.Multinomial(numpy.log(numpy.float32([[1, 3]])), count[0], seed=1),
            tf.RandomShuffle(numpy.arange(50), seed=1),
        ]

    uniform, normal, truncated, integers, classes, shuffled = drawn(draws, path)
    found = [uniform.mean(), normal.std(), truncated.std(), integers.mean(), classes.mean()]
    numpy.testing.assert_allclose(found, [0.5, 1, 0.88, 0, 0.75], atol=0.06)
    assert (abs(truncated).max() < 2, {*integers}) == (True, {-2, -1, 0, 1, 2})
    assert sorted(shuffled) == [*range(50)] != [*shuffled]


def test_a_random_crop_covers_its_object(path):
    def crop(tf):
        box = numpy.float32([[[0.4, 0.4, 0.5, 0.5]]])
        stated = {"area_range": [0.1, 0.3], "seed": 1}
        return tf.op(
            "SampleDistortedBoundingBoxV2", numpy.int32([100, 200, 3]), box, numpy.float32(1), **stated
        )

    (top, left, _), (height, width, _), _ = drawn(crop, path)
    assert top <= 40 < 50 <= top + height <= 100
    assert left <= 80 < 100 <= left + width <= 200
    assert 0.1 <= height * width / 20000 <= 0.3
