"""A lit mesh."""

import numpy as np
from PIL import Image, ImageDraw

from ossa.geometry.mesh import Mesh
from ossa.geometry.transforms import unit

BONE = np.array([232, 222, 200])
RAMP = np.array([(49, 104, 176), (225, 225, 215), (240, 170, 60), (190, 35, 40)])
# In pixels: a column of a journal, at 300 an inch.
_SIDE = 1040


class Viewpoint:
    """Looks at a mesh's broad side, long axis up, or `turn` degrees round that axis."""

    def __init__(self, mesh: Mesh, turn: float = 0.0, zoom: float = 1.0) -> None:
        self.centre = (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2
        thin, _, up = np.linalg.eigh(np.cov(mesh.vertices.T))[1].T
        up, thin = (axis * np.sign(axis[np.abs(axis).argmax()]) for axis in (up, thin))
        towards = np.cos(np.radians(turn)) * thin + np.sin(np.radians(turn)) * np.cross(up, thin)
        self.axes = np.array([np.cross(up, towards), -up, towards])
        self.scale = zoom * _SIDE * 0.47 / np.abs((mesh.vertices - self.centre) @ self.axes[:2].T).max()

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Column, row and nearness."""
        return (points - self.centre) @ self.axes.T * self.scale + _SIDE / 2


def shaded(
    mesh: Mesh, viewpoint: Viewpoint, *, values: np.ndarray | None = None, dots: np.ndarray | None = None
) -> Image.Image:
    """A lit mesh, blue to red by per-vertex `values` from 0 to 1, with any points drawn over it."""
    corners = viewpoint(mesh.vertices)[mesh.faces]
    normals = mesh.face_normals @ viewpoint.axes.T
    colours = np.broadcast_to(BONE, normals.shape)
    if values is not None:
        shares = values[mesh.faces].mean(1) * (len(RAMP) - 1)
        colours = np.stack([np.interp(shares, np.arange(len(RAMP)), channel) for channel in RAMP.T], axis=1)
    light = np.where(normals[:, 2] > -0.1, 0.3 + 0.7 * np.abs(normals @ unit(np.array([-0.3, -0.4, 1]))), 0.3)
    order = np.argsort(corners[..., 2].sum(1))
    picture = Image.new("RGB", (_SIDE, _SIDE), "white")
    draw = ImageDraw.Draw(picture)
    fills = (colours * light[:, None]).astype(int)[order].tolist()
    for corner, fill in zip(corners[order, :, :2].reshape(-1, 6).tolist(), fills, strict=True):
        draw.polygon(corner, tuple(fill))
    if dots is not None:
        for column, row, _ in viewpoint(dots[:: 1 + len(dots) // 2000]):
            draw.circle((column, row), 6, "black", "white")
    return picture


def all_round(
    mesh: Mesh, *, values: np.ndarray | None = None, dots: np.ndarray | None = None, framed_as: Mesh | None = None
) -> dict[str, Image.Image]:
    """The mesh from three sides, by caption."""
    viewpoints = {f"Turned {turn}°": Viewpoint(framed_as or mesh, turn) for turn in (0, 90, 180)}
    return {caption: shaded(mesh, viewpoint, values=values, dots=dots) for caption, viewpoint in viewpoints.items()}
