"""Cases for the ops of `tf.image`."""

import numpy

from kernels.cases.dice import floats, ints, makes
from tfcall_opt.ops.opdefs import op_def


def _image(d, channels=None):
    return d.between(
        0, 9, [d.choice([1, 1, 2]), d.randint(1, 7), d.randint(1, 5), channels or d.randint(1, 2)]
    )


def _size(d):
    return ints([d.randint(1, 9), d.randint(1, 4)])


@makes("ResizeNearestNeighbor ResizeBilinear ResizeBicubic ResizeArea")
def _resize(d):
    x = d.tensor(_image(d).shape) if d.name in ("ResizeNearestNeighbor", "ResizeBilinear") else _image(d)
    option = "align_corners" if d.name == "ResizeArea" or d.flag() else "half_pixel_centers"
    return [x, _size(d)], {option: d.random() < 0.7}


@makes("ResizeBilinearGrad ResizeNearestNeighborGrad")
def _resize_gradient(d):
    x = d.between(-2, 2, _image(d).shape, "float32")
    dy = d.between(-2, 2, [len(x), *_size(d), x.shape[3]], "float32")
    return [dy, x if "Bilinear" in d.name else ints(x.shape[1:3])], d.flags(
        d.choice(["align_corners", "half_pixel_centers"])
    )


@makes("ScaleAndTranslate")
def _scale(d):
    x, size = _image(d), _size(d)
    scales = floats(size / x.shape[1:3]) if d.flag() else d.between(0.3, 2, [2], "float32")
    kinds = "box gaussian keyscubic lanczos1 lanczos3 lanczos5 mitchellcubic triangle"
    shifts = floats([0, 0]) if d.flag() else d.between(-1, 1, [2], "float32")
    return [x, size, scales, shifts], {"kernel_type": d.choice(kinds.split()), "antialias": d.flag()}


@makes("CropAndResize")
def _crop(d):
    x, count = _image(d), d.randint(0, 2)
    boxes = (
        d.between(-0.2, 1.2, [count, 4], "float32")
        if d.flag()
        else d.picks([0, 0.5, 1], [count, 4], "float32")
    )
    attrs = {"method": d.choice(["bilinear", "nearest"]), "extrapolation_value": 7.5}
    return [x, boxes, d.indices([count], len(x)), ints(d.sizes(2))], attrs


@makes("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def _project(d):
    d.dtype = d.choice(["float32", "float32", "float16", "uint8", "int32"])
    x = _image(d)
    reaches = floats([1, 1, 9, 1, 1, 9, 0.1, 0.1])
    transforms = d.between(-1, 1, [d.choice([1, len(x)]), 8], "float32") * reaches
    attrs = {
        "interpolation": d.choice(["NEAREST", "BILINEAR"]),
        "fill_mode": d.choice(["CONSTANT", "NEAREST", "REFLECT", "WRAP"]),
    }
    return [x, transforms, ints(d.sizes(2)), floats(3)][: len(op_def(d.name).inputs)], attrs


@makes("ExtractGlimpseV2")
def _glimpse(d):
    x, attrs = d.between(0, 9, _image(d).shape, "float32"), d.flags("centered normalized")
    offsets = d.between(*((-1, 1) if attrs["normalized"] else (-3, 5)), [len(x), 2], "float32")
    return [x, ints(d.sizes(2)), offsets], attrs | {"uniform_noise": False, "noise": "zero"}


def _boxes(d, *shape):
    corners = d.picks([0, 0.1, 0.3, 0.5, 0.8, 1.2], [*shape, 4], "float32")
    return corners if d.flag() else numpy.sort(corners)


@makes("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4 NonMaxSuppressionV5")
def _suppress(d):
    count, overlap = d.randint(0, 9), d.choice([0.0, 0.13, 0.47, 1.0])
    scores = (
        d.between(0, 1, [count], "float32") if d.flag() else d.picks([0.1, 0.25, 0.9], [count], "float32")
    )
    operands = [
        _boxes(d, count),
        scores,
        ints(d.randint(0, 8)),
        floats(overlap),
        floats(0.25),
        floats(d.choice([0, 0.5])),
    ]
    attrs = {"iou_threshold": overlap, "pad_to_max_output_size": d.flag()}
    definition = op_def(d.name)
    return operands[: len(definition.inputs)], {
        name: attrs[name] for name in attrs if name in definition.attrs
    }


@makes("NonMaxSuppressionWithOverlaps")
def _suppress_by_table(d):
    count = d.randint(0, 6)
    return [
        d.between(0, 1, [count, count]),
        d.between(0, 1, [count]),
        ints(d.randint(0, 5)),
        floats(0.6),
        floats(0.2),
    ]


@makes("CombinedNonMaxSuppression")
def _suppress_each_class(d):
    batch, count, classes = d.randint(1, 2), d.randint(1, 6), d.randint(1, 3)
    operands = [_boxes(d, batch, count, d.choice([1, classes])), d.between(0, 1, [batch, count, classes])]
    return [*operands, *map(ints, d.sizes(2)), floats(0.23), floats(0.3)], d.flags("pad_per_class clip_boxes")


@makes("StatelessSampleDistortedBoundingBox")
def _random_crop(d):
    boxes = numpy.sort(d.between(0, 1, [1, d.randint(0, 2), 4], "float32"))
    operands = [ints([*d.sizes(2, 60), 3]), boxes, floats(d.choice([0.1, 0.9])), d.tensor([2], "int32")]
    attrs = {
        "aspect_ratio_range": d.choice([[0.75, 1.33], [0.3, 3.0]]),
        "area_range": [d.choice([0.05, 0.5]), 0.9],
    }
    return operands, attrs | {"max_attempts": d.choice([2, 100]), "use_image_if_no_bounding_boxes": d.flag()}


@makes("RGBToHSV HSVToRGB AdjustHue AdjustSaturation AdjustContrastv2")
def _colours(d):
    shape = [*d.sizes(d.randint(2, 3), 2), 3]
    x = d.between(0, 1, shape) if d.flag() else d.picks([0, 0.25, 1], shape, d.dtype)
    if not d.name.startswith("Adjust"):
        return [x]
    return [x, d.between(*((-1, 1) if d.name == "AdjustHue" else (0, 3)), [], "float32")]
