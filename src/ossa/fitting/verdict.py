"""Grounds for doubt that hold whatever the evidence."""

from collections.abc import Iterator

import numpy as np

from ossa.fitting.prior import Prior
from ossa.fitting.solver import State
from ossa.geometry.closest import SurfaceIndex
from ossa.geometry.transforms import apply, rms

# Shares of the bone's size: 1.5 and 2 mm for one end of a femur.
_MOST_UNCERTAINTY, RIVAL_APART = 0.0105, 0.014
# However large the bone, a surface that is less certain than this, in mm, is often 2 mm out.
_MOST_UNCERTAIN_MM = 1.6
# A size is doubted beyond this many of the model's deviations; but a few subjects misjudge those, so not within this.
_MOST_SIZE_SD = 3.0
_ALLOWED_LOG_SIZE = 0.22
# The prior's first modes, and their greatest RMS in deviations. The later ones are too weakly seen to tell.
_LEADING_MODES = 20
_MOST_LEADING_RMS = 1.8


def doubts_of_uncertainty(prior: Prior, deviations: np.ndarray, remedy: str) -> Iterator[str]:
    if rms(deviations) > min(_MOST_UNCERTAINTY * prior.size, _MOST_UNCERTAIN_MM):
        yield f"Too little is seen: the surface is uncertain by {rms(deviations):.1f} mm. {remedy}"


def doubts_of_shape(prior: Prior, coefficients: np.ndarray, scale_remedy: str) -> Iterator[str]:
    """Far from its mean a linear model bends the bone, and a wrong scale passes for a shape."""
    if prior.is_known:
        return
    mean, vertices = prior.working.vertices, prior.shape(coefficients).vertices
    mean, vertices = mean - mean.mean(0), vertices - vertices.mean(0)
    size = np.linalg.norm(vertices) / np.linalg.norm(mean)
    size_sd = np.linalg.norm(np.tensordot(mean, prior.own_modes, 2)) / np.vdot(mean, mean)
    if abs(np.log(size)) > max(_MOST_SIZE_SD * size_sd, _ALLOWED_LOG_SIZE):
        yield (
            f"The bone is {size:.2f} times the size of the model's mean, which is far outside the model. "
            f"{scale_remedy} If the size is true, build a model of such bones."
        )
    elif rms(coefficients[:_LEADING_MODES]) > _MOST_LEADING_RMS:
        yield "The shape is far outside the model. Check that the model is of this bone, and of people like this one."


def is_rival(prior: Prior, first: State, second: State) -> bool:
    """Whether two results differ by as much as would matter."""
    a, b = (apply(state.poses[0], prior.shape(state.coefficients).vertices) for state in (first, second))
    away_from_cut = a[prior.clear_of_cut]
    return rms(SurfaceIndex(prior.working.with_vertices(b)).closest(away_from_cut).distances) > RIVAL_APART * prior.size
