"""Matched meshes of the left and the right side."""

import numpy as np

from ossa.errors import InputError
from ossa.geometry.mesh import Mesh
from ossa.geometry.transforms import MIRROR_X, apply


def on_side_of(frame: Mesh, mesh: Mesh) -> np.ndarray:
    """The mesh's vertices, mirrored if its faces are the frame's wound the other way round."""
    if mesh.vertices.shape == frame.vertices.shape:
        if np.array_equal(mesh.faces, frame.faces):
            return mesh.vertices
        if np.array_equal(mesh.faces[:, ::-1], frame.faces):
            return apply(MIRROR_X, mesh.vertices)
    raise InputError("the meshes do not share one triangulation. Match them with build_model first.")
