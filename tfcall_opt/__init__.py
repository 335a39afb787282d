"""tfcall-opt: MLIR passes for TensorFlow's dialects, without TensorFlow. `__all__` is the public API."""

from tfcall_opt.version import __version__

# Nothing heavy is imported here, not even `typing`: the command must be handling Ctrl-C before that.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from tfcall_opt.api import (
        Builder,
        Module,
        Operation,
        OptError,
        Pass,
        StringAttr,
        load,
        optimize,
        option,
        parse,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'tfcall_opt' has no attribute '{name}'")
        import tfcall_opt.api

        return getattr(tfcall_opt.api, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Builder",
    "Module",
    "Operation",
    "OptError",
    "Pass",
    "StringAttr",
    "__version__",
    "load",
    "optimize",
    "option",
    "parse",
]
