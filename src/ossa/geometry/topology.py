"""What touches what in a triangulation."""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ossa.geometry.mesh import Mesh


class Topology:
    """The connectivity of a mesh, which stays valid while its vertices move.

    Half-edge `3 * f + c` runs from corner `c` of face `f` to the next corner.
    """

    def __init__(self, mesh: Mesh) -> None:
        self.vertex_count, self.face_count = len(mesh.vertices), len(mesh.faces)
        self.half_edges = mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2)
        start, end = self.half_edges.T
        keys = np.minimum(start, end) * self.vertex_count + np.maximum(start, end)
        self._by_edge = np.argsort(keys)
        self._first = np.flatnonzero(np.diff(keys[self._by_edge], prepend=-1))
        self._uses = np.diff(self._first, append=len(keys))

    @cached_property
    def edges(self) -> np.ndarray:
        """Vertex pairs, each edge once."""
        return self.half_edges[self._by_edge[self._first]]

    @cached_property
    def twins(self) -> np.ndarray:
        """Pairs of half-edges on the edges that exactly two faces share."""
        first = self._first[self._uses == 2]
        return self._by_edge[np.c_[first, first + 1]]

    @cached_property
    def face_pairs(self) -> np.ndarray:
        return self.twins // 3

    @cached_property
    def boundary_edges(self) -> np.ndarray:
        """Vertex pairs of the edges with one face, in that face's direction."""
        return self.half_edges[self._by_edge[self._first[self._uses == 1]]]

    @cached_property
    def on_boundary(self) -> np.ndarray:
        return np.bincount(self.boundary_edges.ravel(), minlength=self.vertex_count) > 0

    @cached_property
    def non_manifold_vertices(self) -> np.ndarray:
        """Whether each vertex joins sheets that a proper surface would keep apart."""
        mine, theirs = self.twins.T
        following = np.roll(np.arange(3 * self.face_count).reshape(-1, 3), -1, axis=1).ravel()
        opposed = self.half_edges[mine, 0] == self.half_edges[theirs, 1]
        same_fan = np.r_[np.c_[mine, following[theirs]][opposed], np.c_[theirs, following[mine]][opposed]]
        _, corners = np.unique(groups(same_fan, 3 * self.face_count), return_index=True)
        return np.bincount(self.half_edges[corners, 0], minlength=self.vertex_count) > 1

    @property
    def euler_number(self) -> int:
        """2 for a closed surface, less 2 for each tunnel and 1 for each opening."""
        return self.vertex_count - len(self._first) + self.face_count

    @cached_property
    def adjacency(self) -> sparse.csr_array:
        return graph(np.r_[self.edges, self.edges[:, ::-1]], self.vertex_count)

    @cached_property
    def laplacian(self) -> sparse.csr_array:
        return (sparse.diags_array(self.adjacency.sum(1)) - self.adjacency).tocsr()

    @cached_property
    def neighbour_mean(self) -> sparse.csr_array:
        """Averages each vertex's neighbours; on a boundary, only those along it."""
        links = np.r_[self.edges, self.edges[:, ::-1]]
        links = np.r_[links[~self.on_boundary[links[:, 0]]], self.boundary_edges, self.boundary_edges[:, ::-1]]
        linked = graph(links, self.vertex_count)
        return (sparse.diags_array(1 / np.maximum(linked.sum(1), 1)) @ linked).tocsr()


def graph(links: np.ndarray, count: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(links)), (links[:, 0], links[:, 1])), shape=(count, count))


def groups(links: np.ndarray, count: int) -> np.ndarray:
    """The number of the connected group to which each of `count` things belongs."""
    return connected_components(graph(links, count), directed=False)[1]
