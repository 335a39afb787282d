"""What TensorFlow answered to the cases."""

import json
import os
from functools import cache
from pathlib import Path

import numpy

import tfcall_opt.dialects.tf.kernels.lookup  # noqa: F401 (registers the kernels)
from kernels.cases import case
from tfcall_opt.dialects.tf.kernels.base import KERNELS
from tfcall_opt.transforms.decompose.table import decompositions

KEPT_ANSWERS = Path(__file__).with_name("answers.jsonl")
ANSWERS = Path(os.environ.get("KERNEL_ANSWERS", KEPT_ANSWERS))
FAILS = "fails"
OPS = sorted(name.removeprefix("tf.") for name in {*KERNELS, *decompositions().by_name})


def dtype_name(array):
    return "string" if array.dtype == object else array.dtype.name


def spelled(array):
    if array.dtype.names:
        array = array.view(array.dtype[0])
    content = [text.hex() for text in array.flat] if array.dtype == object else array.tobytes().hex()
    return dtype_name(array), array.shape, content


def _unspelled(dtype, shape, content):
    if dtype == "string":
        return numpy.array([*map(bytes.fromhex, content)], object).reshape(shape)
    return numpy.frombuffer(bytes.fromhex(content), dtype).reshape(shape)


@cache
def record():
    return dict(map(json.loads, ANSWERS.read_text().splitlines())) if ANSWERS.exists() else {}


@cache
def recorded(name):
    """Pairs of a case and its results, or `FAILS`."""
    return [
        (case(name, int(seed)), FAILS if answer == FAILS else [_unspelled(*array) for array in answer])
        for seed, answer in record().get(name, {}).items()
    ]
