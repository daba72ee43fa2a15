"""Smoothing that does not shrink."""

from ossa.geometry.mesh import Mesh
from ossa.geometry.topology import Topology

# Taubin (1995): a step towards the neighbours, then a slightly longer one back.
_INWARD, _OUTWARD = 0.5, -0.52


def smoothed(mesh: Mesh, *, rounds: int) -> Mesh:
    """Remove ripples a few edges long, such as voxel steps, and keep larger forms and the volume."""
    neighbour_mean, vertices = Topology(mesh).neighbour_mean, mesh.vertices
    for step in (_INWARD, _OUTWARD) * rounds:
        vertices = vertices + step * (neighbour_mean @ vertices - vertices)
    return mesh.with_vertices(vertices)
