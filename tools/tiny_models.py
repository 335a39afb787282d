"""Regenerate the SavedModels of `tests/formats/models/`, so that the tests need no TensorFlow.

pip install tensorflow-cpu==2.22.0
python -m tools.tiny_models
"""

from __future__ import annotations

import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import Any

import tensorflow as tf

TARGET = Path(__file__).resolve().parent.parent / "tests/formats/models"
# Relative, since models record the name.
WORDS = "words.txt"
v1 = tf.compat.v1


def save(module: Any, path: str, **signatures: tuple[Any, ...]) -> None:
    traced = {key: tf.function(f).get_concrete_function(*specs) for key, (f, *specs) in signatures.items()}
    tf.saved_model.save(module, path, signatures=traced)


def affine(path: str) -> None:
    """Weights behind a nested call, and two outputs."""
    module = tf.Module()
    module.weight = tf.Variable([[1.0, 2.0], [3.0, 4.0]], name="weight")
    module.bias = tf.Variable([0.5, -0.5], name="bias")

    layer = tf.function(lambda x: tf.matmul(x, module.weight) + module.bias)

    def serve(x: Any) -> Any:
        return {"y": tf.nn.relu(layer(x)), "x": x}

    save(module, path, serving_default=(serve, tf.TensorSpec([None, 2], name="x")))


def counter(path: str) -> None:
    """One signature writes what the other reads."""
    module = tf.Module()
    module.count = tf.Variable(7, name="count")

    def add(step: Any) -> Any:
        module.count.assign_add(step)
        return {"twice": step * 2}

    def peek() -> Any:
        return {"count": module.count.read_value()}

    save(module, path, add=(add, tf.TensorSpec([], tf.int32, "step")), peek=(peek,))


def lookups(path: str) -> None:
    """A table from a file, one from constants and one from the checkpoint."""
    module, lookup = tf.Module(), tf.lookup
    whole, number = lookup.TextFileIndex.WHOLE_LINE, lookup.TextFileIndex.LINE_NUMBER
    module.words = lookup.StaticHashTable(
        lookup.TextFileInitializer(WORDS, tf.string, whole, tf.int64, number), -1
    )
    module.sizes = lookup.StaticHashTable(lookup.KeyValueTensorInitializer(["big"], [9]), 0)
    module.seen = lookup.experimental.MutableHashTable(tf.string, tf.int32, 0)
    module.seen.insert(["cat"], [3])

    def serve(word: Any) -> Any:
        return {"id": module.words.lookup(word), "seen": module.seen.lookup(word)}

    def size(word: Any) -> Any:
        return {"size": module.sizes.lookup(word)}

    spec = tf.TensorSpec([None], tf.string, "word")
    save(module, path, serving_default=(serve, spec), size=(size, spec))


def version_one(path: str) -> None:
    """A reference variable, a v1 loop, two sets of tags, and signatures with an inner and a sparse input."""
    v1.disable_control_flow_v2()
    with v1.Session(graph=tf.Graph()) as session:
        scale = v1.Variable(2.0, name="scale", use_resource=False)
        raw = v1.placeholder(tf.float32, [None], "raw")
        inner = tf.abs(raw, "inner")
        y = tf.identity(
            tf.while_loop(lambda i, _: i < 3, lambda i, x: (i + 1, x * scale), (0, inner))[1], "y"
        )
        sparse = v1.sparse_placeholder(tf.float32, name="sparse")
        total = tf.reduce_sum(sparse.values, name="total")
        session.run(scale.initializer)
        predict = v1.saved_model.predict_signature_def
        signatures = {
            "serving_default": predict({"x": raw}, {"y": y}),
            "from_inner": predict({"x": inner}, {"y": y}),
            "total": predict({"entries": sparse}, {"total": total}),
        }
        builder = v1.saved_model.Builder(path)
        builder.add_meta_graph_and_variables(session, ["train"], {"only": signatures["total"]})
        builder.add_meta_graph(["serve"], signatures)
        builder.save()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path(WORDS).write_text("the\ncat\nsat\n")
        for make in (affine, counter, lookups, version_one):
            name = make.__name__
            make(name)
            shutil.rmtree(TARGET / name, ignore_errors=True)
            shutil.copytree(name, TARGET / name, ignore=shutil.ignore_patterns("fingerprint.pb"))
