"""Colour spaces, and adjustments of an image. Each channel is taken as a tensor whose last size is one."""

from __future__ import annotations

from tfcall_opt.dialects.tf.expressions import Tf
from tfcall_opt.ir.core import Value
from tfcall_opt.transforms.decompose.table import decompose


def _channels(tf: Tf, images: Value) -> list[Value]:
    return tf.op("Split", -1, images, num_split=3)


def _widened(tf: Tf, images: Value) -> Value:
    return images if images.type.dtype.itemsize > 2 else tf.cast(images, "float32")


def _hue(tf: Tf, images: Value) -> tuple[Value, Value, Value]:
    """In sixths of a turn, from -1 to 5. Also the largest channel, and how far it is above the smallest."""
    red, green, blue = _channels(tf, images)
    value = tf.Maximum(tf.Maximum(red, green), blue)
    chroma = tf.Sub(value, tf.Minimum(tf.Minimum(red, green), blue))
    hue = tf.AddV2(tf.DivNoNan(tf.Sub(red, green), chroma), 4)
    hue = tf.SelectV2(tf.Equal(green, value), tf.AddV2(tf.DivNoNan(tf.Sub(blue, red), chroma), 2), hue)
    return tf.SelectV2(tf.Equal(red, value), tf.DivNoNan(tf.Sub(green, blue), chroma), hue), value, chroma


def _within_turn(tf: Tf, hue: Value) -> Value:
    return tf.Sub(hue, tf.Mul(tf.Floor(tf.RealDiv(hue, 6)), 6))


def _saturation(tf: Tf, value: Value, chroma: Value) -> Value:
    return tf.SelectV2(tf.Greater(value, 0), tf.RealDiv(chroma, value), 0)


def _coloured(tf: Tf, hue: Value, value: Value, chroma: Value) -> Value:
    """A channel falls short of the value by a share of the chroma, which goes by its distance to a hue."""
    shortfalls = tf.AddV2(tf.Mul(tf.Abs(tf.Sub(hue, [3, 2, 4])), [-1, 1, 1]), [2, -1, -1])
    return tf.Sub(value, tf.Mul(chroma, tf.ClipByValue(shortfalls, 0, 1)))


@decompose("RGBToHSV")
def to_hsv(tf: Tf, images: Value) -> Value:
    hue, value, chroma = _hue(tf, _widened(tf, images))
    turns = tf.RealDiv(_within_turn(tf, hue), 6)
    return tf.cast(tf.ConcatV2(turns, _saturation(tf, value, chroma), value, -1), images)


@decompose("HSVToRGB")
def to_rgb(tf: Tf, images: Value) -> Value:
    turns, saturation, value = _channels(tf, _widened(tf, images))
    return tf.cast(_coloured(tf, tf.Mul(turns, 6), value, tf.Mul(saturation, value)), images)


@decompose("AdjustHue")
def turn_hue(tf: Tf, images: Value, turns: Value) -> Value:
    hue, value, chroma = _hue(tf, _widened(tf, images))
    turned = _within_turn(tf, tf.AddV2(hue, tf.Mul(turns, 6)))
    return tf.cast(_coloured(tf, turned, value, chroma), images)


@decompose("AdjustSaturation")
def saturate(tf: Tf, images: Value, factor: Value) -> Value:
    hue, value, chroma = _hue(tf, _widened(tf, images))
    saturation = tf.ClipByValue(tf.Mul(_saturation(tf, value, chroma), factor), 0, 1)
    return tf.cast(_coloured(tf, _within_turn(tf, hue), value, tf.Mul(saturation, value)), images)


@decompose("AdjustContrastv2")
def stretch_contrast(tf: Tf, images: Value, factor: Value) -> Value:
    wide = _widened(tf, images)
    mean = tf.Mean(wide, [-3, -2], keep_dims=True)
    return tf.cast(tf.AddV2(tf.Mul(tf.Sub(wide, mean), factor), mean), images)
