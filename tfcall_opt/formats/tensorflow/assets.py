"""The files that a SavedModel holds beside its graph and checkpoint."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator

from tfcall_opt.dialects.tf.opinfo import definition_of
from tfcall_opt.dialects.tf.saved_model import ASSET
from tfcall_opt.dialects.tf.signatures import bindings_of
from tfcall_opt.dialects.tf.state.variables import ASSIGNMENTS, Variables
from tfcall_opt.formats.tensorflow.asset_folder import FOLDER, model_folder
from tfcall_opt.formats.tensorflow.checkpoint.bundle import map_file
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.context import Context
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location, NodeLocation
from tfcall_opt.ir.symbols import has_body

ASSETS = "assets"
_FOLDERS = (ASSETS, "assets.extra")
# An op that opens a file has one of these in the name of an input.
_FILE_WORDS = ("file", "path", "prefix", "pattern", "reader")


def has_files_beside(folder: str) -> bool:
    """Custom ops read files next to the one that the graph names, so all count."""
    parts = [os.path.join(folder, part) for part in _FOLDERS]
    return any(os.listdir(part) for part in parts if os.path.isdir(part) and os.access(part, os.R_OK))


def _files_in(folder: str, name: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, str]]:
    """The name and path of each file at or below `name`, with links followed."""
    path = _existing(checked_path(folder, name, NodeLocation(folder)), NodeLocation(folder))
    if not os.path.isdir(path):
        yield name, path
    elif (real := os.path.realpath(path)) in above:
        raise OptError(f"the asset '{name}' is a link to a folder that holds it", NodeLocation(folder))
    else:
        for entry in sorted(os.listdir(path)):
            yield from _files_in(folder, f"{name}/{entry}", (*above, real))


def checked_path(folder: str, name: str, blamed: Location) -> str:
    """Of a file or folder that a model names.

    A link may lead only where saved_model.pb does: caches and build tools keep a model as a tree of links.
    """
    path = os.path.join(folder, name)
    homes = folder, os.path.dirname(os.path.realpath(os.path.join(folder, "saved_model.pb")))
    is_inside = "\0" not in name and not os.path.isabs(name) and os.pardir not in name.split("/")
    if not is_inside or not any(
        os.path.realpath(path).startswith(os.path.join(os.path.realpath(home), "")) for home in homes
    ):
        raise OptError(f"the asset '{name}' leads outside the model's folder", blamed)
    return path


def _existing(path: str, blamed: Location) -> str:
    if not os.path.exists(path):
        raise OptError(f"the asset '{os.path.normpath(path)}' is missing", blamed)
    if os.path.isfile(path):
        map_file(path)
    elif not os.path.isdir(path):
        raise OptError(f"the asset '{path}' is not a file", blamed)
    return path


def file_name(asset: Operation) -> str:
    return asset.attr("filename", StringAttr).value


def asset_path(root: Operation, asset: Operation) -> str:
    """The file may be missing."""
    return checked_path(model_folder(root), file_name(asset), asset.location)


def name_in_assets(asset: Operation) -> str:
    return file_name(asset).removeprefix(f"{ASSETS}/")


def present_assets(root: Operation, context: Context) -> dict[Operation, str]:
    """The path of each. TensorFlow does not miss one that no op opens, so that is only a warning."""
    paths = {}
    for asset in [op for op in root.body if op.info is ASSET]:
        path = asset_path(root, asset)
        if os.path.exists(path) or _may_be_opened(asset, root, context):
            paths[asset] = _existing(path, asset.location)
        else:
            message = f"the asset '{file_name(asset)}' is missing; no op opens it"
            if all(earlier.message != message for earlier in context.warnings):
                context.warn(message, asset.location)
    return paths


def _may_be_opened(asset: Operation, root: Operation, context: Context) -> bool:
    """Not if the model opens no file, or if the path only goes to a variable that nothing uses."""
    if not any(map(_may_open_files, root.walk())):
        return False
    analysis = Variables(root, context.symbols)
    idle = {
        each for family in analysis.families if not family.reads + family.writes for each in family.variables
    }
    bindings = [bindings_of(function, context.symbols) for function in root.body if has_body(function)]
    uses = [
        use for found in bindings for argument in found if found[argument] is asset for use in argument.uses
    ]
    return not all(op.name in ASSIGNMENTS and analysis.variable_of(op.operands[0]) in idle for op, _ in uses)


def _may_open_files(op: Operation) -> bool:
    definition = definition_of(op.info)
    if definition is None:
        return op.info.dialect == "tf" and not op.info.registered
    return any(word in argument.name for argument in definition.inputs for word in _FILE_WORDS)


def files_to_copy(root: Operation, context: Context) -> dict[str, str]:
    """Where each file of the written model comes from."""
    folder, files = model_folder(root), {}
    for asset, path in present_assets(root, context).items():
        name = f"{ASSETS}/{name_in_assets(asset)}"
        files[name] = path
        files |= {
            name + inner.removeprefix(file_name(asset)): at
            for inner, at in _files_in(folder, file_name(asset))
        }
    for part in _FOLDERS if FOLDER in root.attrs else ():
        files |= _files_in(folder, part) if os.path.isdir(os.path.join(folder, part)) else ()
    return files


def copy_files(files: dict[str, str], folder: str) -> None:
    for name, source in files.items():
        target = os.path.join(folder, name)
        is_folder = os.path.isdir(source)
        os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
        if not is_folder:
            shutil.copyfile(source, target)
