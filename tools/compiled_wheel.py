"""Build a wheel in which mypyc has compiled the modules that most time is spent in. Needs a C compiler.

pip install '.[compile]'
python -m tools.compiled_wheel dist/
"""

from __future__ import annotations

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Python code cannot subclass a compiled class, and types and attributes need their metaclass. So what
# plugins, dialects and formats extend is left out.
COMPILED = {
    "ir": "cloning context core invariants locations symbols",
    "analysis": "callgraph dominance guards verify",
    "rewrite": "folding greedy rewriter",
    "inline": "splice",
    "formats/text": "file_parser",
    "syntax": "attribute_parser elements_parser generic lines location_aliases"
    " location_parser names parser printer reader scanner scopes state type_parser",
    "dialects/tf/executor": "joining lifting",
    "dialects/tf/patterns": "matching",
}
_SETUP = """
from mypyc.build import mypycify
from setuptools import setup

setup(ext_modules=mypycify({arguments}, opt_level="2", debug_level="0", group_name="tfcall_opt.compiled"))
"""


def build(destination: Path) -> None:
    """Works in a copy, so that the checkout stays pure."""
    with tempfile.TemporaryDirectory() as scratch:
        copy, skipped = Path(scratch), shutil.ignore_patterns("__pycache__")
        for folder in ("tfcall_opt", "passes"):
            shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=skipped)
        for file in ("pyproject.toml", "README.md", "NOTICE"):
            shutil.copy(ROOT / file, copy)
        files = [
            f"tfcall_opt/{folder}/{name}.py" for folder, names in COMPILED.items() for name in names.split()
        ]
        (copy / "setup.py").write_text(
            _SETUP.format(arguments=["--config-file=", "--follow-imports=silent", *files])
        )
        options = ["--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir", str(destination.resolve())]
        subprocess.run([sys.executable, "-m", "pip", "wheel", *options, "."], cwd=copy, check=True)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]))
