"""Writes one of the benchmark's networks, with seeded weights. Needs TensorFlow.

python networks.py NAME FOLDER

It comes as the SavedModel FOLDER/NAME, and as MLIR text without and with locations. NAME.npy is a request.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy
import tensorflow as tf

_APPLICATIONS = {"mobilenet_v2": "MobileNetV2", "resnet50": "ResNet50", "densenet201": "DenseNet201"}
_ENCODER_LAYERS, _WIDTH, _HEADS, _VOCABULARY, _FEATURES = 24, 256, 4, 8000, 64
_STEPS = 128


def _encoder() -> Any:
    layers = tf.keras.layers
    tokens = tf.keras.Input([None], dtype="int32", name="tokens")
    state = layers.Embedding(_VOCABULARY, _WIDTH)(tokens)
    for _ in range(_ENCODER_LAYERS):
        attended = layers.MultiHeadAttention(_HEADS, _WIDTH // _HEADS)(state, state)
        state = layers.LayerNormalization()(state + attended)
        widened = layers.Dense(4 * _WIDTH, activation="gelu")(state)
        state = layers.LayerNormalization()(state + layers.Dense(_WIDTH)(widened))
    return tf.keras.Model(tokens, state)


def _lstm() -> Any:
    layers = tf.keras.layers
    steps = tf.keras.Input([None, _FEATURES], name="steps")
    state = layers.Bidirectional(layers.LSTM(_WIDTH, return_sequences=True))(steps)
    return tf.keras.Model(steps, layers.Dense(_FEATURES)(layers.LSTM(_WIDTH)(state)))


def write(name: str, folder: Path) -> None:
    tf.keras.utils.set_random_seed(0)
    if name in _APPLICATIONS:
        model = getattr(tf.keras.applications, _APPLICATIONS[name])(weights=None, classifier_activation=None)
    else:
        model = _lstm() if name == "lstm" else _encoder()
    random = numpy.random.default_rng(0)
    # Untrained biases and statistics are all zeros or ones, which would be less work than real ones.
    for weight in model.weights:
        if numpy.ptp(weight.numpy()) == 0:
            weight.assign_add(random.uniform(-0.1, 0.1, weight.shape))
    model.export(folder / name, verbose=False)
    loaded = tf.saved_model.load(str(folder / name))
    [fed] = model.inputs
    shape = [1, *[size or _STEPS for size in fed.shape[1:]]]
    numpy.save(
        folder / f"{name}.npy", random.uniform(0, 100 if fed.dtype == "int32" else 1, shape).astype(fed.dtype)
    )
    for suffix, has_locations in (("", False), ("-located", True)):
        text = tf.mlir.experimental.convert_function(loaded.signatures["serving_default"], "", has_locations)
        (folder / f"{name}{suffix}.mlir").write_text(text)


if __name__ == "__main__":
    write(sys.argv[1], Path(sys.argv[2]))
