"""An even triangulation of a surface, at a chosen size."""

import numpy as np
from scipy.spatial import KDTree

from ossa.errors import InputError
from ossa.geometry.cleaning import capped, cleaned, joined, pieces
from ossa.geometry.closest import SurfaceIndex
from ossa.geometry.mesh import Mesh
from ossa.geometry.polydata import from_polydata, to_polydata
from ossa.geometry.topology import Topology
from ossa.geometry.transforms import dots
from ossa.threads import ignoring_warnings

# Fewer show no bone; more are finer than any scan.
MIN_VERTICES, MAX_VERTICES = 100, 200_000
# By default a surface keeps its own number of vertices, within these.
_DEFAULT_RANGE = (2_000, 10_000)
# Vertices; with fewer, a small piece would lose its form, or collapse.
_FEWEST_A_PIECE = 40
# Clustering is even only where each cluster has several vertices to choose from.
_VERTICES_A_CLUSTER = 8
# Clusters are nearly even already, so a few are enough.
_RELAXATION_ROUNDS = 4


def remeshed(surface: Mesh, vertices: int | None = None) -> Mesh:
    """A manifold mesh of nearly equal triangles on a clean `surface`, with about that many vertices.

    Openings stay open, and every piece stays. Tunnels narrower than a triangle may close. The clustering is Valette
    and Chassery's (2004).
    """
    count = int(np.clip(len(surface.vertices), *_DEFAULT_RANGE)) if vertices is None else vertices
    if not MIN_VERTICES <= count <= MAX_VERTICES:
        raise InputError(f"a mesh can have {MIN_VERTICES} to {MAX_VERTICES} vertices, not {count}.")
    shares = [(piece, piece.area / surface.area) for piece in pieces(surface)]
    return joined([_remeshed_piece(piece, max(round(count * share), _FEWEST_A_PIECE)) for piece, share in shares])


def _remeshed_piece(surface: Mesh, count: int) -> Mesh:
    import pyacvd

    dense = _subdivided(surface, _VERTICES_A_CLUSTER * count)
    with ignoring_warnings(module="pyacvd"):  # it uses a name that PyVista has deprecated
        cluster = np.unique(pyacvd.Clustering(to_polydata(dense)).cluster(count), return_inverse=True)[1]
    rim = Topology(dense).on_boundary
    # A cluster that reaches an opening sits on its rim, so that the opening does not widen.
    weights = (dense.vertex_areas + 1e-12) * np.where(rim, 1e6, 1)
    centres = np.stack([np.bincount(cluster, weights * axis) for axis in dense.vertices.T], axis=1)
    coarse = Mesh(centres / np.bincount(cluster, weights)[:, None], cluster[dense.faces])
    rim_points = coarse.vertices[np.unique(cluster[rim])]
    return _relaxed(_manifold(cleaned(coarse), rim_points), SurfaceIndex(surface))


def _subdivided(mesh: Mesh, vertices: int) -> Mesh:
    """The same surface with its long edges split, so that it has at least about that many vertices."""
    # An even mesh of n vertices has edges of sqrt(1.15 area / n); splitting leaves 0.6 of the limit.
    longest = np.sqrt(1.15 * mesh.area / vertices) / 0.6
    return from_polydata(to_polydata(mesh).subdivide_adaptive(max_edge_len=longest, max_tri_area=mesh.area))


def _manifold(mesh: Mesh, rim_points: np.ndarray) -> Mesh:
    """Cut out the places where clusters pinched the surface, and patch the holes that this leaves."""
    while (pinched := Topology(mesh).non_manifold_vertices).any():
        mesh = cleaned(mesh.part(~pinched[mesh.faces].any(1)))
    if not len(rim_points):
        return capped(mesh)
    return capped(mesh, spare=KDTree(rim_points).query(mesh.vertices)[0] == 0)


def _relaxed(mesh: Mesh, surface: SurfaceIndex) -> Mesh:
    """Even out the vertices along the surface, and put them on it."""
    topology = Topology(mesh)
    for _ in range(_RELAXATION_ROUNDS):
        pull, normals = topology.neighbour_mean @ mesh.vertices - mesh.vertices, mesh.vertex_normals
        slide = (pull - dots(pull, normals)[:, None] * normals) * ~topology.on_boundary[:, None]
        nearest = surface.closest(mesh.vertices + slide / 2, normals, mesh.edge_length / 4)
        mesh = mesh.with_vertices(nearest.points)
    return mesh
