"""Where a surface passes through itself."""

import numpy as np

from ossa.compiled import inlined, kernel
from ossa.geometry.closest import SurfaceIndex
from ossa.geometry.topology import Topology

Vector = tuple[float, float, float]


def crossing_vertices(index: SurfaceIndex, topology: Topology) -> np.ndarray:
    """Whether each vertex belongs to an edge that pierces a face, or to that face."""
    mesh, pierced = index.mesh, np.zeros(len(index.mesh.vertices), bool)
    _pierce(
        mesh.vertices - mesh.vertices[0], mesh.faces, topology.edges, index.order, index.starts, index.boxes, pierced
    )
    return pierced


@inlined
def _from(vertices: np.ndarray, start: int, end: int) -> Vector:
    return (
        vertices[end, 0] - vertices[start, 0],
        vertices[end, 1] - vertices[start, 1],
        vertices[end, 2] - vertices[start, 2],
    )


@inlined
def _right_handed(vertices: np.ndarray, a: int, b: int, c: int, d: int) -> bool:
    u, v, w = _from(vertices, a, b), _from(vertices, a, c), _from(vertices, a, d)
    return (
        w[0] * (u[1] * v[2] - u[2] * v[1]) + w[1] * (u[2] * v[0] - u[0] * v[2]) + w[2] * (u[0] * v[1] - u[1] * v[0]) > 0
    )


@kernel
def _pierce(
    vertices: np.ndarray,
    faces: np.ndarray,
    edges: np.ndarray,
    order: np.ndarray,
    starts: np.ndarray,
    boxes: np.ndarray,
    pierced: np.ndarray,
) -> None:
    leaves, nodes = len(starts) - 1, np.empty(64, np.int64)
    for edge in range(len(edges)):
        p, q, nodes[0], waiting = edges[edge, 0], edges[edge, 1], 1, 1
        while waiting:
            waiting -= 1
            node, touches = nodes[waiting], True
            for axis in range(3):
                touches &= max(vertices[p, axis], vertices[q, axis]) >= boxes[node, axis]
                touches &= min(vertices[p, axis], vertices[q, axis]) <= boxes[node, 6 + axis]
            if touches and node < leaves:
                nodes[waiting], nodes[waiting + 1], waiting = 2 * node, 2 * node + 1, waiting + 2
            elif touches:
                for t in range(starts[node - leaves], starts[node - leaves + 1]):
                    a, b, c = faces[order[t], 0], faces[order[t], 1], faces[order[t], 2]
                    if (p == a) | (p == b) | (p == c) | (q == a) | (q == b) | (q == c):
                        continue
                    if _right_handed(vertices, a, b, c, p) != _right_handed(vertices, a, b, c, q):
                        side = _right_handed(vertices, p, q, a, b)
                        if side == _right_handed(vertices, p, q, b, c) == _right_handed(vertices, p, q, c, a):
                            pierced[a] = pierced[b] = pierced[c] = pierced[p] = pierced[q] = True
