"""Building a pipeline from its text, and running it over a module."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from tfcall_opt.analysis.callgraph import calls_in_text
from tfcall_opt.analysis.sealing import differentiated_functions, sealed
from tfcall_opt.inline.decisions import DecisionLog
from tfcall_opt.inline.rules import kept_attributes
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.verbatim import is_kept_as_text, unknown_op, words_in
from tfcall_opt.pipeline.base import ANY_CALL, Nest, Pass, suggestion
from tfcall_opt.pipeline.findings import Findings
from tfcall_opt.pipeline.registry import Registry
from tfcall_opt.pipeline.spec import NestSpec, PassSpec, Pipeline

MODULE, FUNCTION, ANY = "builtin.module", "func.func", "any"


class Observer:
    """Is told of each run of each pass."""

    def before(self, step: Pass, op: Operation) -> None:
        pass

    def after(self, step: Pass, op: Operation) -> None:
        pass


class PassManager:
    """A checked pipeline. Function passes nest by themselves."""

    def __init__(self, registry: Registry, pipeline: Pipeline) -> None:
        self.registry = registry
        outer = pipeline[0] if len(pipeline) == 1 else None
        is_wrapped = isinstance(outer, NestSpec) and outer.anchor in (MODULE, ANY)
        self.root = self.build(
            outer.steps if isinstance(outer, NestSpec) and is_wrapped else pipeline, MODULE
        )

    def build(self, pipeline: Pipeline, anchor: str) -> Nest:
        nest = Nest(anchor, [])
        for spec in pipeline:
            step = (
                self._build_pass(spec, anchor)
                if isinstance(spec, PassSpec)
                else self._build_nest(spec, anchor)
            )
            nest.steps.append(step)
        return nest

    def _build_pass(self, spec: PassSpec, anchor: str) -> Pass | Nest:
        step = self.registry.find(spec.name, spec.location)(self, spec.options)
        if step.anchor in (anchor, ANY) or anchor == ANY:
            return step
        if step.anchor == MODULE or anchor != MODULE:
            raise OptError(
                f"pass '{spec.name}' runs on {step.anchor}, so it cannot be inside {anchor}(...)",
                spec.location,
            )
        return Nest(step.anchor, [step])

    def _build_nest(self, spec: NestSpec, anchor: str) -> Nest:
        dialect = spec.anchor.partition(".")[0]
        if spec.anchor not in (MODULE, FUNCTION, ANY) and (
            "." not in spec.anchor or dialect in ("builtin", "func")
        ):
            hint = suggestion(spec.anchor, (MODULE, FUNCTION))
            raise OptError(f"passes cannot be nested in '{spec.anchor}'{hint}", spec.location)
        if anchor == FUNCTION and spec.anchor in (MODULE, FUNCTION):
            raise OptError(
                f"a function holds no {spec.anchor}, so these passes would never run", spec.location
            )
        return self.build(spec.steps, spec.anchor)


class Run:
    """One pipeline's run over one module."""

    def __init__(
        self, context: Context, root: Nest, observers: Sequence[Observer] = (), log: DecisionLog | None = None
    ) -> None:
        self.context = context
        self.observers = observers
        self.log = log
        self.findings = Findings()
        self._kept_attributes = [name for step in root.passes() for name in step.kept_attributes()]
        self._has_warned = False

    def steps(self, nest: Nest, op: Operation) -> None:
        """Run the steps of `nest` on `op` itself."""
        if is_kept_as_text(op):
            for skipped in nest.passes():
                self._check_text(skipped, op)
            return
        for step in nest.steps:
            if isinstance(step, Nest):
                self._nested(step, op)
            elif step.anchor in (op.name, ANY):
                self._pass(step, op)

    def _nested(self, nest: Nest, parent: Operation) -> None:
        self.context.forget_analyses()
        spared = differentiated_functions(parent, self.context) if parent.info.is_symbol_table else {}
        for op in [op for region in parent.regions for block in region.blocks for op in block]:
            if op in spared:
                continue
            is_anchor = op.name == nest.anchor or (nest.anchor == ANY and op.info.is_isolated)
            if is_kept_as_text(op) or (is_anchor and any(region.blocks for region in op.regions)):
                self.steps(nest, op)

    def _pass(self, step: Pass, op: Operation) -> None:
        if op.info.is_symbol_table:
            self.context.forget_analyses()
            for text in _verbatim_in(op):
                self._check_text(step, text)
        step.context, step.current_run = self.context, self
        for observer in self.observers:
            observer.before(step, op)
        try:
            with sealed(op, self.context) if op.info.is_symbol_table else nullcontext():
                self.context.analysis(kept_attributes).update(self._kept_attributes)
                step.run(op)
        except (OptError, MemoryError, BrokenPipeError):
            raise
        except Exception as error:
            raise _failure(step, error) from error
        for observer in reversed(self.observers):
            observer.after(step, op)

    def _check_text(self, step: Pass, text: Operation) -> None:
        found = {*words_in(text), *[ANY_CALL] * bool(calls_in_text(text, self.context))}
        if not step.works_on or found.intersection(step.works_on):
            self.warn_kept_as_text(step, text)

    def warn_kept_as_text(self, step: Pass, text: Operation) -> None:
        if not self._has_warned:
            self._has_warned = True
            culprit = unknown_op(text)
            self.context.warn(
                f"the custom syntax of '{culprit}' is not known, so the code around it is kept as text,"
                f" out of reach of --{step.name}; convert the file with --mlir-print-op-generic"
                " in a tool that has that dialect",
                text.location,
            )


def _failure(step: Pass, error: Exception) -> OptError:
    """A bug in a pass, most likely one from a plugin, is reported with the line where it struck."""
    from traceback import extract_tb

    frames = extract_tb(error.__traceback__)[1:]
    frame = [frame for frame in frames if frame.filename == frames[0].filename][-1]
    return OptError(
        f"pass '{step.name}' failed at {frame.filename}:{frame.lineno}: {type(error).__name__}: {error}"
    )


def _verbatim_in(module: Operation) -> Iterator[Operation]:
    for op in module.body:
        if is_kept_as_text(op):
            yield op
        elif op.info.is_symbol_table:
            yield from _verbatim_in(op)
