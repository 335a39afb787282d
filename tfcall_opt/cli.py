"""The `tfcall-opt` command: its flags, and the life of its process."""

from __future__ import annotations

import gc
import os
import sys
from typing import Any, NoReturn

import click

from tfcall_opt import __version__
from tfcall_opt.driver.arguments import lift_pass_flags
from tfcall_opt.driver.files import STANDARD_STREAM, write_text
from tfcall_opt.driver.session import run_session
from tfcall_opt.driver.settings import FAILURE, SUCCESS, Settings
from tfcall_opt.ir.diagnostics import OptError

_INTERRUPTED = 130

_SWITCHES = {
    "--split-input-file": "Treat the pieces between `// -----` lines, or IR dumps, as separate inputs.",
    "--in-place": "Replace each input file by its result.",
    "--diff": "Show what would change in each input, and write nothing.",
    "--explain": "Say what became of each call, and why.",
    "--fail-on-calls": "Exit with status 3, and write no output, if a call or launch_func remains.",
    "--print-call-graph": "Draw the final call graph on standard error.",
    "--verify-diagnostics": "Check the diagnostics against the input's expected-error comments.",
    "--verify-each": "Verify after every pass, not only after the last.",
    "--mlir-print-op-generic": "Print every op in generic form.",
    "--mlir-print-debuginfo": "Print locations.",
    "--mlir-print-local-scope": "Print attributes and locations in place, without aliases.",
    "--mlir-print-ir-before-all": "Print the IR before every pass.",
    "--mlir-print-ir-after-all": "Print the IR after every pass.",
    "--mlir-print-ir-after-change": "Print the IR after a pass only if the pass changed it.",
    "--mlir-print-ir-module-scope": "In these dumps, print the whole module.",
    "--mlir-timing": "Report the time that each pass took.",
    "--mlir-pass-statistics": "Report what each pass did.",
    "--dump-pass-pipeline": "Print the pipeline, with all options, before running it.",
    "--list-passes": "List the passes and their options, and exit.",
    "--show-dialects": "List the dialects that are known, and exit.",
    "--version": "Print the version and exit.",
    "--help": "Print this text and exit.",
}


def _options() -> list[click.Parameter]:
    def valued(names: str, metavar: str, help: str, **settings: Any) -> click.Option:
        return click.Option(names.split(), metavar=metavar, help=help, **settings)

    natural = click.IntRange(0)
    return [
        click.Argument(["inputs"], nargs=-1),
        valued("-o --output", "FILE", "Write here in place of standard output."),
        valued("--out-dir", "DIR", "Write each result to a file of its input's name in this folder."),
        valued("-j --jobs", "N", "Work on this many files at once.", type=click.IntRange(1), default=1),
        valued("-p --pass-pipeline", "TEXT", "Run a pipeline, such as 'builtin.module(inline,symbol-dce)'."),
        valued("--load-pass-plugin", "FILE_OR_MODULE", "Register the passes in Python code.", multiple=True),
        valued("--report", "FILE", "Write what --explain says as JSON."),
        valued("--call-graph", "FILE", "Write the final call graph as Graphviz DOT."),
        valued("--mlir-elide-elementsattrs-if-larger", "N", "Leave out larger constants.", type=natural),
        valued("--mlir-print-ir-before", "PASSES", "Print the IR before these passes.", multiple=True),
        valued("--mlir-print-ir-after", "PASSES", "Print the IR after these passes.", multiple=True),
        *[click.Option([name], is_flag=True, help=help) for name, help in _SWITCHES.items()],
    ]


def run(arguments: list[str]) -> int:
    """Do what the arguments say, and return the exit status."""
    command = click.Command(
        "tfcall-opt",
        params=_options(),
        add_help_option=False,
        options_metavar="[PASSES] [OPTIONS]",
        help="Run passes over TensorFlow MLIR, in the order given, and print the result. Without an input"
        ' file, read standard input. A pass takes options as --pass=a=1 or --pass="a=1 b=2".',
    )
    try:
        options = [option for option in command.params if isinstance(option, click.Option)]
        takes_value = {name: not option.is_flag for option in options for name in option.opts}
        passes, rest = lift_pass_flags(arguments, takes_value)
        context = command.make_context("tfcall-opt", rest)
        values = dict(context.params)
        asked = [name for name in ("help", "version", "list_passes", "show_dialects") if values.pop(name)]
        settings = Settings(passes=passes, known_flags=tuple(takes_value), **values)
        if not asked:
            return run_session(settings)
        write_text(STANDARD_STREAM, [_answer(asked[0], context, settings), "\n"])
    except click.ClickException as error:
        print(OptError(f"{error.format_message()} See --help."), file=sys.stderr)
        return FAILURE
    except OptError as error:
        print(error, file=sys.stderr)
        return FAILURE
    return SUCCESS


def _answer(question: str, context: click.Context, settings: Settings) -> str:
    from tfcall_opt.dialects import KNOWN_DIALECTS
    from tfcall_opt.driver.listing import list_passes

    if question == "version":
        return f"tfcall-opt {__version__}"
    if question == "show_dialects":
        return f"Available Dialects: {','.join(KNOWN_DIALECTS)}"
    passes = list_passes(settings.registry(), with_options=question == "list_passes")
    return f"{context.get_help()}\n\n{passes}" if question == "help" else passes


def main() -> NoReturn:
    """A module is millions of objects that live to the end: collecting or freeing them only costs time."""
    gc.disable()
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
        sys.stderr.flush()
    except BrokenPipeError:
        status = SUCCESS
    except KeyboardInterrupt:
        status = _INTERRUPTED
    os._exit(status)
