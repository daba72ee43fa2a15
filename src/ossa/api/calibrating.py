"""Make a `views.json` from images and calibrations, or from a phantom's beads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ossa.errors import InputError, blaming
from ossa.geometry.c_arm import Angle
from ossa.geometry.camera import MAX_VIEWS
from ossa.io.dicom import is_dicom
from ossa.io.files import FilePath, reading, suffix_of
from ossa.io.itk import itk_grid
from ossa.io.xrays.bead_table import read_beads
from ossa.io.xrays.calibrations import read_calibration
from ossa.io.xrays.dicom_xrays import dicom_geometry
from ossa.io.xrays.geometries import Geometry, Size, from_angles, from_matrix
from ossa.io.xrays.images import STACK_SUFFIXES, ImageFile, is_image
from ossa.io.xrays.views import View, list_views, write_view_list
from ossa.xray.beads import BeadCalibration, calibrate_beads

_Frame = tuple[ImageFile, int]


def make_views(
    files: Iterable[FilePath],
    output: FilePath,
    *,
    angles: Sequence[Angle] | None = None,
    source_to_detector: float | None = None,
    source_to_centre: float | None = None,
    pixel: float | Sequence[float] | None = None,
    origin: Sequence[float] | None = None,
    size: Size | None = None,
    unit: str | None = None,
    series: bool = False,
) -> list[View]:
    """Write the `views.json` of images and calibration files, which are paired in their order.

    Without calibrations, the geometry is a C-arm's: the `angles` and distances given, or those in DICOM headers. In a
    `series` the images take the cameras in turn, and each round is an instant. `unit` is that of the calibrations.
    `origin` is the first pixel's place on RTK's detector. Without images, `size` gives cameras for `render`.
    """
    paths = [Path(file) for file in files]
    if lists := [path for path in paths if suffix_of(path) == ".json"]:
        if len(lists) < len(paths):
            raise InputError(f"{lists[0]}: a list of views names its own images. Give it alone, or with other lists.")
        views = [view for path in lists for view in list_views(path)]
    else:
        images = [ImageFile.at(path) for path in paths if is_image(path)]
        frames = [(image, frame) for image in images for frame in range(min(image.frames, MAX_VIEWS + 1))]
        c_arm = {"source_to_detector": source_to_detector, "source_to_centre": source_to_centre, "pixel": pixel}
        if calibrations := [path for path in paths if not is_image(path)]:
            if angles is not None:
                raise InputError("give either calibration files or --angles.")
            detector = _detector(images, pixel, origin)
            geometries = [one for path in calibrations for one in read_calibration(path, unit=unit, detector=detector)]
        else:
            geometries = _nominal(frames, angles, c_arm)
        views = _paired(frames, geometries, size, series)
    if not 0 < len(views) <= MAX_VIEWS:
        raise InputError(f"give 1 to {MAX_VIEWS} views: images with their calibrations, or --angles.")
    write_view_list(views, output)
    return views


def calibrate(
    beads: FilePath, output: FilePath, *, images: Sequence[FilePath] = (), size: Size | None = None
) -> dict[str, BeadCalibration]:
    """Write the `views.json` of a table of beads, and give each view's calibration by its name there.

    `images`, in the order of the table's views, were taken with those cameras; by default they are the table's own.
    """
    table, found, views = read_beads(beads), {}, []
    if images and len(images) != len(table):
        raise InputError(f"{beads}: it has {len(table)} views, but {len(images)} images are given. Give one for each.")
    for number, (name, rows) in enumerate(table.items()):
        with blaming(beads), blaming(name or "its view"):
            own = Path(beads).parent / name.replace("\\", "/")
            image = Path(images[number]) if images else own if own.is_file() else None
            found[name or "view"] = fit = calibrate_beads(rows[:, :3], rows[:, 3:])
            details: dict[str, Any] = {"residual": round(fit.residual, 4)}
            if fit.distortion:
                details["distortion"] = {key: np.asarray(one).tolist() for key, one in asdict(fit.distortion).items()}
            views.append(
                View.of(from_matrix(fit.projection), image, ImageFile.at(image).size if image else size, details)
            )
            if not views[-1].camera.sees(rows[:, 3:], -0.5).all():
                raise InputError("some beads lie outside the image. Check that column and row are not exchanged.")
    write_view_list(views, output)
    return found


def _nominal(frames: Sequence[_Frame], angles: Sequence[Angle] | None, c_arm: Mapping[str, Any]) -> list[Geometry]:
    if frames and all(is_dicom(image.path) for image, _ in frames) and len(angles or frames) == len(frames):
        found = []
        for number, (image, frame) in enumerate(frames):
            with reading(image.path, "a DICOM radiograph") as file:
                found.append(dicom_geometry(file, frame, {"angles": angles[number] if angles else None, **c_arm}))
        return found
    if angles is None or any(value is None for value in c_arm.values()):
        raise InputError("give calibration files; or --angles, --source-to-detector, --source-to-centre and --pixel.")
    return [from_angles(angle, **c_arm) for angle in angles]


def _detector(images: Sequence[ImageFile], pixel: Any, origin: Sequence[float] | None) -> np.ndarray | None:
    """From a pixel to mm on the detector."""
    if pixel is not None and origin is not None and len(origin) == 2:
        return np.r_[np.c_[np.diag(np.resize(pixel, 2)), origin], [[0, 0, 1]]]
    if len(images) == 1 and suffix_of(images[0].path) in STACK_SUFFIXES:
        return itk_grid(images[0].path)[1][np.ix_([0, 1, 3], [0, 1, 3])]
    return None


def _paired(frames: Sequence[_Frame], geometries: Sequence[Geometry], size: Size | None, series: bool) -> list[View]:
    if not frames:
        return [View.of(geometry, None, size, {}) for geometry in geometries]
    if not geometries or (len(frames) % len(geometries) if series else len(frames) != len(geometries)):
        raise InputError(
            f"there are {len(frames)} images and {len(geometries)} cameras. Give one image for each; or for a moving "
            "bone, whole rounds of them with --series."
        )
    views = []
    for number, (image, frame) in enumerate(frames):
        instant, camera = divmod(number, len(geometries))
        details = {"frame": frame if image.frames > 1 else None, "instant": instant if series else None}
        with blaming(image.path):
            views.append(View.of(geometries[camera], image.path, image.size, details))
    return views
