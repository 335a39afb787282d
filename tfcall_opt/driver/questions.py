"""Answering the flags that only ask a question, such as `--help`."""

from __future__ import annotations

import textwrap

from tfcall_opt.dialects import KNOWN_DIALECTS
from tfcall_opt.driver.flags import Flag, Heading
from tfcall_opt.driver.listing import list_passes
from tfcall_opt.driver.settings import Settings
from tfcall_opt.pipeline.registry import Registry
from tfcall_opt.version import __version__

_USAGE = """\
Usage: tfcall-opt [INPUT] [PASSES] [OPTIONS]

Run passes, in the order given, over a SavedModel, a GraphDef, a checkpoint or
TensorFlow's MLIR, and write the result. With no input, read standard input.
"""
_JOBS = (
    ("model/ --info", "Look at a model."),
    ("model/ -o model.onnx --check", "Convert to ONNX, and compare."),
    ("model/ --freeze --simplify -o frozen.pb", "Make one small GraphDef."),
    ("model/ --quantize -o small.pb", "Store weights in 8 bits."),
    ("model/ --run request.npz", "Run a model."),
    ("model.mlir --inline --explain", "Inline calls, and say why any stay."),
)
_COMMON_PASSES = (
    *("inline", "flatten", "freeze", "simplify", "quantize"),
    *("convert-tf-to-onnx", "convert-tf-to-stablehlo"),
)
_WIDTH = 79


def answer(settings: Settings) -> str:
    if settings.version:
        return f"tfcall-opt {__version__}"
    if settings.show_dialects:
        return f"Available Dialects: {','.join(KNOWN_DIALECTS)}"
    if settings.list_passes:
        return list_passes(settings.registry())
    return _help(settings.registry(), is_whole=settings.help_hidden)


def _help(registry: Registry, *, is_whole: bool) -> str:
    import click

    page = click.HelpFormatter(width=_WIDTH)
    page.write(_USAGE)
    with page.section("Common jobs"):
        for words, job in _JOBS:
            page.write(f"  # {job}\n  tfcall-opt {words}\n")
    common = [name for name in _COMMON_PASSES if name in registry]
    with page.section('Passes, which take options as --pass=a=1 or --pass="a=1 b=2"'):
        page.write_dl([(f"--{name}", registry.find(name).summary()) for name in common])
    for heading, flags in _groups().items():
        if is_whole or not heading.is_hidden:
            with page.section(heading.title):
                page.write_dl([(_spelled(flag), flag.help) for flag in flags], col_max=24)
    others = " ".join([f"--{name}" for name in registry.names() if name not in common])
    with page.section("Other passes, which --list-passes describes"):
        lines = textwrap.wrap(others, _WIDTH - 2, break_on_hyphens=False, break_long_words=False)
        page.write("\n".join([f"  {line}" for line in lines]))
    return page.getvalue()


def _groups() -> dict[Heading, list[Flag[object]]]:
    groups: dict[Heading, list[Flag[object]]] = {}
    for field in vars(Settings).values():
        if isinstance(field, Heading):
            groups[field] = []
        elif isinstance(field, Flag):
            groups[next(reversed(groups))].append(field)
    return groups


def _spelled(flag: Flag[object]) -> str:
    return ", ".join(filter(None, (flag.short, flag.name))) + f" {flag.value}" * bool(flag.value)
