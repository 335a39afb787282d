"""Decoding, resizing and cropping images, and choosing among boxes."""

from __future__ import annotations

from tfcall_opt.dialects.tf.shapes.signatures import apply_signature, signatures
from tfcall_opt.dialects.tf.shapes.site import (
    Learned,
    Site,
    rule,
)
from tfcall_opt.dialects.tf.shapes.sizes import (
    UNKNOWN,
    equal_size,
    known,
)

signatures(
    {
        "[...] -> [...]": """AdjustContrast AdjustContrastv2 AdjustHue AdjustSaturation DrawBoundingBoxes
            DrawBoundingBoxesV2""",
        "[... 3] -> [... 3]": "HSVToRGB RGBToHSV",
        "* [...] -> [...]": "ResizeBicubicGrad ResizeBilinearGrad",
        "-> [? ? ? 3]": "DecodeGif",
        "-> []": "EncodeJpeg EncodeJpegVariableQuality EncodeWav",
        "[... ? ? ?] -> [...]": "EncodePng",
        "-> [3]": "ExtractJpegShape",
        "-> [? ?] []": "DecodeWav",
        "-> [3] [3] [1 1 4]": "SampleDistortedBoundingBox SampleDistortedBoundingBoxV2",
        "-> [?]": "NonMaxSuppressionWithOverlaps",
        "[n 4] [n] -> [?]": "NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3",
    }
)


@rule("ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor ResizeNearestNeighborGrad")
@rule("ScaleAndTranslate ExtractGlimpse ExtractGlimpseV2")
def _resize(op: Site) -> Learned:
    batch, _, _, channels = op.shape(0, 4)
    return (batch, *op.integers(1, 2), channels)


@rule("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def _projection(op: Site) -> Learned:
    batch, _, _, channels = op.shape(0, 4)
    return (batch, *op.integers(2, 2), channels)


@rule("CropAndResize")
def _crop_and_resize(op: Site) -> Learned:
    count = equal_size(*[shape[0] if shape else UNKNOWN for shape in op.shapes[1:3]])
    return (count, *op.integers(3, 2), op.shape(0, 4)[3])


@rule("DecodeAndCropJpeg DecodeBmp DecodeImage DecodeJpeg DecodePng")
def _decode(op: Site) -> Learned:
    """An animation has one more axis."""
    if op.attribute("expand_animations", False):
        return None
    return (UNKNOWN, UNKNOWN, op.attribute("channels") or UNKNOWN)


@rule("NonMaxSuppressionV4 NonMaxSuppressionV5")
def _suppression(op: Site) -> list[Learned]:
    apply_signature("[n 4] [n] ->", op)
    chosen: Learned = (op.integer(2) if op.attribute("pad_to_max_output_size") else UNKNOWN,)
    return [*op.each_result(chosen)[1:], ()]


@rule("CombinedNonMaxSuppression")
def _combined_suppression(op: Site) -> list[Learned]:
    scores, count = op.shape(1, 3), op.integer(3)
    batch = equal_size(op.shape(0, 4)[0], scores[0])
    if op.attribute("pad_per_class"):
        limits = known([count, op.integer(2) * scores[2]])
        count = min(limits) if limits else UNKNOWN
    return [(batch, count, 4), (batch, count), (batch, count), (batch,)]
