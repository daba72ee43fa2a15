"""Pictures of meshes, slices and radiographs, drawn without a display."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ossa.geometry.mesh import Mesh
from ossa.geometry.transforms import apply, unit
from ossa.geometry.volume import Volume

Colour = tuple[int, int, int]
SUPPORTED: Colour = (255, 196, 0)
UNSUPPORTED: Colour = (0, 190, 255)
_BONE = np.array([232, 222, 200])
_RAMP = np.array([(49, 104, 176), (225, 225, 215), (240, 170, 60), (190, 35, 40)])
_SIDE = 520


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
    colours = np.broadcast_to(_BONE, normals.shape)
    if values is not None:
        shares = values[mesh.faces].mean(1) * (len(_RAMP) - 1)
        colours = np.stack([np.interp(shares, np.arange(len(_RAMP)), channel) for channel in _RAMP.T], axis=1)
    light = np.where(normals[:, 2] > -0.1, 0.3 + 0.7 * np.abs(normals @ unit(np.array([-0.3, -0.4, 1]))), 0.3)
    order = np.argsort(corners[..., 2].sum(1))
    picture = Image.new("RGB", (_SIDE, _SIDE), "white")
    draw = ImageDraw.Draw(picture)
    fills = (colours * light[:, None]).astype(int)[order].tolist()
    for corner, fill in zip(corners[order, :, :2].reshape(-1, 6).tolist(), fills, strict=True):
        draw.polygon(corner, tuple(fill))
    if dots is not None:
        for column, row, _ in viewpoint(dots[:: 1 + len(dots) // 2000]):
            draw.circle((column, row), 3, "black", "white")
    return picture


def outlined_slices(scan: Volume, mesh: Mesh) -> list[Image.Image]:
    """Sagittal, coronal and axial slices through the mesh's centre, with its outline."""
    centre, half = (
        (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2,
        0.65 * np.ptp(mesh.vertices, axis=0).max(),
    )
    offsets, pictures = np.linspace(-half, half, _SIDE), []
    x, y, z = np.eye(3)
    for right, down, normal in ((y, -z, x), (x, -z, y), (x, y, z)):
        middle = centre + normal * (np.median(mesh.vertices @ normal) - centre @ normal)
        picture = _grey(scan.at(middle + offsets[:, None, None] * down + offsets[:, None] * right))
        to_picture = np.eye(4)
        to_picture[:3, :3] = np.array([right, down, normal]) * (_SIDE - 1) / (2 * half)
        to_picture[:3, 3] = np.array([_SIDE - 1, _SIDE - 1, 0]) / 2 - to_picture[:3, :3] @ middle
        draw = ImageDraw.Draw(picture)
        for segment in _section(apply(to_picture, mesh.vertices)[mesh.faces]):
            draw.line(segment, SUPPORTED, 2)
        pictures.append(picture)
    return pictures


def marked_radiograph(pixels: np.ndarray, marks: Sequence[tuple[np.ndarray, Colour]] = ()) -> Image.Image:
    """The image, cropped round the marks if there are any, with a dot at each of their (column, row)."""
    low, high = np.zeros(2, int), np.array(pixels.shape[::-1])
    if len(every := np.concatenate([np.empty((0, 2)), *(places for places, _ in marks)])):
        margin = 0.15 * np.ptp(every, axis=0).max() + 8
        low = np.clip(every.min(0) - margin, 0, high - 2).astype(int)
        high = np.clip(every.max(0) + margin, low + 2, high).astype(int)
    size = np.maximum(1.6 * _SIDE * (high - low) / (high - low).max(), 1).astype(int)
    crop = pixels[low[1] : high[1], low[0] : high[0]]
    if len(every):  # spend the greys evenly, or bone under flesh would be one tone
        levels = np.quantile(crop[:: 1 + len(crop) // 300], np.linspace(0, 1, 33))
        crop = np.interp(crop, levels, np.arange(len(levels)))
    picture = _grey(crop).resize(tuple(size), Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(picture)
    for places, colour in marks:
        for place in (places - low + 0.5) * size / (high - low) - 0.5:
            draw.circle(tuple(place), 1.5, colour)
    return picture


def _grey(values: np.ndarray) -> Image.Image:
    finite = values[np.isfinite(values)]
    low, high = np.percentile(finite[:: 1 + len(finite) // 100_000], [1, 99.7]) if len(finite) else (0, 1)
    levels = np.clip((np.nan_to_num(values, nan=low) - low) / max(high - low, 1e-30), 0, 1)
    return Image.fromarray((255 * levels).astype(np.uint8)).convert("RGB")


def _section(triangles: np.ndarray) -> list[list[float]]:
    """Where (m, 3, 3) triangles cross z = 0, as segments of x, y, x, y."""
    following = np.roll(triangles, -1, axis=1)
    crossing = (triangles[..., 2] > 0) != (following[..., 2] > 0)
    start, end = triangles[crossing], following[crossing]
    points = start + (end - start) * start[:, 2:] / (start[:, 2:] - end[:, 2:])
    return points[:, :2].reshape(-1, 4).tolist()
