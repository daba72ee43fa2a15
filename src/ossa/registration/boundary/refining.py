"""Move a carried surface on to the target's own boundary, along its normals only."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import softmax

from ossa.geometry.closest import SurfaceIndex
from ossa.geometry.mesh import Mesh
from ossa.geometry.topology import Topology
from ossa.geometry.untangling import tangled_vertices, untangled
from ossa.geometry.volume import Volume
from ossa.registration.boundary.profiles import OFFSETS, SEEN, Profiles, along, blur_to_match, softened, steady_normals

_ROUNDS, _POOLING_ROUNDS = 3, 2
# No offset is thought less likely than this, so that one odd profile cannot outvote its neighbours.
_LEAST_PROBABILITY = 0.02
# The warp is expected to be right within this many steps. Pooled evidence counts this many times over.
_WARP_STEPS, _CONFIDENCE = 3.5, 2.0
_LEAST_VARIANCE, _STIFFNESS = 0.3, 0.7
_RETREAT = 0.25


def refined(mesh: Mesh, image: Volume, profiles: Profiles, shown: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """The moved mesh, and each vertex's standard deviation in mm.

    `image` is standardised as the profiles are. Vertices that are not `shown` follow their neighbours.
    """
    start, topology, step = mesh, Topology(mesh), profiles.step
    normals = steady_normals(mesh, topology)
    seen = along(image, mesh.vertices[shown], step * normals[shown], SEEN)
    own_blur = blur_to_match(seen, profiles.centred)
    network = replace(profiles, values=softened(profiles.values, blur_to_match(profiles.centred, seen))).network()
    stiffness = topology.laplacian * (_STIFFNESS * (step / mesh.edge_length) ** 2)
    travelled = np.zeros(len(normals))
    for _ in range(_ROUNDS):
        likelihoods = network(softened(along(image, mesh.vertices, step * normals, SEEN), own_blur))
        evidence = np.log(likelihoods + _LEAST_PROBABILITY) * shown[:, None]
        for _ in range(_POOLING_ROUNDS):
            evidence = (evidence + topology.neighbour_mean @ evidence) / 2
        belief = softmax(_CONFIDENCE * (evidence - ((OFFSETS + travelled[:, None]) / _WARP_STEPS) ** 2 / 2), axis=1)
        wanted = belief @ OFFSETS
        variances = belief @ OFFSETS**2 - wanted**2 + _LEAST_VARIANCE
        weights = 1 / variances / np.mean(1 / variances)
        moves = cg(sparse.diags_array(weights) + stiffness, weights * wanted, rtol=1e-3)[0]
        travelled += moves
        mesh = untangled(mesh.with_vertices(mesh.vertices + step * moves[:, None] * normals), topology, widening=False)
        normals = steady_normals(mesh, topology)
    return _uncrossed(mesh, start, topology), step * np.sqrt(variances)


def _uncrossed(moved: Mesh, start: Mesh, topology: Topology) -> Mesh:
    """Take back moves, bit by bit, where triangles have folded, or a thin wall's sides have crossed."""
    index = SurfaceIndex(start)

    def spoilt(mesh: Mesh) -> np.ndarray:
        return tangled_vertices(SurfaceIndex(mesh, like=index), topology)

    excused, kept, mesh = spoilt(start), np.ones(len(start.vertices)), moved
    while (blamed := spoilt(mesh) & ~excused & (kept > 0)).any():
        kept = np.maximum(kept - _RETREAT * np.maximum(topology.neighbour_mean @ blamed, blamed), 0)
        mesh = start.with_vertices(start.vertices + kept[:, None] * (moved.vertices - start.vertices))
    return mesh
