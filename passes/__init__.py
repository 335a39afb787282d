"""The built-in passes, one to a file. A file is named after its pass's flag, with underscores for dashes."""

import os

from tfcall_opt.pipeline.registry import Registry


def new_registry() -> Registry:
    files = os.listdir(os.path.dirname(__file__))
    modules = [name.removesuffix(".py") for name in files if name.endswith(".py") and name[0] not in "._"]
    return Registry({module.replace("_", "-"): f"{__name__}.{module}" for module in modules})
