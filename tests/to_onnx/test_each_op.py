"""Each op that converts, in ONNX Runtime, against what TensorFlow answered."""

import pytest

import tfcall_opt
from kernels.answers import FAILS, recorded
from kernels.closeness import agree, is_extreme, is_settled
from kernels.runs import built, operands_of
from tfcall_opt.running.onnx_runtime import OnnxModel
from tools.onnx_ops import converted_ops

# One case with fixed sizes and one with open ones, each in another opset.
WAYS = [(lambda array: array.shape, 0), (lambda array: (None,) * array.ndim, 23)]
# The runtime adds in another order, and has its own approximations.
SLACK = 16
# No recorded case converts: an axis is fed, a result is reserved for training, or a pattern is no set.
UNFIT = {"Concat", "Reverse", "FusedBatchNormV3", "StaticRegexReplace"}


def is_plain(array):
    """Whether the runtime exchanges it with numpy, and computes with all its digits."""
    is_text = array.dtype == object and all(text.isascii() for text in array.flat)
    return is_text or array.dtype.kind in "biu" or array.dtype.name in ("float16", "float32")


def cases_of(name):
    return [
        (case, answer)
        for case, answer in recorded(name)
        if answer is not FAILS
        and is_settled(case)
        and not is_extreme(case)
        and case.attrs.get("incompatible_shape_error", True)
        and all(map(is_plain, (*operands_of(case), *answer)))
    ]


def answer_to(case, shape, opset, path):
    """None if it is refused. Integers and single strings after the first operand are settings."""
    operands = operands_of(case)

    def is_constant(array):
        is_setting = array.dtype.kind == "i" or (array.dtype == object and not array.ndim)
        return is_setting and array is not operands[0]

    module, _ = built(case, is_constant, shape)
    try:
        module.run(f"convert-tf-to-onnx{{opset={opset}}}")
    except tfcall_opt.OptError:
        return None
    module.save(path)
    request = {f"input_{at}": x for at, x in enumerate(x for x in operands if not is_constant(x))}
    return [*OnnxModel(str(path)).call("serving_default", request).values()]


@pytest.mark.parametrize("name", [name for name in converted_ops() if cases_of(name) and name not in UNFIT])
def test_an_op_gives_what_tensorflow_gave(name, path):
    ways = [*WAYS]
    for case, theirs in cases_of(name):
        if ways and (ours := answer_to(case, *ways[0], path)) is not None:
            assert agree(ours, theirs, case, SLACK), case
            del ways[0]
    assert len(ways) < len(WAYS)
