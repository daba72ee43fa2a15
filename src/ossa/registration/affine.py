"""The affine stage of a scan registration: find the bone, then its turn and proportions."""

from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from ossa.geometry.transforms import affine, apply, nearest_rotation, rms
from ossa.geometry.volume import Volume
from ossa.registration.descent import minimise
from ossa.registration.interpolation import sample
from ossa.registration.mutual_information import MutualInformation
from ossa.registration.scan_template import Level, ScanTemplate

_TRIAL_SAMPLES, _TRIAL_ITERATIONS, _FINAL_ITERATIONS = 4000, 25, 25
# The cost of squared strain while starts are compared, and at the end.
_TRIAL_STIFFNESS, _FINAL_STIFFNESS = 0.2, 0.01
_PEAKS = 4
_SEARCH_VOXELS = 500_000
# Beyond this similarity a match is plainly a bone of the right kind, and only its place counts.
_CONVINCING = 0.08
# How far from the middle a cropped bone usually lies, as a share of the scan's side.
_CENTRAL_SHARE = 0.15
# A place with much under this share of the best one's similarity is no rival.
_RIVAL_SHARE = 0.7
# The power of the share of the surface that lies in the scan.
_WHOLENESS = 4
# Results whose centres lie within the first of these, in radii, found the same bone; beyond the second, another.
_SAME_PLACE, _OTHER_PLACE = 0.45, 0.8


@dataclass(frozen=True, eq=False)
class Placement:
    """`similarity` is NMI less 1. `rivalry` is the best other place's score as a share of this one's."""

    template_to_target: np.ndarray
    similarity: float
    rivalry: float


class AffineCost:
    """Mutual information as a function of (3, 4) parameters, each in mm of movement at the bone's radius."""

    def __init__(
        self, level: Level, target: Volume, stiffness: float, chosen: slice | np.ndarray = slice(None)
    ) -> None:
        self.centre = level.points.mean(0)
        self.radius = rms(level.points - self.centre)
        points, values = (level.points[chosen] - self.centre) / self.radius, level.values[chosen]
        self._points = np.ascontiguousarray(np.c_[points, np.ones(len(points))].T, np.float32)
        self._similarity = MutualInformation(values, np.ones(len(values)))
        self._voxels, self._to_index, self._stiffness = target.voxels, target.world_to_index[:3], stiffness

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        to_index = self._to_index @ np.r_[parameters, [[0, 0, 0, 1]]]
        values, slopes = sample(self._voxels, to_index.astype(np.float32) @ self._points)
        cost, by_value = self._similarity(values)
        gradient = self._to_index[:, :3].T @ ((slopes * by_value) @ self._points.T)
        linear = parameters[:, :3] / self.radius
        strain = linear - nearest_rotation(linear)
        gradient[:, :3] += 2 * self._stiffness * strain / self.radius
        return cost + self._stiffness * float(np.vdot(strain, strain)), gradient

    def shifted(self, shift: np.ndarray) -> np.ndarray:
        return np.c_[self.radius * np.eye(3), self.centre + shift]

    def matrix(self, parameters: np.ndarray) -> np.ndarray:
        linear = parameters[:, :3] / self.radius
        return affine(linear, parameters[:, 3] - linear @ self.centre)


def place(template: ScanTemplate, target: Volume) -> Placement:
    """Descend from several starts and keep the best. `target` is windowed, and blurred for the first level."""
    level = template.levels[0]
    few = np.sort(np.random.default_rng(0).permutation(len(level.values))[:_TRIAL_SAMPLES])
    trial = AffineCost(level, target, _TRIAL_STIFFNESS, few)
    limits = {"longest_step": level.step, "shortest_step": level.step / 100}
    centred = target.centre - template.scan_centre
    shifts = [
        centred,
        *(centred + trial.radius / 2 * np.r_[np.eye(3), -np.eye(3)]),
        *_likely_shifts(level, target),
    ]
    ends = [minimise(trial, trial.shifted(shift), iterations=_TRIAL_ITERATIONS, **limits) for shift in shifts]
    places, costs = np.array([end[:, 3] for end, _ in ends]), np.array([cost for _, cost in ends])
    expected = np.array([trial.centre + centred, target.centre])
    # Air beside tissue makes any place somewhat similar, so the worst one counts as none.
    scores = np.clip(costs.max() - costs, 1e-9, _CONVINCING) * _centrality(places, expected, target)
    # A neighbour is usually cut by the crop; the bone that it was made for is not.
    scores *= [
        target.contains(apply(trial.matrix(end), template.mesh.vertices)).mean() ** _WHOLENESS + 1e-9 for end, _ in ends
    ]
    apart = np.linalg.norm(places - places[scores.argmax()], axis=1) / trial.radius
    winner = int(np.where(apart < _SAME_PLACE, costs, np.inf).argmin())
    similarity, final = 1 - costs[winner], AffineCost(level, target, _FINAL_STIFFNESS)
    best, _ = minimise(final, ends[winner][0], iterations=_FINAL_ITERATIONS, **limits)
    likeness = np.minimum((1 - costs) / (_RIVAL_SHARE * similarity + 1e-9), 1)
    rivalry = (scores * likeness)[apart > _OTHER_PLACE].max(initial=0) / scores.max()
    return Placement(final.matrix(best), float(similarity), float(rivalry))


def _centrality(places: np.ndarray, expected: np.ndarray, target: Volume) -> np.ndarray:
    """1 at an expected place, falling to a half towards the scan's edge.

    A scan cropped round one vertebra also shows its neighbours, which may match as well.
    """
    offsets = (places[:, None] - expected) @ target.world_to_index[:3, :3].T / target.shape
    return (1 + np.exp(-np.square(offsets / _CENTRAL_SHARE).sum(-1).min(1) / 2)) / 2


def _likely_shifts(level: Level, target: Volume) -> np.ndarray:
    """The peaks of the template's correlation with the target over all shifts, by Fourier transform."""
    low, extent = target.corners.min(0), np.ptp(target.corners, axis=0)
    step = max(1.5 * level.step, float(np.cbrt(extent.prod() / _SEARCH_VOXELS)))
    corner = level.points.min(0)
    cells = np.rint((level.points - corner) / step).astype(int)
    # Shifts are kept to those that put the bone's middle in the target.
    middle = cells.mean(0).round().astype(int)
    counts = (extent / step).astype(int) + 1
    image = target.at(np.moveaxis(np.indices(counts), 0, -1) * step + low, outside=0)
    shape = [fft.next_fast_len(int(n), real=True) for n in counts + cells.max(0)]
    weights = np.zeros((2, *shape), np.float32)
    for layer, values in zip(weights, (1, level.values - level.values.mean()), strict=True):
        np.add.at(layer, tuple((cells - middle).T), values / np.float32(len(cells)))
    window, pattern = fft.rfftn(weights, axes=(1, 2, 3)).conj()
    plain, squared = fft.rfftn(image, shape), fft.rfftn(image**2, shape)
    inside = tuple(slice(n) for n in counts)
    mean, power, cross = (fft.irfftn(x, shape)[inside] for x in (plain * window, squared * window, plain * pattern))
    score = cross / np.sqrt(np.maximum(power - mean**2, 0) + 0.1 * level.values.var() + 1e-9)
    peaks = np.argwhere(score == ndimage.maximum_filter(score, 5))
    peaks = peaks[np.argsort(-score[tuple(peaks.T)], kind="stable")[:_PEAKS]]
    return low + (peaks - middle) * step - corner
