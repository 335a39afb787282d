"""Finding a pass by its name. A built-in pass is imported when it is first asked for."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from importlib import import_module
from types import ModuleType

from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import UNKNOWN, Location
from tfcall_opt.pipeline.base import Pass, suggestion

# The families of passes in tf-opt, and MLIR's general ones.
_LACKED_PREFIXES = (
    "tf-",
    "tfl-",
    "tfe-",
    "tfg-",
    "tfr-",
    "tfrt-",
    "tpu-",
    "xla-",
    "dtensor-",
    "quant-",
    "stablehlo-",
)
_LACKED = (
    "sccp",
    "remove-dead-values",
    "loop-invariant-code-motion",
    "control-flow-sink",
    "topological-sort",
)


class Registry:
    def __init__(self, modules: Mapping[str, str]) -> None:
        """`modules` maps each pass's name to the module that defines it."""
        self._modules = modules
        self._loaded: dict[str, type[Pass]] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._modules or name in self._loaded

    def names(self) -> list[str]:
        return sorted({*self._modules, *self._loaded})

    def add(self, passes: Iterable[type[Pass]]) -> None:
        for kind in passes:
            if kind.name in self and self._loaded.get(kind.name) is not kind:
                raise OptError(f"there is already a pass named '{kind.name}'")
            self._loaded[kind.name] = kind

    def find(self, name: str, location: Location = UNKNOWN) -> type[Pass]:
        if name not in self:
            raise OptError(self.describe_unknown(name, f"there is no pass '{name}'", self.names()), location)
        if name not in self._loaded:
            (self._loaded[name],) = _passes_in(import_module(self._modules[name]))
        return self._loaded[name]

    def describe_unknown(self, name: str, otherwise: str, known: Iterable[str], prefix: str = "") -> str:
        """A near miss is a typo. Any other name from one of tf-opt's families is a pass that we lack."""
        from difflib import get_close_matches

        is_typo = get_close_matches(name, self.names(), 1, 0.9)
        if not is_typo and (name.startswith(_LACKED_PREFIXES) or name in _LACKED):
            return f"'{name}' looks like a TensorFlow pass that tfcall-opt does not have; see --list-passes"
        return otherwise + suggestion(name, known, prefix)

    def load_plugin(self, file_or_module: str) -> None:
        """Register each `Pass` subclass that a Python file or module defines."""
        try:
            is_file = file_or_module.endswith(".py") or os.path.isfile(file_or_module)
            passes = _passes_in(_import_file(file_or_module) if is_file else import_module(file_or_module))
        except Exception as error:
            raise OptError(
                f"cannot load plugin '{file_or_module}': {type(error).__name__}: {error}"
            ) from error
        if not passes:
            raise OptError(f"plugin '{file_or_module}' defines no subclass of tfcall_opt.Pass")
        self.add(passes)


def _import_file(path: str) -> ModuleType:
    from runpy import run_path

    module = ModuleType(f"plugin:{path}")
    vars(module).update(run_path(path, run_name=module.__name__))
    return module


def _passes_in(module: ModuleType) -> list[type[Pass]]:
    kinds = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Pass)]
    return [
        kind for kind in kinds if kind.__module__.startswith(module.__name__) and kind.run is not Pass.run
    ]
