"""Reading the driver's flags with click, and answering those that only ask a question."""

from __future__ import annotations

import click

from tfcall_opt.dialects import KNOWN_DIALECTS
from tfcall_opt.driver.flags import SHORT, SWITCHES, VALUED
from tfcall_opt.driver.settings import Settings
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.version import __version__

_MINIMUMS = {"--jobs": 1, "--mlir-elide-elementsattrs-if-larger": 0}
_REPEATABLE = ("--load-pass-plugin", "--mlir-print-ir-before", "--mlir-print-ir-after")


def _option(flag: str) -> click.Parameter:
    names = [*[short for short, long in SHORT.items() if long == flag], flag]
    if flag in SWITCHES:
        return click.Option(names, is_flag=True, help=SWITCHES[flag])
    kind = click.IntRange(_MINIMUMS[flag]) if flag in _MINIMUMS else None
    metavar, help = VALUED[flag]
    return click.Option(names, metavar=metavar, help=help, type=kind, multiple=flag in _REPEATABLE)


def apply_flags(settings: Settings, flags: list[str]) -> Settings | str:
    """The settings with these flags, or the text that answers a flag such as `--help`."""
    command = click.Command(
        "tfcall-opt",
        params=[*map(_option, [*VALUED, *SWITCHES])],
        add_help_option=False,
        options_metavar="[PASSES] [OPTIONS] [FILES]",
        help="Run passes over TensorFlow MLIR, in the order given, and print the result. Without a file,"
        ' read standard input. A pass takes options as --pass=a=1 or --pass="a=1 b=2".',
    )
    try:
        context = command.make_context("tfcall-opt", flags)
    except click.ClickException as error:
        raise OptError(error.format_message()) from None
    given = {name: value for name, value in context.params.items() if value is not None}
    settings = settings._replace(**{name: given[name] for name in Settings._fields if name in given})
    if given["version"]:
        return f"tfcall-opt {__version__}"
    if given["show_dialects"]:
        return f"Available Dialects: {','.join(KNOWN_DIALECTS)}"
    if given["help"] or given["list_passes"]:
        from tfcall_opt.driver.listing import list_passes

        passes = list_passes(settings.registry(), with_options=given["list_passes"])
        return f"{context.get_help()}\n\n{passes}" if given["help"] else passes
    return settings
