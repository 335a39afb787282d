"""Holding what a test wrote to the answers of what it began with, as --check does."""

import contextlib
import io
import os

from tfcall_opt import OptError, cli
from tfcall_opt.driver.opening import open_result, read_back
from tfcall_opt.formats import detect
from tfcall_opt.formats.reading import open_input
from tfcall_opt.formats.writing import Target
from tfcall_opt.running.comparing import Standard, Trial
from tfcall_opt.running.interpreted import InterpretedModel


def command(*arguments):
    """Runs the command in this process. Gives its status and what it said."""
    with contextlib.redirect_stderr(io.StringIO()) as said:
        return cli.run([*map(str, arguments)]), said.getvalue()


def assert_same_answers(original, result, *flags):
    """Of two files or folders. `flags` are the command's, such as --outputs=y or --check-with=FILE."""
    status, said = command(result, "--check-against", original, *flags, "-o", os.devnull)
    assert status == 0, said


def answers_of(module, requests=(), *, one_signature=False, **standard):
    """For `difference`. Give a module that no pass will change. Without `requests`, they are made up."""
    program = module._program
    model = InterpretedModel(program.op, program.context, program.choice)
    if one_signature:
        model.keep_one()
    return Trial(model, {f"request {at}": each for at, each in enumerate(requests)}, Standard(**standard))


def _format_of(path):
    """What is no input can only be ONNX."""
    try:
        return open_input(str(path)).format
    except OptError:
        return detect.ONNX


def difference(answers, module, written=None):
    """Empty if the module, or what was written of it at a path, gives these answers."""
    program = module._program
    if written is None:
        return answers.judge(open_result(program)).difference
    return answers.judge(
        read_back(Target(str(written), _format_of(written), False, None), program)
    ).difference


def save_and_run(module, path, requests=(), **options):
    """`Module.save`, and the file must answer as the module does."""
    module.save(path, **options)
    answers = answers_of(module, requests, one_signature=_format_of(path) in (detect.GRAPHDEF, detect.ONNX))
    assert not (found := difference(answers, module, path)), found
