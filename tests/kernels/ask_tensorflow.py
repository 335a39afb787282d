"""Records what TensorFlow's CPU kernels answer to the seeded cases. The tests need only the record.

    PYTHONPATH=.:tests python -m kernels.ask_tensorflow [OP...]

This keeps a few small answers in answers.jsonl. If KERNEL_ANSWERS names another file, the answers to all
of 100 cases go there, and the tests read them from there.
"""

import inspect
import json
import os
import re
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from multiprocessing import get_context

import numpy

from kernels.answers import ANSWERS, FAILS, KEPT_ANSWERS, OPS, record, spelled
from kernels.cases import case
from kernels.closeness import is_settled
from kernels.runs import arguments, dtypes_of, folded
from tfcall_opt.transforms.folding.foldable import FOLDABLE

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
import tensorflow as tf
from tensorflow.compiler.tf2xla.ops import gen_xla_ops

# What is kept in the repository: for each op so many small answers, folds among them, and failures.
KEPT, KEPT_FOLDS, KEPT_FAILURES, MAX_ELEMENTS = 6, 4, 2, 48
KEPT_IMAGES, MAX_IMAGE_ELEMENTS = 24, 600
IMAGE_FILES = "DecodeImage", "DecodeJpeg", "DecodePng"
ONLY_IN_XLA = r"Xla\w+|Segment\w+V2"


def _tensor(array, dtype):
    return tf.bitcast(array, dtype) if dtype.startswith("q") else tf.constant(array, dtype)


def _arrays(result):
    if isinstance(result, list | tuple):
        return [array for part in result for array in _arrays(part)]
    return [numpy.asarray(result.numpy(), object if result.dtype == tf.string else None)]


def answer(case):
    """None if TensorFlow defines the op for such operands, but has no CPU kernel for them."""
    function = getattr(gen_xla_ops if case.name.startswith("Xla") else tf.raw_ops, case.name)
    parameters, operands = inspect.signature(function).parameters, []
    for argument, given in arguments(case):
        tensors = [*map(_tensor, given, dtypes_of(case, argument, given))]
        operands.append(tensors if argument.is_list else tensors[0])
    attrs = {name.replace("squeeze_dims", "axis"): value for name, value in case.attrs.items()}
    given = dict(zip(parameters, operands, strict=False)) | {k: attrs[k] for k in attrs if k in parameters}
    run = tf.function(jit_compile=True) if re.fullmatch(ONLY_IN_XLA, case.name) else lambda call: call
    try:
        return _arrays(run(lambda: function(**given))())
    except (tf.errors.NotFoundError, tf.errors.UnimplementedError):
        return None
    except (tf.errors.OpError, ValueError):
        return FAILS


def _all_answers(name, seeds):
    answers = {seed: answer(case(name, seed)) for seed in seeds}
    return {seed: x if x is FAILS else [*map(spelled, x)] for seed, x in answers.items() if x}


def _few_answers(name, seeds):
    """The first that are small, whatever we make of them. Of an op that is folded, some must be folds."""
    count, largest = (KEPT_IMAGES, MAX_IMAGE_ELEMENTS) if name in IMAGE_FILES else (KEPT, MAX_ELEMENTS)
    wanted = Counter(answers=count, failures=KEPT_FAILURES, folds=KEPT_FOLDS * (f"tf.{name}" in FOLDABLE))
    answers = {}
    for seed in seeds:
        made = case(name, seed)
        kinds = ["folds"] * bool(wanted["folds"] and folded(made)) + ["answers"] * bool(is_settled(made))
        theirs = kinds and answer(made)
        if theirs is FAILS:
            kinds = ["failures"]
        elif not theirs or not 0 < sum(x.size for x in theirs) <= largest:
            continue
        if any(wanted[kind] for kind in kinds):
            answers[seed] = theirs if theirs is FAILS else [*map(spelled, theirs)]
            wanted -= Counter(kinds)
        if not wanted["answers"] + wanted["folds"]:
            break
    return answers


def _apart(ask, name, seeds):
    """In a process of its own, since some malformed operands make TensorFlow abort."""
    try:
        with ProcessPoolExecutor(1, get_context("fork")) as pool:
            return pool.submit(ask, name, seeds).result()
    except BrokenProcessPool:
        if len(seeds) == 1:
            return {}
        first = _apart(ask, name, seeds[: len(seeds) // 2])
        is_enough = ask is _few_answers and len(first) >= KEPT
        return first if is_enough else first | _apart(ask, name, seeds[len(seeds) // 2 :])


def main(names):
    ask, count = (_few_answers, 400) if ANSWERS == KEPT_ANSWERS else (_all_answers, 100)
    answers = record() | {name: _apart(ask, name, range(count)) for name in names or OPS}
    lines = [json.dumps([name, answers[name]], separators=(",", ":")) for name in OPS if name in answers]
    ANSWERS.write_text("\n".join([*lines, ""]))


if __name__ == "__main__":
    main(sys.argv[1:])
