"""A command line as plain data, which worker processes can be sent."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

from tfcall_opt.driver.arguments import PassFlag
from tfcall_opt.driver.flags import SWITCHES, VALUED
from tfcall_opt.formats.text.printer import PrintOptions
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.passes import new_registry
from tfcall_opt.pipeline.manager import PassManager
from tfcall_opt.pipeline.registry import Registry
from tfcall_opt.pipeline.spec import PassSpec, Pipeline
from tfcall_opt.pipeline.text import parse_options, parse_pipeline

SUCCESS, FAILURE, CALLS_REMAIN = 0, 1, 3


def worst(first: int, second: int) -> int:
    return FAILURE if FAILURE in (first, second) else max(first, second)


class Settings(NamedTuple):
    """But for the first two, each field is the flag of its name."""

    passes: tuple[PassFlag, ...]
    inputs: tuple[str, ...]
    output: str | None = None
    out_dir: str | None = None
    in_place: bool = False
    diff: bool = False
    jobs: int = 1
    split_input_file: bool = False
    pass_pipeline: str | None = None
    load_pass_plugin: tuple[str, ...] = ()
    dump_pass_pipeline: bool = False
    explain: bool = False
    report: str | None = None
    fail_on_calls: bool = False
    print_call_graph: bool = False
    call_graph: str | None = None
    verify_diagnostics: bool = False
    verify_each: bool = False
    mlir_print_op_generic: bool = False
    mlir_print_debuginfo: bool = False
    mlir_print_local_scope: bool = False
    mlir_elide_elementsattrs_if_larger: int | None = None
    mlir_print_ir_before: tuple[str, ...] = ()
    mlir_print_ir_after: tuple[str, ...] = ()
    mlir_print_ir_before_all: bool = False
    mlir_print_ir_after_all: bool = False
    mlir_print_ir_after_change: bool = False
    mlir_print_ir_module_scope: bool = False
    mlir_timing: bool = False
    mlir_pass_statistics: bool = False

    @property
    def print_options(self) -> PrintOptions:
        return PrintOptions(
            self.mlir_print_op_generic,
            self.mlir_print_debuginfo,
            self.mlir_print_local_scope,
            self.mlir_elide_elementsattrs_if_larger,
        )

    @property
    def watches_calls(self) -> bool:
        return any((self.explain, self.report, self.fail_on_calls, self.print_call_graph, self.call_graph))

    def registry(self) -> Registry:
        return _registry(self.load_pass_plugin)

    def pass_names(self, lists: tuple[str, ...]) -> set[str]:
        return {self.registry().find(name).name for names in lists for name in names.split(",")}

    def manager(self) -> PassManager:
        registry = self.registry()
        for name, _ in self.passes:
            if name not in registry:
                known = [*registry.names(), *[flag.lstrip("-") for flag in (*VALUED, *SWITCHES)]]
                raise OptError(
                    registry.describe_unknown(name, f"there is no pass or option '--{name}'", known, "--")
                )
        if self.pass_pipeline is None:
            specs = [PassSpec(name, parse_options(text) if text else {}) for name, text in self.passes]
            return PassManager(registry, Pipeline(specs))
        if self.passes:
            raise OptError(
                f"--pass-pipeline cannot be mixed with pass flags; put {self.passes[0][0]} into it"
            )
        return PassManager(registry, parse_pipeline(self.pass_pipeline))


@cache
def _registry(plugins: tuple[str, ...]) -> Registry:
    registry = new_registry()
    for plugin in plugins:
        registry.load_plugin(plugin)
    return registry
