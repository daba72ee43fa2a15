"""The operations on meshes that VTK does for us. It loads slowly, so it is imported on first use."""

from typing import Any

import numpy as np

from ossa.errors import InputError
from ossa.geometry.cleaning import capped, welded
from ossa.geometry.mesh import Mesh
from ossa.geometry.volume import Volume


def to_polydata(mesh: Mesh) -> Any:
    import pyvista

    return pyvista.PolyData.from_regular_faces(mesh.vertices, mesh.faces, deep=True)


def from_polydata(surface: Any) -> Mesh:
    triangles = surface.triangulate(pass_verts=False, pass_lines=False)
    return Mesh(np.array(triangles.points), np.array(triangles.faces).reshape(-1, 4)[:, 1:])


def isosurface(values: np.ndarray, level: float) -> Mesh:
    """Marching cubes, in index coordinates."""
    import pyvista

    image = pyvista.ImageData(dimensions=values.shape)
    image["values"] = values.ravel(order="F")
    return from_polydata(image.contour([level], method="flying_edges", compute_scalars=False))


def clipped(mesh: Mesh, point: np.ndarray, normal: np.ndarray) -> Mesh:
    """What lies on the side of a plane that its `normal` points to, open at the cut."""
    heights = (mesh.vertices - point) @ normal
    if not (heights > 0).any():
        raise InputError(f"nothing lies beyond the plane through {point} with normal {normal}. Move or turn it.")
    return welded(from_polydata(to_polydata(mesh).clip(normal=normal, origin=point, invert=False)))


def voxelised(mesh: Mesh, grid: Volume) -> Volume:
    """A label on `grid`: 1 where a voxel's centre is inside the mesh, whose openings are capped."""
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkImagingStencil import vtkImageStencilToImage, vtkPolyDataToImageStencil

    box = grid.box_around(mesh.vertices)
    stencil = vtkPolyDataToImageStencil()
    stencil.SetInputData(to_polydata(capped(mesh).transformed(grid.world_to_index)))
    stencil.SetOutputWholeExtent([end for part in box for end in (part.start, part.stop - 1)])
    painter = vtkImageStencilToImage()
    painter.SetInputConnection(stencil.GetOutputPort())
    painter.SetInsideValue(1)
    painter.Update()
    label = np.zeros(grid.shape, np.uint8, order="F")
    label[box] = vtk_to_numpy(painter.GetOutput().GetPointData().GetScalars()).reshape(label[box].shape, order="F")
    return Volume(label, grid.index_to_world)
