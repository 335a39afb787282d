"""The files that a SavedModel holds beside its graph and checkpoint."""

from __future__ import annotations

import os
import shutil

from tfcall_opt.formats.tensorflow import conventions
from tfcall_opt.formats.tensorflow.checkpoint.bundle import map_file
from tfcall_opt.ir.attributes import StringAttr
from tfcall_opt.ir.core import Operation
from tfcall_opt.ir.diagnostics import OptError
from tfcall_opt.ir.locations import Location, NodeLocation

ASSETS = "assets"
_FOLDERS = (ASSETS, "assets.extra")


def files_beside(folder: str) -> list[str]:
    """Relative to the model. Custom ops read files next to the one that the graph names, so all count."""
    return sorted(
        os.path.relpath(os.path.join(parent, name), folder)
        for part in _FOLDERS
        for parent, _, names in os.walk(os.path.join(folder, part))
        for name in names
    )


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
    if not os.path.exists(path):
        raise OptError(f"the asset '{path}' is missing", blamed)
    if os.path.isfile(path):
        map_file(path)
    elif not os.path.isdir(path):
        raise OptError(f"the asset '{path}' is not a file", blamed)
    return path


def model_folder(root: Operation) -> str:
    """Where the module's assets are. For text that does not say, beside the text."""
    position = root.body.first.location.position if root.body.first else None
    beside = os.path.dirname(position.source.name) if position else ""
    stated = conventions.string_in(root.attrs, conventions.FOLDER)
    return os.path.join(beside, stated) or os.curdir


def asset_path(root: Operation, asset: Operation) -> str:
    return checked_path(model_folder(root), asset.attr("filename", StringAttr).value, asset.location)


def name_in_assets(asset: Operation) -> str:
    return asset.attr("filename", StringAttr).value.removeprefix(f"{ASSETS}/")


def files_to_copy(root: Operation, assets: list[Operation]) -> dict[str, str]:
    """Where each file of the written model comes from."""
    folder, files = model_folder(root), {}
    if conventions.FOLDER in root.attrs:
        files = {name: checked_path(folder, name, NodeLocation(folder)) for name in files_beside(folder)}
    for asset in assets:
        files[os.path.join(ASSETS, name_in_assets(asset))] = asset_path(root, asset)
    return files


def copy_files(files: dict[str, str], folder: str) -> None:
    for name, source in files.items():
        target = os.path.join(folder, name)
        is_folder = os.path.isdir(source)
        os.makedirs(target if is_folder else os.path.dirname(target), exist_ok=True)
        if not is_folder:
            shutil.copyfile(source, target)
