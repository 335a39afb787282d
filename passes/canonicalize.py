from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.dialects import KNOWN_DIALECTS, new_context
from tfcall_opt.dialects.known import KnownDialect
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import has_body
from tfcall_opt.pipeline.base import Pass, PipelineBuilder, option, suggestion
from tfcall_opt.pipeline.spec import RawOption
from tfcall_opt.rewrite.greedy import GreedyOptions, canonicalize
from tfcall_opt.rewrite.patterns import CANONICAL, Pattern, PatternSet


class Canonicalizer(Pass, name="canonicalize", anchor="any"):
    """Erase dead ops, merge and fold constants, and resolve constant branches.

    Only rewrites that keep every bit of the result are made. A pattern's label is the name of its
    function, such as `call_known_branch`.
    """

    top_down: bool = option(True, "Visit ops from the first to the last.")
    max_iterations: int = option(10, "Sweeps over each function; -1 for no limit.", minimum=-1)
    max_num_rewrites: int = option(-1, "Pattern rewrites in one sweep; -1 for no limit.", minimum=-1)
    region_simplify: str = option(
        "normal", "How far to simplify blocks.", choices=("disabled", "normal", "aggressive", "true", "false")
    )
    test_convergence: bool = option(False, "Fail if the last sweep still changed something.")
    disable_patterns: tuple[str, ...] = option((), "Labels of patterns to leave out.")
    enable_patterns: tuple[str, ...] = option((), "Labels of the only patterns to use.")
    keep_forms: bool = option(False, "Leave arithmetic as it is spelled, for converters that match it.")

    def __init__(self, manager: PipelineBuilder, given: Mapping[str, RawOption]) -> None:
        super().__init__(manager, given)
        for name in ("disable-patterns", "enable-patterns"):
            for label in given[name].items if name in given else ():
                if label not in (labels := _pattern_labels()):
                    hint = suggestion(label, labels) or f"; there are {', '.join(sorted(labels))}"
                    raise OptError(f"{name}={label} names no pattern{hint}", given[name].location)

    def run(self, op: Operation) -> None:
        region_simplify = {"true": "normal", "false": "disabled"}.get(
            self.region_simplify, self.region_simplify
        )
        allows = self._allows if self.disable_patterns or self.enable_patterns else None
        patterns = (_for_readers() if self.keep_forms else CANONICAL,)
        options = GreedyOptions(
            self.max_iterations, self.max_num_rewrites, self.top_down, region_simplify, allows, patterns
        )
        if not canonicalize(op, self.context, options).converged and self.test_convergence:
            raise op.error(f"did not converge within max-iterations={self.max_iterations}")
        if op.info.is_symbol_table and "tf_saved_model" in self.context.dialects:
            for listing in op.find("tf_saved_model.session_initializer"):
                self._drop_empty_initializers(listing)

    def _drop_empty_initializers(self, listing: Operation) -> None:
        symbols, left = self.context.symbols, []
        for name in listing.attrs.symbols:
            function = symbols.resolve(listing, name)
            table = symbols.around(listing)
            if table and function and has_body(function) and function.body.first is function.body.last:
                table.erase(function)
            else:
                left.append(name)
        listing.set("initializers", left)
        if not left:
            listing.erase()

    def _allows(self, pattern: Pattern) -> bool:
        label = pattern.__name__
        return label not in self.disable_patterns and (
            not self.enable_patterns or label in self.enable_patterns
        )


def _for_readers() -> PatternSet:
    # Here, so that `--inline` starts without the matcher.
    from tfcall_opt.dialects.tf.patterns.readers import FOR_READERS

    return FOR_READERS


def _pattern_labels() -> set[str]:
    dialects = map(new_context().dialect, KNOWN_DIALECTS)
    return {
        label for known in dialects if isinstance(known, KnownDialect) for label in known.pattern_labels()
    }
