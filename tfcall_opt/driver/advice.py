"""The command line, corrected so that it inlines the calls that stayed."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from copy import copy

from tfcall_opt.driver.reproducer import spell_options, spell_pipeline
from tfcall_opt.driver.settings import Settings
from tfcall_opt.passes.flatten import Flatten
from tfcall_opt.passes.inline import Inliner
from tfcall_opt.passes.tf_standard_pipeline import TfStandardPipeline
from tfcall_opt.pipeline.base import Nest, Pass, option_name
from tfcall_opt.pipeline.inlining import InliningPass
from tfcall_opt.pipeline.manager import MODULE, PassManager
from tfcall_opt.reports.calls import ONE_USE


def corrected_command(settings: Settings, manager: PassManager, fixes: Sequence[str]) -> list[str] | None:
    """Its words, or None if no fix applies. A fix is a pass's flag, or an option of the inlining passes."""
    kinds = [manager.registry.find(fix.removeprefix("--")) for fix in fixes if fix.startswith("--")]
    # Each of these options keeps no call by default.
    options = {fix.partition("=")[0] for fix in fixes if not fix.startswith("--")}
    if ONE_USE in fixes:
        # The copies that it makes have other names.
        options.add("only")
    inliner = Flatten if Flatten in kinds else Inliner

    def adjusted(step: Pass | Nest) -> Pass | Nest:
        if isinstance(step, Nest):
            return Nest(step.anchor, [*map(adjusted, step.steps)])
        if not _inlines(step):
            return step
        renewed = inliner(manager, {}) if isinstance(step, Inliner) else copy(step)
        return _with_defaults(step, renewed, options)

    root = Nest(MODULE, [*map(adjusted, manager.root.steps)])
    if Inliner in kinds or not any(map(_inlines, root.passes())):
        root.steps.append(inliner(manager, {}))
    _insert_before_inlining(root, [kind(manager, {}) for kind in kinds if not issubclass(kind, InliningPass)])
    if spell_pipeline(root) == spell_pipeline(manager.root):
        return None
    if settings.pass_pipeline is not None or settings.run_reproducer:
        words = ["--pass-pipeline", spell_pipeline(root)]
    else:
        words = ["=".join(filter(None, (f"--{step.name}", spell_options(step)))) for step in root.passes()]
    others, at = settings.other_words, settings.passes_at
    return ["tfcall-opt", *others[:at], *words, *others[at:]]


def _inlines(step: Pass) -> bool:
    return isinstance(step, InliningPass) or (isinstance(step, TfStandardPipeline) and step.enable_inliner)


def _with_defaults(old: Pass, new: Pass, options: Collection[str]) -> Pass:
    for field, declared in old.options.items():
        setattr(new, field, declared.default if option_name(field) in options else getattr(old, field))
    return new


def _insert_before_inlining(nest: Nest, added: Sequence[Pass]) -> None:
    for index, step in enumerate(nest.steps):
        if isinstance(step, Nest) and any(map(_inlines, step.passes())):
            _insert_before_inlining(step, added)
            return
        if isinstance(step, Pass) and _inlines(step):
            nest.steps[index:index] = added
            return
