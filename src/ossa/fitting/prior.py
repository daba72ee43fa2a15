"""What a fit believes about the bone before it sees any evidence.

A few dozen subjects cannot span a new one. So the learned covariance is let vary from place to place,
and smooth deformations are added, as large as the model's own error on a subject left out.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist

from ossa.fitting.surface_kernels import movement_rows, vertex_normals
from ossa.geometry.cleaning import cleaned
from ossa.geometry.closest import Closest, SurfaceIndex
from ossa.geometry.mesh import Mesh
from ossa.geometry.topology import Topology
from ossa.geometry.transforms import MIRROR_X, affine, dots
from ossa.model.shape_model import ShapeModel
from ossa.template.cuts import without_lids
from ossa.template.remeshing import remeshed

_VERTICES, _LANDMARKS, _MODES = 2200, 500, 220
_RIGID_VERTICES, _SWELLING_SD = 6000, 0.002
# Lengths are shares of the bone's size. The values sit on a broad optimum of leave-one-out prediction
# for femurs, hip bones and vertebrae together.
_LEARNED_GAIN, _LOCAL_SHARE, _LOCAL_LENGTH = 0.8, 0.75, 0.17
# (standard deviation in units of the leave-one-out error, length): in any direction, then along normals.
_BROAD, _FINE = (0.8, 0.22), ((0.35, 0.052), (0.1, 0.03))
_ROUGHNESS_LENGTH, _LEAST_MODES = 0.03, 6
_UNEXPLAINED_RANGE = (0.006, 0.025)
# How much size varies between people, for a model that lacks it.
_SIZE_SD = 0.1


@dataclass(frozen=True, eq=False)
class Shape:
    """The working mesh's float32 vertices and normals at some coefficients."""

    vertices: np.ndarray
    normals: np.ndarray


@dataclass(frozen=True, eq=False)
class Prior:
    """A light `working` mesh centred on the origin, and (vertices, 3, k) `modes` with standard normal weights.

    `detailed` is the model's own mean; `centre` is where the origin lies in its frame. `leftover` is the
    standard deviation in mm of detail that the modes do not reach. A mesh that `is_known` keeps its shape; it
    may be metal, in which nothing shows but the silhouette.
    """

    working: Mesh
    modes: np.ndarray
    leftover: float
    detailed: Mesh
    centre: np.ndarray
    ties: Closest
    is_known: bool = False

    @classmethod
    def of(cls, model: ShapeModel) -> "Prior":
        working, on_mean, ties = _working_mesh(model.mean, cleaned(model.mean), _VERTICES)
        spread = (model.basis * np.sqrt(model.variances)).astype(np.float32)
        learned = model.mean.interpolate(spread, on_mean.faces, on_mean.weights.astype(np.float32))
        modes, leftover = _enriched(
            working, learned, _unexplained(model), free_size=model.scale_removed or model.mode_count < 2
        )
        return cls(working, modes, leftover, model.mean, model.mean.centre, ties)

    @classmethod
    def rigid(cls, mesh: Mesh) -> "Prior":
        """The prior of a bone or implant whose shape is known.

        Its one mode swells it evenly, for a segmentation that is a little generous or a detector's blur.
        """
        working, _, ties = _working_mesh(mesh, without_lids(cleaned(mesh)), _RIGID_VERTICES)
        swelling = (_SWELLING_SD * working.size * working.vertex_normals).astype(np.float32)
        return cls(working, swelling[..., None].copy(), 0.0, mesh, mesh.centre, ties, is_known=True)

    @property
    def mode_count(self) -> int:
        return self.modes.shape[2]

    @cached_property
    def size(self) -> float:
        return self.working.size

    @cached_property
    def topology(self) -> Topology:
        return Topology(self.working)

    @cached_property
    def faces(self) -> np.ndarray:
        return self.working.faces.astype(np.uint32)

    @cached_property
    def from_cut(self) -> np.ndarray:
        """Each vertex's distance in mm from an opening."""
        rim = self.working.vertices[self.topology.on_boundary]
        return cdist(self.working.vertices, rim).min(1, initial=np.inf)

    @cached_property
    def _flat(self) -> tuple[np.ndarray, np.ndarray]:
        modes = self.modes.reshape(self.working.vertices.size, self.mode_count)
        return self.working.vertices.astype(np.float32).ravel(), np.ascontiguousarray(modes.T)

    def shape(self, coefficients: np.ndarray) -> Shape:
        """The shape with these weights on the first modes."""
        mean, modes = self._flat
        vertices = (mean + coefficients.astype(np.float32) @ modes[: len(coefficients)]).reshape(-1, 3)
        return Shape(vertices, vertex_normals(vertices, self.faces))

    def along_modes(self, forces: np.ndarray, count: int) -> np.ndarray:
        """The transpose of `shape`: what (vertices, 3) forces do to each of the first modes."""
        return self._flat[1][:count] @ forces.ravel()

    def mirrored(self) -> "Prior":
        """The prior of the other side: x negated."""
        flip = MIRROR_X.diagonal()[:3]
        # Mirroring reverses each face's corners.
        ties = replace(self.ties, weights=self.ties.weights[:, ::-1])
        working, detailed = self.working.transformed(MIRROR_X), self.detailed.transformed(MIRROR_X)
        modes = self.modes * flip[:, None].astype(np.float32)
        return replace(self, working=working, modes=modes, detailed=detailed, centre=self.centre * flip, ties=ties)

    def vertex_rows(self, count: int, points: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """`movement_rows` for one point that moves with each vertex."""
        own = np.arange(len(points), dtype=np.uint32)[:, None]
        return movement_rows(self.modes, count, own, np.ones(own.shape, np.float32), points, directions)

    def on_detailed(self, values: np.ndarray) -> np.ndarray:
        """Values at the working mesh's vertices, carried to the model's."""
        return self.working.interpolate(values, self.ties.faces, self.ties.weights)

    def detailed_shape(self, coefficients: np.ndarray) -> Mesh:
        """The model's own mesh at these coefficients, in the model's frame."""
        if self.is_known:
            return self.detailed
        moves = self.modes[..., : len(coefficients)] @ coefficients.astype(np.float32)
        return self.detailed.with_vertices(self.detailed.vertices + self.on_detailed(moves))


def smooth_modes(mesh: Mesh, terms: tuple[tuple[float, float], ...], count: int) -> np.ndarray:
    """(vertices, count) modes of a smooth random field: a sum of Gaussian kernels of (deviation, length)."""
    landmarks, squared = _landmarks(mesh, 3 * count)
    covariance = np.sum([deviation**2 * _gaussian(squared, length) for deviation, length in terms], axis=0)
    return covariance @ _whitening(covariance[landmarks], count)


def _working_mesh(mesh: Mesh, surface: Mesh, vertices: int) -> tuple[Mesh, Closest, Closest]:
    """An even, centred copy of the mesh; where its vertices lie on the mesh; and the reverse."""
    even = remeshed(surface, vertices)
    turn_cost = even.edge_length / 4
    on_mesh = SurfaceIndex(mesh).closest(even.vertices)
    index = SurfaceIndex(even)
    ties = index.closest(mesh.vertices, mesh.vertex_normals * np.sign(mesh.volume), turn_cost)
    # Flat triangles cut inside a curved surface, so move them out until they straddle it.
    sag = dots(SurfaceIndex(mesh).closest(even.face_centres).offsets, even.face_normals)
    outward = np.bincount(even.faces.ravel(), np.repeat(sag, 3)) / np.bincount(even.faces.ravel())
    even = even.with_vertices(even.vertices + 0.75 * outward[:, None] * even.vertex_normals)
    return even.transformed(affine(shift=-mesh.centre)), on_mesh, ties


def _unexplained(model: ShapeModel) -> float:
    """About the RMS distance in mm from a vertex of a subject left out to the model of the rest.

    That distance squared is the number of subjects times the harmonic mean of the variances. The median
    stands in for that mean, which one pair of near twins, such as a left and a right, would bring to zero.
    """
    least, most = np.array(_UNEXPLAINED_RANGE) * model.mean.size
    if model.mode_count < 2:
        return float(most)
    return float(np.clip(np.sqrt((model.mode_count + 1) * np.median(model.variances) / len(model.basis)), least, most))


def _enriched(mesh: Mesh, learned: np.ndarray, unexplained: float, *, free_size: bool) -> tuple[np.ndarray, float]:
    """The modes that best explain movement across the surface, by Nystrom's method, and what they leave."""
    points, normals = mesh.vertices.astype(np.float32), mesh.vertex_normals.astype(np.float32)
    landmarks, squared = _landmarks(mesh, _LANDMARKS)
    # Overall size stays global: a large head goes with a large shaft.
    swelling = points / np.linalg.norm(points)
    size = swelling[..., None] * np.tensordot(swelling, learned, 2)
    local = (learned - size) * np.float32(np.sqrt(_LEARNED_GAIN * _LOCAL_SHARE))
    whole = size + (learned - size) * np.float32(np.sqrt(_LEARNED_GAIN * (1 - _LOCAL_SHARE)))
    whole = np.dstack([whole, points * np.float32(_SIZE_SD * free_size)])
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
