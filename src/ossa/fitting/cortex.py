"""A bone as X-rays see it: a dense shell of varying thickness round a lighter core."""

from dataclasses import dataclass

import numpy as np

from ossa.fitting.covariance import smooth_modes
from ossa.fitting.prior import Prior, Shape
from ossa.fitting.solver import State
from ossa.fitting.surface_kernels import vertex_normals
from ossa.geometry.transforms import dots

# The usual thickness as a share of the bone's size, and the multiples of it that are allowed.
_USUAL_THICKNESS, _THICKNESS_RANGE = 0.01, (0.3, 6.0)
# Its logarithm varies by (deviation, length in sizes): between bones, from shaft to joint, and locally.
_VARIATION, _MODES = ((0.7, 10.0), (0.7, 0.24), (0.3, 0.083)), 50


@dataclass(frozen=True, eq=False)
class Shell:
    """The two surfaces. `thickening` is how far the inner one moves outward for a unit of log thickness."""

    outer: Shape
    inner: Shape
    thickening: np.ndarray


class Cortex:
    def __init__(self, prior: Prior) -> None:
        self.prior = prior
        self.modes = smooth_modes(prior.working, _VARIATION, _MODES).astype(np.float32)
        self._neighbour_mean = prior.topology.neighbour_mean.astype(np.float32)

    def shell(self, state: State) -> Shell:
        outer = self.prior.shape(state.coefficients)
        multiples = np.clip(np.exp(self.modes @ state.appearance.astype(np.float32)), *_THICKNESS_RANGE)
        thickness = np.float32(_USUAL_THICKNESS * self.prior.size) * multiples
        outward = self._neighbour_mean @ outer.normals
        vertices = outer.vertices - thickness[:, None] * outward
        inner = Shape(vertices, vertex_normals(vertices, self.prior.faces))
        return Shell(outer, inner, -thickness * dots(inner.normals, outward))
