"""Making a module that was read into what the user chose: its signatures, its ends, and their names."""

from __future__ import annotations

from tfcall_opt.dialects.tf.saved_model import SEMANTICS
from tfcall_opt.dialects.tf.signatures import Ends, choose_signatures, keys_of, listing, signatures_of
from tfcall_opt.formats import detect
from tfcall_opt.formats.tensorflow.choice import STATED_DEFAULTS, ModelChoice
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import Diagnostic, OptError
from tfcall_opt.rewrite.dead_symbols import erase_dead_symbols
from tfcall_opt.transforms.ends.cutting import cut, drop_leftovers
from tfcall_opt.transforms.ends.editing import ends_named, ends_of
from tfcall_opt.transforms.ends.fixing import fix_inputs
from tfcall_opt.transforms.ends.guarding import Kept, kept_for_assertions
from tfcall_opt.transforms.ends.renaming import rename


class _KeptWarning(Diagnostic):
    """It holds only until the next pipeline has run."""

    def __init__(self, kept: Kept) -> None:
        parts = [f"the input{'s' * (len(kept.inputs) > 1)} {listing(kept.inputs)}"] * bool(kept.inputs)
        parts += [f"{kept.weights} weight{'s' * (kept.weights > 1)}"] * bool(kept.weights)
        message = f"the cut keeps {' and '.join(parts)} only for assertions such as this one"
        super().__init__("warning", f"{message}; --tf-strip-assertions removes them", kept.assertion.location)
        self.inputs = kept.inputs


def apply_choice(root: Operation, context: Context, choice: ModelChoice, format: str) -> None:
    """`root` is valid, and was read from that format."""
    if not root.info.is_symbol_table:
        raise OptError("this is no module, so it has no inputs or outputs to choose", root.location)
    if format not in detect.MODELS:
        _keep_chosen_signatures(root, context, choice)
    needs_cut = choice.cuts and not (format == detect.GRAPHDEF and _was_cut_in_reading(root, choice))
    if needs_cut:
        cut(root, context, choice.inputs, choice.outputs)
    if choice.constants:
        fix_inputs(root, context, choice.constants)
    if needs_cut or choice.constants:
        root.attrs = root.attrs.without(STATED_DEFAULTS)
        if choice.cuts:
            drop_leftovers(root, context, choice.inputs)
    _warn_of_idle_inputs(root, context, choice)
    if choice.renames:
        rename(root, choice.renames)
    context.forget_analyses()
    if choice.cuts:
        _warn_of_assertions(root, context)


def finish_cut(root: Operation, context: Context, choice: ModelChoice) -> None:
    """After passes: drop what only assertions kept, as far as those have gone."""
    earlier = [warning for warning in context.warnings if isinstance(warning, _KeptWarning)]
    if earlier:
        context.warnings[:] = [warning for warning in context.warnings if warning not in earlier]
        wanted = {dict(choice.renames).get(name, name) for name in choice.inputs}
        keys = {key for function in signatures_of(root).values() for key in keys_of(function).inputs}
        drop_leftovers(root, context, wanted | keys.difference(*[warning.inputs for warning in earlier]))
        _warn_of_assertions(root, context)


def _warn_of_idle_inputs(root: Operation, context: Context, choice: ModelChoice) -> None:
    for name in choice.inputs:
        ends = [
            end for function in signatures_of(root).values() for end in ends_named(name, ends_of(function)[0])
        ]
        if ends and not any(end.value.uses for end in ends):
            context.warn(f"--inputs names '{name}', which no output needs", root.location)


def _warn_of_assertions(root: Operation, context: Context) -> None:
    for function in dict.fromkeys(signatures_of(root).values()):
        if kept := kept_for_assertions(function, context):
            context.warnings.append(_KeptWarning(kept))


def _was_cut_in_reading(root: Operation, choice: ModelChoice) -> bool:
    """As a GraphDef is, unless a name is inside a call or its variables were given values."""
    ends = [Ends.of(function) for function in signatures_of(root).values()]
    names = {name for each in ends for side in each for name in side}
    wanted = {name.removesuffix(":0") for name in (*choice.inputs, *choice.outputs)}
    return SEMANTICS not in root.attrs and wanted <= names


def _keep_chosen_signatures(root: Operation, context: Context, choice: ModelChoice) -> None:
    """So that the passes see only those. Outside a SavedModel, public functions may call each other."""
    if SEMANTICS not in root.attrs or not (signatures := signatures_of(root)):
        return
    keys = choose_signatures([*signatures], choice.signatures, choice.wants_one_signature, root.location)
    if unwanted := {*signatures.values()} - {signatures[key] for key in keys}:
        for function in unwanted:
            function.erase()
        context.forget_analyses()
        erase_dead_symbols(root, context.symbols)
        context.forget_analyses()
