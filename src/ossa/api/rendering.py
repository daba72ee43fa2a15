"""Simulated radiographs, and the cameras to take them with."""

import os
from collections.abc import Iterable, Mapping

from ossa.errors import blaming
from ossa.geometry.c_arm import Angle, CArm
from ossa.geometry.camera import Camera, Radiograph
from ossa.geometry.mesh import Mesh
from ossa.geometry.volume import Volume
from ossa.io.files import FilePath
from ossa.io.sources import Source, as_scan, as_surface, describe_source, is_mesh
from ossa.io.xrays.views import read_cameras
from ossa.xray.rendering import radiographs

USUAL_VIEWS = ("ap", "lateral")


def render(
    subject: Source,
    views: FilePath | Mapping[str, Camera] | Iterable[Camera | Radiograph] | None = None,
    *,
    shell: float | None = None,
    photons: float | None = None,
    seed: int = 0,
) -> list[Radiograph]:
    """Simulated radiographs of a CT in Hounsfield units, or of a mesh; by default from the front and the side.

    A mesh is solid bone, or a `shell` of cortex that many mm thick. Pixels are line integrals, with bone bright.
    Given the `photons` that reach a pixel through air, they are whole counts with Poisson noise, and bone is dark.
    """
    if isinstance(views, str | os.PathLike):
        views = read_cameras(views)
    with blaming(describe_source(subject)):
        loaded = scan_or_mesh(subject)
        views = cameras_round(loaded) if views is None else views
        listed = views.values() if isinstance(views, Mapping) else views
        cameras = [view.camera if isinstance(view, Radiograph) else view for view in listed]
        return radiographs(loaded, cameras, shell=shell, photons=photons, seed=seed)


def cameras_round(
    subject: Source, angles: Iterable[Angle] = USUAL_VIEWS, *, c_arm: CArm | None = None
) -> dict[str, Camera]:
    """Cameras that look at a scan or a mesh, by name.

    An angle is "ap", "pa", "lateral", "left-lateral" or "right-lateral"; or DICOM's primary angle in degrees; or
    that and the secondary one.
    """
    loaded = scan_or_mesh(subject)
    points = loaded.vertices if isinstance(loaded, Mesh) else loaded.corners
    return (c_arm or CArm()).cameras(angles.split(",") if isinstance(angles, str) else angles, points)


def scan_or_mesh(subject: Source) -> Volume | Mesh:
    return as_surface(subject) if is_mesh(subject) else as_scan(subject)
