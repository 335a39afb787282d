"""The base of the passes that begin with `--flatten`, and so take its options too."""

from __future__ import annotations

from collections.abc import Mapping

from tfcall_opt.ir.core import Operation
from tfcall_opt.pipeline.base import PipelineBuilder, option_name
from tfcall_opt.pipeline.inlining import InliningPass
from tfcall_opt.pipeline.manager import MODULE
from tfcall_opt.pipeline.spec import PassSpec, Pipeline, RawOption


class FlatteningPass(InliningPass):
    works_on = ()

    def __init__(self, manager: PipelineBuilder, given: Mapping[str, RawOption]) -> None:
        super().__init__(manager, given)
        shared = {*map(option_name, InliningPass.options)}
        options = {name: raw for name, raw in given.items() if name in shared}
        self._flatten = manager.build(Pipeline([PassSpec("flatten", options)]), MODULE)

    def flatten(self, module: Operation) -> None:
        self.current_run.steps(self._flatten, module)
        self.context.forget_analyses()
