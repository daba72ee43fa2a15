"""Where a surface passes through itself."""

import numpy as np

from ossa.compiled import inlined, kernel
from ossa.geometry.closest import SurfaceIndex
from ossa.geometry.topology import Topology
from ossa.geometry.vectors import cross, edge


def crossing_vertices(index: SurfaceIndex, topology: Topology) -> np.ndarray:
    """Whether each vertex belongs to an edge that pierces a face, or to that face."""
    mesh, pierced = index.mesh, np.zeros(len(index.mesh.vertices), bool)
    _pierce(
        mesh.vertices - mesh.vertices[0], mesh.faces, topology.edges, index.order, index.starts, index.boxes, pierced
    )
    return pierced


@inlined
def _right_handed(vertices: np.ndarray, a: int, b: int, c: int, d: int) -> bool:
    normal, rise = cross(edge(vertices, a, b), edge(vertices, a, c)), edge(vertices, a, d)
    return normal[0] * rise[0] + normal[1] * rise[1] + normal[2] * rise[2] > 0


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
    for number in range(len(edges)):
        p, q, nodes[0], waiting = edges[number, 0], edges[number, 1], 1, 1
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
