"""Writes docs/passes.md from each pass's docstring and options, and the first case of its lit test.

Run it from the repository's root: `python -m tools.pass_reference`.
"""

import contextlib
import inspect
import io
import re
from pathlib import Path

import tfcall_opt
from tfcall_opt import Pass
from tfcall_opt.driver.listing import describe_options
from tfcall_opt.passes import new_registry
from tfcall_opt.transforms.flattening import FlatteningPass

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/passes.md"
INTRODUCTION = """# Passes

<!-- Written by tools/pass_reference.py from the passes and their lit tests. Edit those. -->

Each pass is a flag, and a name in `--pass-pipeline`. [The command](command.md) has the syntax of options.
A pass that runs on `func.func` is applied to each function of the module.
"""


def cases_in(path: Path) -> list[str]:
    """The pieces of a lit test, without their comments."""
    pieces = path.read_text("utf-8").split("// -----\n")
    return [re.sub(r"(?m)^ *//.*\n", "", piece).strip() + "\n" for piece in pieces]


def example(name: str) -> str:
    path = ROOT / f"tests/lit/{name}.mlir"
    flags = re.search(rf"--{name}(?:=(\S+))?( --mlir-print-debuginfo)?", path.read_text("utf-8"))
    assert flags, f"{path} does not run --{name}"
    module = tfcall_opt.parse(text := cases_in(path)[0])
    with contextlib.redirect_stderr(io.StringIO()) as messages:
        module.run(f"{name}{{{flags[1] or ''}}}")
    printed = messages.getvalue() or module.print(debuginfo=bool(flags[2]))
    return f"```mlir\n{text}```\n\n`{flags[0]}` prints:\n\n```mlir\n{printed.strip()}\n```"


def section(kind: type[Pass]) -> str:
    shared = [*describe_options(FlatteningPass)] if issubclass(kind, FlatteningPass) else []
    rows = [
        f"| `{default}` | {help} |"
        for default, help in describe_options(kind)
        if (default, help) not in shared
    ]
    table = ["\n".join(["| Option and default | Meaning |", "|---|---|", *rows])] if rows else []
    anchor = "any op" if kind.anchor == "any" else f"`{kind.anchor}`"
    return "\n\n".join(
        [
            f"## `--{kind.name}`",
            inspect.cleandoc(kind.__doc__ or ""),
            f"Runs on {anchor}." + " Takes the options of `--flatten` too." * bool(shared),
            *table,
            example(kind.name),
        ]
    )


def reference() -> str:
    registry = new_registry()
    kinds = [*map(registry.find, registry.names())]
    index = "\n".join(f"- [`--{kind.name}`](#--{kind.name})" for kind in kinds)
    return "\n\n".join([INTRODUCTION + "\n" + index, *map(section, kinds)]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
