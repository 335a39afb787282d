"""Answering the flags that only ask a question, such as `--help`."""

from __future__ import annotations

from tfcall_opt.dialects import KNOWN_DIALECTS
from tfcall_opt.driver.listing import list_passes
from tfcall_opt.driver.settings import FLAGS, Settings
from tfcall_opt.version import __version__


def answer(settings: Settings) -> str:
    if settings.version:
        return f"tfcall-opt {__version__}"
    if settings.show_dialects:
        return f"Available Dialects: {','.join(KNOWN_DIALECTS)}"
    passes = list_passes(settings.registry(), with_options=settings.list_passes)
    return f"{_help()}\n\n{passes}" if settings.help else passes


def _help() -> str:
    import click

    options: list[click.Parameter] = [
        click.Option(
            [*filter(None, (flag.short, flag.name)), flag.field],
            is_flag=not flag.value,
            metavar=flag.value or None,
            help=flag.help,
        )
        for flag in FLAGS
    ]
    command = click.Command(
        "tfcall-opt",
        params=options,
        add_help_option=False,
        options_metavar="[PASSES] [OPTIONS] [INPUTS]",
        help="Run passes, in the order given, over a SavedModel, a GraphDef or TensorFlow's MLIR, and write"
        " the result. Without an input, read standard input."
        ' A pass takes options as --pass=a=1 or --pass="a=1 b=2".\n\n'
        "\b\nFor example:\n"
        "  tfcall-opt model/ --flatten --emit=saved-model -o flat/\n"
        "  tfcall-opt model/ --freeze --simplify -o frozen.pb\n"
        "  tfcall-opt model.mlir --inline --explain",
    )
    return click.Context(command, info_name=command.name).get_help()
