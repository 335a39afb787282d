"""Reproducers: MLIR text that carries its pipeline, in the resource that mlir-opt uses."""

from __future__ import annotations

from collections.abc import Iterable

from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.source import Source
from tfcall_opt.ir.spelling import quote
from tfcall_opt.pipeline.base import Nest, Pass, option_name, spell_value
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.pipeline.registry import Registry
from tfcall_opt.pipeline.text import parse_pipeline
from tfcall_opt.program import Program
from tfcall_opt.syntax.printer import PrintOptions
from tfcall_opt.syntax.scanner import Scanner

_GROUP, _OWNER = "external_resources", "mlir_reproducer"
_SWITCHES = "disable_threading", "verify_each"


def spell_options(step: Pass) -> str:
    """Only those that differ from their defaults, so that other tools can run the passes that they have."""
    spelled = {field: spell_value(getattr(step, field)) for field in step.options}
    changed = [field for field in spelled if spelled[field] != spell_value(step.options[field].default)]
    return " ".join([f"{option_name(field)}={spelled[field]}" for field in changed])


def spell_pipeline(step: Pass | Nest) -> str:
    if isinstance(step, Nest):
        return f"{step.anchor}({','.join(map(spell_pipeline, step.steps))})"
    options = spell_options(step)
    return f"{step.name}{{{options}}}" if options else step.name


def reproducer_text(
    program: Program, root: Nest, verifies_each: bool, options: PrintOptions
) -> Iterable[str]:
    """The module as it is now, with all its constants."""
    resources = program.context.resources
    earlier = resources.get(_GROUP, {})
    entries = {
        "pipeline": quote(spell_pipeline(root)),
        "disable_threading": "false",
        "verify_each": spell_value(verifies_each),
    }
    resources[_GROUP] = {**earlier, _OWNER: {**entries}}
    try:
        return program.print(options._replace(elide_above=None))
    finally:
        resources[_GROUP] = earlier


def take_reproducer(program: Program, registry: Registry, name: str) -> tuple[PassManager, bool]:
    """Remove the stored pipeline from the module. Gives it, and whether it asks for `--verify-each`."""
    entries = program.context.resources.get(_GROUP, {}).pop(_OWNER, {})
    for key, value in entries.items():
        if key not in ("pipeline", *_SWITCHES):
            raise OptError(f"{name} has the unknown key '{key}' in its {_OWNER}", program.op.location)
        if not isinstance(value, str) or value.startswith('"') == (key in _SWITCHES):
            wanted = "true or false" if key in _SWITCHES else "a string"
            raise OptError(f"'{key}' in the {_OWNER} of {name} must be {wanted}", program.op.location)
    if "pipeline" not in entries:
        program.context.warn(f"{name} stores no pipeline for --run-reproducer")
    text = Scanner(Source(str(entries.get("pipeline", '""')), name)).string()
    try:
        return PassManager(registry, parse_pipeline(text)), entries.get("verify_each") == "true"
    except OptError as error:
        found = error.diagnostic
        raise OptError(f"in the pipeline that {name} stores: {found.message}", found.location) from None
