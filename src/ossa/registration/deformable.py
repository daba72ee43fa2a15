"""The B-spline stage of a scan registration (Rueckert 1999)."""

import numpy as np

from ossa.geometry.transforms import apply
from ossa.geometry.volume import Volume
from ossa.registration.bspline import GridSpline, subdivided
from ossa.registration.descent import minimise
from ossa.registration.intensity import blurred
from ossa.registration.interpolation import sample
from ossa.registration.mutual_information import MutualInformation
from ossa.registration.penalty import deformation_penalty
from ossa.registration.scan_template import Level, ScanTemplate
from ossa.registration.warp import Warp

_ITERATIONS = 50
# Weights of the penalties, by volume, beside the similarity.
_STRETCHING, _FOLDING = 0.008, 3.0


class DeformationCost:
    """Mutual information and the penalties, as a function of the coefficients on `start`'s lattice."""

    def __init__(self, level: Level, target: Volume, start: Warp) -> None:
        self._spline = GridSpline(start.lattice, level.axes, level.chosen)
        self._voxels, self._spacing = target.voxels, start.lattice.spacing
        to_index = target.world_to_index @ start.affine
        self._linear = to_index[:3, :3].astype(np.float32)
        self._undeformed = np.ascontiguousarray(apply(to_index, level.points).T, np.float32)
        # What the target does not show is no evidence.
        seen = target.contains(apply(start.affine, level.points + self._spline.values(start.coefficients).T))
        self._similarity = MutualInformation(level.values, seen + 1e-6)
        self._cell_share = (self._spacing / level.step) ** 3 / len(level.values)

    def __call__(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        values, slopes = sample(self._voxels, self._undeformed + self._linear @ self._spline.values(coefficients))
        cost, by_value = self._similarity(values)
        penalty, gradient = deformation_penalty(
            coefficients, self._spacing, _STRETCHING * self._cell_share, _FOLDING * self._cell_share
        )
        return cost + penalty, gradient + self._spline.spread(self._linear.T @ (slopes * by_value))


def deform(template: ScanTemplate, target: Volume, template_to_target: np.ndarray) -> Warp:
    """Refine an affine placement in the windowed `target`, halving the lattice at each level."""
    warp = Warp(template_to_target, template.lattice, np.zeros((*template.lattice.shape, 3), np.float32))
    for number, level in enumerate(template.levels):
        if number:
            warp = Warp(warp.affine, warp.lattice.halved(), subdivided(warp.coefficients))
        coefficients, _ = minimise(
            DeformationCost(level, blurred(target, level.blur), warp),
            warp.coefficients,
            iterations=_ITERATIONS,
            longest_step=0.4 * warp.lattice.spacing,
            shortest_step=level.step / 200,
        )
        warp = Warp(warp.affine, warp.lattice, coefficients)
    return warp.unfolded(template.mesh.vertices)
