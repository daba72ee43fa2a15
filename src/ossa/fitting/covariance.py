"""A covariance over a surface that is wider than the model's own, as a few hundred modes.

A few dozen subjects cannot span a new one. So the learned covariance is let vary from place to place,
and smooth deformations are added, as large as the model's own error on a subject left out.
"""

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from ossa.geometry.mesh import Mesh
from ossa.model.shape_model import ShapeModel

# Vertices at which the covariance is sampled, and modes kept. Each step of a fit costs the modes squared.
_LANDMARKS, _MODES = 500, 220
# Lengths are shares of the bone's size. The values sit on a broad optimum of leave-one-out prediction
# for femurs, hip bones and vertebrae together.
_LEARNED_GAIN, _LOCAL_SHARE, _LOCAL_LENGTH = 0.8, 0.75, 0.17
# (standard deviation in units of the leave-one-out error, length): in any direction, then along normals.
_BROAD, _FINE = (0.8, 0.22), ((0.35, 0.052), (0.1, 0.03))
# Roughness is averaged over this length, and needs a model of so many modes to be told.
_ROUGHNESS_LENGTH, _LEAST_MODES = 0.03, 6
# In sizes: the leave-one-out error is held within these, since a few subjects misjudge it.
_UNEXPLAINED_RANGE = (0.006, 0.025)
# How much size varies between people, for a model that lacks it.
_SIZE_SD = 0.1
# A lump departs from a bell by this share of its height, in so many modes.
_LOCAL_BEND = 0.3
_LOCAL_MODES = 15
# In the bell's deviations: the length of those departures, and how far from its centre they reach.
_LOCAL_BEND_LENGTH = 1.0
_LOCAL_WINDOW = 1.6


def smooth_modes(mesh: Mesh, terms: tuple[tuple[float, float], ...], count: int) -> np.ndarray:
    """(vertices, count) modes of a smooth random field: a sum of Gaussian kernels of (deviation, length)."""
    landmarks, squared = _landmarks(mesh, 3 * count)
    covariance = np.sum([deviation**2 * _gaussian(squared, length) for deviation, length in terms], axis=0)
    return covariance @ _whitening(covariance[landmarks], count)


def local_modes(offsets: np.ndarray, direction: np.ndarray, width: float, height: float) -> np.ndarray:
    """(vertices, 3, modes) for a lump or dent of about this height and deviation in mm, moving along `direction`.

    `offsets` run from its centre to each vertex. The first mode is a bell, and the others bend that.
    """
    squared = np.square(offsets / width).sum(1).astype(np.float32)
    near = offsets[np.argsort(squared)[: max(np.count_nonzero(squared < 9), _LOCAL_MODES)]] / width
    near, window = near[:: 1 + len(near) // 100], _gaussian(squared, _LOCAL_WINDOW)
    covariance = _gaussian(cdist(offsets / width, near, "sqeuclidean").astype(np.float32), _LOCAL_BEND_LENGTH)
    own = _gaussian(np.square(near).sum(1), _LOCAL_WINDOW)
    among = _gaussian(cdist(near, near, "sqeuclidean"), _LOCAL_BEND_LENGTH) * np.outer(own, own)
    bends = _LOCAL_BEND * (window[:, None] * covariance * own) @ _whitening(among, _LOCAL_MODES)
    return (height * np.c_[_gaussian(squared, 1.0), bends][:, None] * direction[:, None]).astype(np.float32)


def unexplained_by(model: ShapeModel) -> float:
    """About the RMS distance in mm from a vertex of a subject left out to the model of the rest.

    That distance squared is the number of subjects times the harmonic mean of the variances. The median
    stands in for that mean, which one pair of near twins, such as a left and a right, would bring to zero.
    """
    least, most = np.array(_UNEXPLAINED_RANGE) * model.mean.size
    if model.mode_count < 2:
        return float(most)
    return float(np.clip(np.sqrt((model.mode_count + 1) * np.median(model.variances) / len(model.basis)), least, most))


def size_mode(mesh: Mesh) -> np.ndarray:
    """How the vertices of a centred mesh move for one deviation of size."""
    return mesh.vertices.astype(np.float32) * np.float32(_SIZE_SD)


def enriched_modes(mesh: Mesh, learned: np.ndarray, unexplained: float, *, free_size: bool) -> tuple[np.ndarray, float]:
    """The modes that best explain movement across the surface, by Nystrom's method, and what they leave."""
    points, normals = mesh.vertices.astype(np.float32), mesh.vertex_normals.astype(np.float32)
    landmarks, squared = _landmarks(mesh, _LANDMARKS)
    # Overall size stays global: a large head goes with a large shaft.
    swelling = points / np.linalg.norm(points)
    size = swelling[..., None] * np.tensordot(swelling, learned, 2)
    local = (learned - size) * np.float32(np.sqrt(_LEARNED_GAIN * _LOCAL_SHARE))
    whole = size + (learned - size) * np.float32(np.sqrt(_LEARNED_GAIN * (1 - _LOCAL_SHARE)))
    whole = np.dstack([whole, size_mode(mesh) * np.float32(free_size)])
    whole_across, local_across = (
        np.einsum("la,lak->kl", normals[landmarks], part[landmarks]) for part in (whole, local)
    )
    nearby = _gaussian(squared, _LOCAL_LENGTH)
    broad = (_BROAD[0] * unexplained) ** 2 * _gaussian(squared, _BROAD[1])
    fine = sum((deviation * unexplained) ** 2 * _gaussian(squared, length) for deviation, length in _FINE)
    fine *= (1 + normals @ normals[landmarks].T) / 2
    roughness = _roughness(learned, normals, squared, landmarks)
    fine *= np.outer(roughness, roughness[landmarks])
    broad *= np.sqrt(np.outer(roughness, roughness[landmarks]))
    # The covariance of each vertex's movement along x, y and z with each landmark's along its normal.
    covariance = np.stack(
        [
            whole[:, axis] @ whole_across
            + (local[:, axis] @ local_across) * nearby
            + broad * normals[landmarks, axis]
            + fine * normals[:, axis, None]
            for axis in range(3)
        ],
        axis=1,
    )
    at_landmarks = np.einsum("la,lam->lm", normals[landmarks], covariance[landmarks])
    modes = (covariance.reshape(-1, len(landmarks)) @ _whitening(at_landmarks, _MODES)).reshape(len(points), 3, -1)
    reached = np.square(np.einsum("la,lak->lk", normals[landmarks], modes[landmarks])).sum(1)
    return modes, float(np.sqrt(max(np.mean(at_landmarks.diagonal() - reached), 0)))


def _roughness(learned: np.ndarray, normals: np.ndarray, squared: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Where the lesser modes move the surface, about 1 on average: a trochanter is less regular than a head."""
    if learned.shape[2] < _LEAST_MODES:
        return np.ones(len(normals), np.float32)
    lesser = np.einsum("la,lak->lk", normals[landmarks], learned[landmarks, :, learned.shape[2] // 3 :])
    near = _gaussian(squared, _ROUGHNESS_LENGTH)
    variances = near @ np.square(lesser).sum(1) / near.sum(1) + np.float32(1e-12)
    return np.sqrt(variances / variances.mean())


def _landmarks(mesh: Mesh, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Vertices spread by farthest-point sampling, and each vertex's squared distance to them in sizes."""
    points = np.ascontiguousarray(mesh.vertices.T / mesh.size, np.float32)
    chosen, squared = [0], np.empty((count, points.shape[1]), np.float32)
    nearest = np.full(points.shape[1], np.inf, np.float32)
    for row in squared:
        np.square(points - points[:, chosen[-1], None]).sum(0, out=row)
        chosen.append(int(np.minimum(nearest, row, out=nearest).argmax()))
    return np.array(chosen[:-1]), np.ascontiguousarray(squared.T)


def _gaussian(squared: np.ndarray, length: float) -> np.ndarray:
    # The floor keeps clear of denormal numbers, which are a hundred times slower.
    return np.exp(np.maximum(squared * np.float32(-0.5 / length**2), np.float32(-25)))


def _whitening(covariance: np.ndarray, count: int) -> np.ndarray:
    variances, axes = linalg.eigh(covariance, driver="evd", check_finite=False)
    variances, axes = variances[::-1][:count], axes[:, ::-1][:, :count]
    return axes * np.where(axes[0] < 0, -1, 1).astype(np.float32) / np.sqrt(np.maximum(variances, 1e-7 * variances[0]))
