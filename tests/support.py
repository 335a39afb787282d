import os
import re
import sysconfig
from pathlib import Path

from tools.pass_reference import cases_in

ROOT = Path(__file__).resolve().parent.parent
TENSOR = "tensor<4xf32>"
_NOT_MODULES = ("verifier", "ir-dumps-as-input", "flags-information")


def environment(**extra):
    """For commands that use this checkout's code and this interpreter's scripts."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "COLUMNS")}
    return {**inherited, "PYTHONPATH": str(ROOT), "PATH": path, **extra}


def plain(drawn):
    """What was drawn on a terminal, without its colours."""
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", drawn)


def function(head, *callees, attributes=""):
    """A function that calls each callee in turn and takes the sine."""
    lines = [
        f'  %{index + 1} = "tf.PartitionedCall"(%{index}) <{{f = @{callee}}}> : ({TENSOR}) -> {TENSOR}'
        for index, callee in enumerate(callees)
    ]
    lines += [f'  %s = "tf.Sin"(%{len(callees)}) : ({TENSOR}) -> {TENSOR}', f"  return %s : {TENSOR}"]
    return "\n".join([f"func.func {head}(%0: {TENSOR}) -> {TENSOR} {attributes} {{", *lines, "}\n"])


INLINABLE = function("private @leaf") + function("@main", "leaf")
PINNED = function("private @leaf", attributes="attributes {tf._noinline = true}") + function("@main", "leaf")


def lit_cases():
    """Each piece of a lit test that is one valid module."""
    paths = [path for path in sorted((ROOT / "tests/lit").glob("*.mlir")) if path.stem not in _NOT_MODULES]
    return [case for path in paths for case in cases_in(path)]
