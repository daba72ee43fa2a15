"""The template's side of a scan registration, prepared once for any number of targets."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ossa.errors import InputError
from ossa.geometry.mesh import Mesh
from ossa.geometry.volume import Volume
from ossa.registration.bspline import Lattice
from ossa.registration.intensity import blurred, reduced, windowed

# The finest control points lie this share of the bone's size apart, but at least this many voxels.
_CONTROL_SHARE, _CONTROL_VOXELS = 1 / 20, 3.0
# The finest level has about this many samples, no closer than this many voxels.
_SAMPLES, _SAMPLE_VOXELS = 30_000, 0.8
# From one level to the next coarser, control points double their distance, and these grow so.
_LEVELS, _BAND_GROWTH, _STEP_GROWTH = 3, 1.4, 1.5
_BLUR_STEPS = 0.5
# How many finest control spacings round the surface are ever looked at.
_CONTEXT = 5


@dataclass(frozen=True, eq=False)
class Level:
    """The template's intensities at the `chosen` nodes of a grid: those in a band round the surface."""

    axes: list[np.ndarray]
    chosen: np.ndarray
    points: np.ndarray
    values: np.ndarray
    step: float

    @property
    def blur(self) -> float:
        return _BLUR_STEPS * self.step


@dataclass(frozen=True, eq=False)
class ScanTemplate:
    """A surface, and what its scan looks like near it, from coarse to fine.

    Only the deformation near the surface matters, which is why registration is fast.
    """

    mesh: Mesh
    levels: list[Level]
    lattice: Lattice
    scan_centre: np.ndarray

    @classmethod
    def of(cls, scan: Volume, mesh: Mesh) -> "ScanTemplate":
        if scan.contains(mesh.vertices).mean() < 0.5:
            raise InputError(
                "the label lies mostly outside the template scan. Give the label of this very scan; "
                "if it is a mesh, check that it is in LPS millimetres."
            )
        spacing = max(_CONTROL_SHARE * mesh.size, _CONTROL_VOXELS * scan.voxel_size)
        step = max(float(np.cbrt(2 * spacing * mesh.area / _SAMPLES)), _SAMPLE_VOXELS * scan.voxel_size)
        near = scan.cropped(scan.box_around(mesh.vertices, _CONTEXT * spacing))
        image = windowed(reduced(near, step / 2))
        surface = mesh.scatter(int(3 * mesh.area / step**2) + 100, np.random.default_rng(0))[0]
        levels = [_level(image, surface, spacing * _BAND_GROWTH**n, step * _STEP_GROWTH**n) for n in range(_LEVELS)][
            ::-1
        ]
        low, high = (np.array([along[end] for along in levels[0].axes]) for end in (0, -1))
        return cls(mesh, levels, Lattice.covering(low, high, spacing * 2 ** (_LEVELS - 1)), scan.centre)


def _level(image: Volume, surface: np.ndarray, band: float, step: float) -> Level:
    low = surface.min(0) - band
    axes = [np.arange(first, last + step, step) for first, last in zip(low, surface.max(0) + band, strict=True)]
    away = np.ones([len(along) for along in axes], bool)
    away[tuple(np.rint((surface - low) / step).astype(int).T)] = False
    chosen = ndimage.distance_transform_edt(away) * step <= band
    points = np.argwhere(chosen) * step + low
    near = image.cropped(image.box_around(points, 2 * step))
    values = blurred(near, _BLUR_STEPS * step).at(points)
    scanned = np.isfinite(values)
    chosen[chosen] = scanned
    return Level(axes, chosen, points[scanned], values[scanned], step)
