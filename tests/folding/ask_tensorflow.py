"""Compares every kernel with TensorFlow's, on random operands. The tests need only what this has recorded.

PYTHONPATH=. python tests/folding/ask_tensorflow.py 200 [OP...]    # that many cases for each op
PYTHONPATH=. python tests/folding/ask_tensorflow.py record         # rewrite answers.jsonl
"""

import inspect
import json
import sys

import numpy
import tensorflow as tf
from kernel_cases import case
from kernel_runs import ANSWERS, OPS, arguments, dtype_name, folded, is_close, spelled

RECORDED_PER_OP, MAX_RECORDED_ELEMENTS = 4, 24


def answer(case):
    """None if TensorFlow defines the op for these dtypes, but has no CPU kernel for them."""

    def tensor(given):
        return [*map(tensor, given)] if isinstance(given, list) else tf.constant(given, dtype_name(given))

    function = getattr(tf.raw_ops, case.name)
    operands = zip(
        inspect.signature(function).parameters, map(tensor, arguments(case).values()), strict=False
    )
    attrs = {name.replace("squeeze_dims", "axis"): value for name, value in case.attrs.items()}
    try:
        results = function(**dict(operands), **attrs)
    except (tf.errors.NotFoundError, tf.errors.UnimplementedError):
        return None
    results = results if isinstance(results, list | tuple) else [results]
    return [numpy.asarray(x.numpy(), object if x.dtype == tf.string else None) for x in results]


def compare(count, names):
    compared = wrong = 0
    for name in names:
        for seed in range(count):
            made = case(name, seed)
            try:
                theirs = (ours := folded(made)) and answer(made)
                is_right = not theirs or all(is_close(a, b, made) for a, b in zip(ours, theirs, strict=True))
            except tf.errors.OpError as error:
                theirs, is_right = error.message, False
            compared, wrong = compared + bool(theirs), wrong + (not is_right)
            if not is_right:
                print(f"{seed} {made}\n  ours: {ours}\n  TensorFlow's: {theirs}")
    print(f"{compared} folds compared, {wrong} differ")
    return wrong


def record():
    with ANSWERS.open("w") as file:
        for name in OPS:
            answers = {}
            for seed in range(1000):
                ours = folded(case(name, seed))
                is_telling = ours and 0 < sum(x.size for x in ours) <= MAX_RECORDED_ELEMENTS
                if is_telling and (theirs := answer(case(name, seed))):
                    answers[seed] = [*map(spelled, theirs)]
                if len(answers) == RECORDED_PER_OP:
                    break
            print(json.dumps([name, answers], separators=(",", ":")), file=file)


if __name__ == "__main__":
    sys.exit(record() if sys.argv[1] == "record" else compare(int(sys.argv[1]), sys.argv[2:] or OPS) > 0)
