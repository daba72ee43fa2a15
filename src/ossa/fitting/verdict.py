"""Grounds for doubt that hold whatever the evidence."""

from collections.abc import Iterator

import numpy as np

from ossa.fitting.prior import Prior
from ossa.fitting.solver import State
from ossa.geometry.closest import SurfaceIndex
from ossa.geometry.transforms import apply, rms

# Shares of the bone's size: 1.5 and 2 mm for one end of a femur.
_MOST_UNCERTAINTY, RIVAL_APART = 0.0105, 0.014


def doubts_of_uncertainty(prior: Prior, deviations: np.ndarray, remedy: str) -> Iterator[str]:
    if rms(deviations) > _MOST_UNCERTAINTY * prior.size:
        yield f"Too little is seen: the surface is uncertain by {rms(deviations):.1f} mm. {remedy}"


def is_rival(prior: Prior, first: State, second: State) -> bool:
    """Whether two results differ by as much as would matter."""
    a, b = (apply(state.poses[0], prior.shape(state.coefficients).vertices) for state in (first, second))
    away_from_cut = a[prior.clear_of_cut]
    return rms(SurfaceIndex(prior.working.with_vertices(b)).closest(away_from_cut).distances) > RIVAL_APART * prior.size
