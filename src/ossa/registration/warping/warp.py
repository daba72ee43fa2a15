"""The transform that a registration finds."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ossa.geometry.transforms import apply, dots
from ossa.registration.warping.bspline import Lattice

# Far enough above zero that no fold fits between the points that are checked.
_LEAST_VOLUME = 0.08
_UNFOLDING_ROUNDS, _UNDOING_ROUNDS = 200, 8


@dataclass(frozen=True, eq=False)
class Warp:
    """Template to target: x -> affine @ (x + spline(x)). It is meaningful only near the label."""

    affine: np.ndarray
    lattice: Lattice
    coefficients: np.ndarray

    @classmethod
    def of(cls, affine: np.ndarray, lattice: Lattice) -> "Warp":
        """With no deformation yet."""
        return cls(affine, lattice, np.zeros((*lattice.shape, 3), np.float32))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return apply(self.affine, points + self.lattice.evaluate(self.coefficients, points))

    @property
    def mirrors(self) -> bool:
        return bool(np.linalg.det(self.affine) < 0)

    def volume_change(self, points: np.ndarray) -> np.ndarray:
        """The spline's Jacobian determinant at (n, 3) points. At zero or below, space has folded."""
        x, y, z = (np.eye(3) + self.lattice.with_slopes(self.coefficients, points)[:, 1:]).swapaxes(0, 1)
        return dots(x, np.cross(y, z))

    def undone(self, points: np.ndarray) -> np.ndarray:
        """The points that a gentle warp takes to these."""
        goal = apply(np.linalg.inv(self.affine), points)
        found = goal.copy()
        for _ in range(_UNDOING_ROUNDS):
            found += 0.7 * (goal - found - self.lattice.evaluate(self.coefficients, found))
        return found

    def unfolded(self, points: np.ndarray) -> "Warp":
        """The warp, smoothed just where it folds or nearly folds at any of the points."""
        warp, change = self, self.volume_change(points)
        for _ in range(_UNFOLDING_ROUNDS):
            if change.min() > _LEAST_VOLUME:
                break
            nodes = np.rint((points - self.lattice.origin) / self.lattice.spacing).astype(int)
            nodes = np.clip(nodes, 0, np.array(self.lattice.shape) - 1)
            near = np.zeros(self.lattice.shape, bool)
            near[tuple(nodes[change <= _LEAST_VOLUME].T)] = True
            near = ndimage.maximum_filter(near, 3)
            smooth = ndimage.uniform_filter(warp.coefficients, (3, 3, 3, 1))
            coefficients = np.where(near[..., None], 0.8 * warp.coefficients + 0.2 * smooth, warp.coefficients)
            warp = Warp(self.affine, self.lattice, coefficients)
            touched = ndimage.maximum_filter(near, 5)[tuple(nodes.T)]
            change[touched] = warp.volume_change(points[touched])
        return warp
