"""A mesh as `bone.js` draws it, and the files that every page shares."""

import base64
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from ossa.geometry.mesh import Mesh
from ossa.pictures.drawing import MARKED
from ossa.pictures.surfaces import RAMP, Dots, Viewpoint

ASSETS = Path(__file__).with_name("assets")
_MARKERS = ({"size": 2.5, "color": "black"}, {"size": 5, "color": f"rgb{MARKED}"})


def plotly_script() -> Path:
    """Plotly's own bundle. Its Python package is not imported, since that is slow and nothing else of it is used."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).with_name("package_data") / "plotly.min.js"


def packed(values: np.ndarray, dtype: str) -> dict[str, str]:
    """An array in the form that plotly.js reads."""
    return {"dtype": dtype, "bdata": base64.b64encode(np.ascontiguousarray(values, f"<{dtype}").tobytes()).decode()}


def scene(
    mesh: Mesh, values: np.ndarray | None = None, measure: str = "", *, top: float | None = None
) -> dict[str, Any]:
    """The mesh, seen from its broad side, and coloured by any per-vertex `values` from 0 to `top`."""
    _, down, towards = Viewpoint(mesh).axes
    columns = {name: packed(axis, "f4") for name, axis in zip("xyz", mesh.vertices.T, strict=True)}
    columns |= {name: packed(corner, "u4") for name, corner in zip("ijk", mesh.faces.T, strict=True)}
    found: dict[str, Any] = {"mesh": columns, "up": (-down).tolist(), "eye": towards.tolist()}
    found["box"] = _box(mesh.vertices)
    if values is not None:
        found |= {"values": packed(values, "f4"), "measure": measure, "ramp": RAMP.tolist()}
        found["top"] = top or max(float(np.percentile(values, 98)), 1e-6)
    return found


def with_dots(bone: dict[str, Any], dots: Dots, distances: np.ndarray, frame: np.ndarray) -> dict[str, Any]:
    """The scene with points, which give their number and distance in mm, in a box round the points of `frame`."""
    groups = [
        {
            **{name: packed(axis, "f4") for name, axis in zip("xyz", dots.points[numbers].T, strict=True)},
            "text": [f"{name} {number}: {distances[number]:.2f} mm" for number in numbers],
            "marker": marker,
        }
        for numbers, name, marker in zip(dots.shown, ("Point", "Outlier"), _MARKERS, strict=True)
        if len(numbers)
    ]
    return bone | {"dots": groups, "box": _box(frame)}


def _box(points: np.ndarray) -> list[list[float]]:
    return np.c_[points.min(0), points.max(0)].tolist()
