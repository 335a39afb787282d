"""The options that `--inline` and `--flatten` share, and how they steer the inliner."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import ClassVar

from tfcall_opt.analysis.callgraph import functions_in
from tfcall_opt.inline.rules import Reason, kept_attributes, rules_of
from tfcall_opt.inline.schedule import MAX_ITERATIONS, MAX_OPS, InlineOptions, Inliner
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.symbols import symbol_name
from tfcall_opt.ir.verbatim import is_kept_as_text
from tfcall_opt.pipeline.base import ANY_CALL, Pass, PipelineBuilder, option
from tfcall_opt.pipeline.manager import FUNCTION
from tfcall_opt.pipeline.spec import NestSpec, PassSpec, Pipeline, RawOption

_NO_THRESHOLD = 2**32 - 1
_CANONICALIZE = Pipeline([PassSpec("canonicalize")])
_NOTHING = Pipeline()


class InliningPass(Pass):
    works_on: ClassVar[Sequence[str]] = (ANY_CALL,)

    default_pipeline: Pipeline = option(_CANONICALIZE, "The clean-up between rounds; empty for none.")
    op_pipelines: Pipeline = option(_NOTHING, "A clean-up for one kind of callee, such as func.func(cse).")
    max_iterations: int = option(
        MAX_ITERATIONS, "Rounds of clean-up and inlining for each function.", minimum=0
    )
    inlining_threshold: int = option(
        _NO_THRESHOLD, "Keep a call whose callee is over this percentage of the caller's size.", minimum=-1
    )
    max_ops: int = option(MAX_OPS, "Fail if inlining would grow a function past this many ops.", minimum=1)
    lift_graphs: bool = option(True, "Inline callees that are executor graphs.")
    only: tuple[str, ...] = option((), "Inline only callees whose name matches one of these globs.")
    except_: tuple[str, ...] = option((), "Keep the calls to callees whose name matches one of these globs.")
    keep_attr: tuple[str, ...] = option((), "Keep a call if it or its callee has one of these attributes.")
    keep_jit: bool = option(False, "Keep the calls to jit_compile=True functions.")

    def __init__(self, manager: PipelineBuilder, given: Mapping[str, RawOption]) -> None:
        super().__init__(manager, given)
        clean_up = self.default_pipeline
        for step in self.op_pipelines:
            if not isinstance(step, NestSpec):
                raise OptError("each of op-pipelines needs an anchor, as in func.func(cse)", step.location)
            if step.anchor == FUNCTION:
                clean_up = step.steps
        if len(clean_up) == 1 and isinstance(clean_up[0], NestSpec) and clean_up[0].anchor == FUNCTION:
            clean_up = clean_up[0].steps
        self.clean_up = manager.build(clean_up, FUNCTION)
        self._checked: Operation | None = None

    def warn_of_unmatched_globs(self, module: Operation) -> None:
        """Only before the first round on a module: later, the functions that matched may be gone."""
        if (self.only or self.except_) and self._checked is not module:
            self._checked = module
            names = [symbol_name(function) or "" for function in functions_in(module)]
            for name, globs in (("only", self.only), ("except", self.except_)):
                for glob in globs:
                    if not any(_matches(function, glob) for function in names):
                        self.context.warn(f"{name}={glob} matches no function")

    def kept_attributes(self) -> Sequence[str]:
        return [*self.keep_attr, *["_XlaMustCompile"] * self.keep_jit]

    def inline_options(self) -> InlineOptions:
        self.context.analysis(kept_attributes).update(self.kept_attributes())
        return InlineOptions(
            partial(self.current_run.steps, self.clean_up) if self.clean_up.steps else None,
            self._keep,
            self.max_iterations,
            None if self.inlining_threshold in (-1, _NO_THRESHOLD) else self.inlining_threshold,
            self.max_ops,
            self.lift_graphs,
            canonicalizes=any(step.name == "canonicalize" for step in self.clean_up.passes()),
            kept_attributes=[*self.context.analysis(kept_attributes)],
        )

    def account_for(self, inliner: Inliner) -> None:
        self.statistics["calls-inlined"] += inliner.inlined
        for reason in inliner.refused.values():
            if reason.culprit and is_kept_as_text(reason.culprit):
                self.current_run.warn_kept_as_text(self, reason.culprit)

    def _keep(self, call: Operation, callee: Operation) -> Reason | None:
        if self.only or self.except_:
            name = symbol_name(callee) or ""
            if self.only and not any(_matches(name, glob) for glob in self.only):
                return Reason(
                    "not-selected",
                    f"the callee does not match only={','.join(self.only)}",
                    callee,
                    flag=f"only={name}",
                )
            for glob in self.except_:
                if _matches(name, glob):
                    return Reason("excluded", f"the callee matches except={glob}", callee, flag="except=")
        for attribute in self.keep_attr:
            for op, place, spelled in (
                (call, "call", attribute),
                (callee, "callee", attribute),
                (callee, "callee", f"tf.{attribute}"),
            ):
                if spelled in op.attrs:
                    return Reason(
                        "keep-attr",
                        f"the {place} has {spelled}, which keep-attr names",
                        op,
                        spelled,
                        "keep-attr=",
                    )
        boundary = rules_of(call, self.context).jit_boundary(call, callee) if self.keep_jit else None
        return boundary and boundary._replace(code="keep-jit", flag="keep-jit=false")


def _matches(name: str, glob: str) -> bool:
    return name == glob or fnmatchcase(name, glob.removeprefix("@"))
