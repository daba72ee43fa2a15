"""Cut a bone by a plane; and find where a shaft was cut off and closed with a flat lid, which is no part of it."""

import numpy as np

from ossa.geometry.cleaning import cleaned, joined, pieces
from ossa.geometry.mesh import Mesh
from ossa.geometry.polydata import clipped
from ossa.geometry.topology import Topology, groups
from ossa.geometry.transforms import dots, unit

# Neighbouring faces within a degree of each other are of one flat patch.
_FLAT_COSINE = np.cos(np.radians(1.0))
# A lid's share of the whole surface: above it lie the faces of boxes, below it the facets of voxels.
_LID_SHARE = (0.002, 0.1)
# Depths under the lid, in lid radii: past its rounded rim, and well into the shaft.
_RIM, _NEAR, _MIDDLE, _FAR = 0.2, 0.3, 1.0, 2.5
# As shares of the near section: a shaft's lid, and its other sections. A dome's middle one is three times as large,
# and a vertebral body ends before the far one.
_FLAT_SHARE, _MIDDLE_SHARE, _FAR_SHARE = 0.25, (0.7, 1.5), 0.6


def cut_by(mesh: Mesh, point: np.ndarray, normal: np.ndarray) -> Mesh:
    """The side of a plane that `normal` points to, of a clean mesh. Each piece loses only the slivers cut off it."""
    beyond = [piece for piece in pieces(mesh) if ((piece.vertices - point) @ normal > 0).any()]
    return joined([cleaned(clipped(piece, point, normal)) for piece in beyond or [mesh]])


def without_lids(mesh: Mesh) -> Mesh:
    """The mesh, open wherever a flat end closes a shaft: the edge of a scan, or the last traced slice."""
    if len(bones := pieces(mesh)) > 1:
        return joined([without_lids(bone) for bone in bones])
    pairs = Topology(mesh).face_pairs
    flat = dots(*mesh.face_normals[pairs.T]) > _FLAT_COSINE
    patch = groups(pairs[flat], len(mesh.faces))
    shares = np.bincount(patch, mesh.face_areas) / mesh.area
    opened = mesh
    for number in np.flatnonzero((shares > _LID_SHARE[0]) & (shares < _LID_SHARE[1])):
        lid = mesh.part(patch == number)
        outward = unit(lid.area_vectors.sum(0))
        radius = _shaft_radius(mesh, lid, outward)
        if radius is not None:
            opened = cut_by(opened, lid.centre - _RIM * radius * outward, -outward)
    return opened


def _shaft_radius(mesh: Mesh, lid: Mesh, outward: np.ndarray) -> float | None:
    """The radius of the shaft under a flat patch, or None if it does not end one."""
    depths = (lid.centre - mesh.vertices) @ outward
    radius = np.sqrt(lid.area / np.pi)
    if depths.min() < -_RIM * radius or depths.max() < _FAR * radius:
        return None
    corners, shadows = depths.take(mesh.faces.T), mesh.area_vectors @ outward
    tops, heights = corners.min(0), np.ptp(corners, axis=0) + 1e-9

    def section(depth: float) -> float:
        # The faces above a level cast a net shadow as large as the section there.
        return float(shadows @ np.clip((depth - tops) / heights, 0, 1))

    radius = np.sqrt(max(section(_NEAR * radius), 0) / np.pi)
    near, middle, far = (section(depth * radius) for depth in (_NEAR, _MIDDLE, _FAR))
    is_even = _MIDDLE_SHARE[0] * near < middle < _MIDDLE_SHARE[1] * near and far > _FAR_SHARE * near > 0
    is_shaft = is_even and lid.area > _FLAT_SHARE * near
    return float(radius) if is_shaft else None
