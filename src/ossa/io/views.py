"""`views.json`: radiographs and their geometry."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ossa.errors import InputError, blaming
from ossa.geometry.camera import MAX_VIEWS, Camera, Radiograph
from ossa.io.files import FilePath, reading, stem_of, suffix_of
from ossa.io.images import read_image, write_radiograph
from ossa.io.tables import read_text

FORMAT_VERSION = 1


def read_views(path: FilePath) -> list[Radiograph]:
    """The radiographs that a `views.json` lists, each with its camera."""
    with reading(path, "a list of views") as file:
        views = []
        for number, entry in enumerate(_entries(file)):
            with blaming(f"view {number}"):
                pixels = _image(entry, file)
                camera = _camera(entry, entry.get("size", pixels.shape[::-1]))
                optional = {
                    key: entry[key]
                    for key in ("calibration_sd", "instant", "edge_points")
                    if entry.get(key) is not None
                }
                views.append(Radiograph(pixels, camera, **optional))
        return views


def read_cameras(path: FilePath) -> dict[str, Camera]:
    """Each view's camera, by the name that its rendered image gets. With `size` it needs no image."""
    with reading(path, "a list of views") as file:
        cameras: dict[str, Camera] = {}
        for number, entry in enumerate(_entries(file)):
            with blaming(f"view {number}"):
                image = _image_path(entry) or Path(f"view{number}.png")
                if "size" not in entry and not (file.parent / image).exists():
                    raise InputError('it has no image to take its size from. Add "size": [columns, rows].')
                suffix = image.suffix if suffix_of(image) in (".tif", ".tiff") else ".png"
                name = stem_of(image) + suffix
                while name.casefold() in map(str.casefold, cameras):
                    name = f"{number}-{name}"
                cameras[name] = _camera(entry, entry.get("size") or _image(entry, file).shape[::-1])
        return cameras


def write_views(views: Mapping[str, Radiograph], folder: Path) -> None:
    """Write rendered radiographs under their names, and the `views.json` that lists them."""
    entries = []
    for name, view in views.items():
        write_radiograph(view.pixels, folder / name)
        entries.append({"image": name, "projection": view.camera.projection.tolist(), "size": view.camera.size})
    (folder / "views.json").write_text(json.dumps({"version": FORMAT_VERSION, "views": entries}, indent=1))


def _entries(file: Path) -> list[dict[str, Any]]:
    content = json.loads(read_text(file))
    entries = content.get("views") if isinstance(content, dict) else None
    if entries and content.get("version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(
            f"it has version {content['version']}, and this ossa reads up to {FORMAT_VERSION}. Upgrade ossa."
        )
    if not (isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries)):
        raise InputError('it lists no views. Write {"views": [{"image": ..., "projection": ...}, ...]}.')
    if len(entries) > MAX_VIEWS:
        raise InputError(f"it lists {len(entries)} views, over the limit of {MAX_VIEWS}. Split it.")
    return entries


def _image_path(entry: dict[str, Any]) -> Path | None:
    return Path(entry["image"].replace("\\", "/")) if entry.get("image") else None


def _image(entry: dict[str, Any], file: Path) -> np.ndarray:
    if (image := _image_path(entry)) is None:
        raise InputError('it has no "image". Add the X-ray\'s path, relative to this file.')
    return read_image(file.parent / image)


def _camera(entry: dict[str, Any], size: Any) -> Camera:
    if "projection" not in entry:
        raise InputError('it has no "projection". Add the 3x4 matrix from world mm to (column, row).')
    return Camera(entry["projection"], tuple(size))
