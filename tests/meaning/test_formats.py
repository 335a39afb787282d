"""Random programs go through each format, and what was written is run beside them."""

import random
from functools import cache

import numpy
import pytest

from meaning.behaviour import REQUESTS
from meaning.programs import Program
from oracle import command

SIMPLIFY = ("--freeze", "--simplify")


@cache
def sample(seed, is_constant):
    return str(Program(random.Random(seed), portable=True, constant=is_constant))


def check(folder, seed, is_constant, flags, name):
    (folder / "program.mlir").write_text(sample(seed, is_constant))
    for index, request in enumerate(REQUESTS):
        numpy.savez(folder / f"{index}.npz", **{f"input_{at}": array for at, array in enumerate(request)})
    requests = [f"--check-with={folder}/{index}.npz" for index in range(len(REQUESTS))]
    return command(
        folder / "program.mlir",
        "--tf-region-control-flow-to-functional",
        *flags,
        *requests,
        "-o",
        folder / f"{seed}{name}",
    )


CASES = [
    (False, ["--emit=saved-model"], ""),
    (False, ["--flatten", "--emit=saved-model"], ""),
    (False, [*SIMPLIFY, "--emit=saved-model"], ""),
    (False, [*SIMPLIFY, "--tf-strip-assertions", "--emit=bytecode"], ".mlirbc"),
    (True, ["--freeze", "--emit=graphdef"], ".pb"),
    (True, [*SIMPLIFY, "--emit=graphdef"], ".pbtxt"),
    (True, [], ".onnx"),
    (False, ["--tf-functional-to-executor-conversion", "--emit=saved-model"], ""),
]


@pytest.mark.parametrize(("is_constant", "flags", "suffix"), CASES, ids=str)
def test_a_written_program_gives_the_same_answers(tmp_path, is_constant, flags, suffix):
    first = 6 * CASES.index((is_constant, flags, suffix))
    for seed in range(first, first + 6):
        status, said = check(tmp_path, seed, is_constant, flags, suffix)
        assert status == 0, (seed, said)
