"""What ossa makes of a file."""

from pathlib import Path
from typing import Any

import numpy as np

from ossa.errors import InputError
from ossa.geometry.cleaning import welded
from ossa.geometry.mesh import Mesh
from ossa.geometry.topology import Topology, groups
from ossa.io.files import IMAGE_SUFFIXES, MESH_SUFFIXES, FilePath, reading, suffix_of
from ossa.io.images import read_image
from ossa.io.labels import label_values, segment_names
from ossa.io.meshes import read_mesh
from ossa.io.models import load_model
from ossa.io.points import is_markups, read_points
from ossa.io.tables import read_pose
from ossa.io.views import read_cameras
from ossa.io.volumes import read_volume

Facts = dict[str, Any]


def describe(path: FilePath) -> Facts:
    """A file's kind and main facts, as plain values. Positions are in LPS mm."""
    with reading(path, "anything that ossa knows") as file:
        suffix = "" if file.is_dir() else suffix_of(file)
        if suffix in (".h5", ".hdf5"):
            return _model(file)
        if suffix in MESH_SUFFIXES:
            return {"kind": "mesh", **_mesh(read_mesh(file))}
        if suffix in IMAGE_SUFFIXES:
            pixels = read_image(file)
            return {"kind": "image", "columns, rows": list(pixels.shape[::-1]), **_values(pixels)}
        if suffix == ".json" and not is_markups(file):
            return _views(file)
        if suffix in (".csv", ".tsv", ".txt", ".xyz", ".fcsv", ".json"):
            return _table(file)
        if names := segment_names(file):
            return {"kind": "segmentation", "segments": names}
        return _volume(file)


def _model(file: Path) -> Facts:
    model = load_model(file)
    return {
        "kind": "shape model",
        "subjects": model.subject_count,
        **({"inscribed spheres": len(model.spheres.mean.radii)} if model.spheres else {}),
        "modes": model.mode_count,
        "size": {"rigid": "kept", "similarity": "removed", None: "not stated"}[model.alignment],
        "cumulative share of variance": _plain(np.cumsum(model.variance_shares)[:10]),
        "holds a mean image, for fit --scan": model.appearance is not None,
        "landmarks": list(model.landmarks),
        **_mesh(model.mean),
    }


def _mesh(mesh: Mesh) -> Facts:
    topology = Topology(joined := welded(mesh))
    closed = not len(topology.boundary_edges)
    return {
        "vertices": len(mesh.vertices),
        "triangles": len(mesh.faces),
        "pieces": int(groups(topology.edges, len(joined.vertices)).max() + 1),
        "closed": closed,
        "area (mm2)": _plain(mesh.area),
        **({"volume (mm3)": _plain(abs(mesh.volume))} if closed else {}),
        **_extent(mesh.vertices),
    }


def _volume(file: Path) -> Facts:
    volume = read_volume(file)
    labels = label_values(volume)
    return {
        "kind": "scan" if labels is None else "label",
        "voxels": list(volume.shape),
        "spacing (mm)": _plain(volume.spacing),
        "index to world (LPS mm)": _plain(volume.index_to_world[:3]),
        **_extent(volume.corners),
        **(_values(volume.voxels) if labels is None else {"label values": labels.astype(int).tolist()}),
    }


def _views(file: Path) -> Facts:
    views = {
        name: {"columns, rows": list(camera.size), "source (LPS mm)": _plain(camera.source)}
        for name, camera in read_cameras(file).items()
    }
    return {"kind": "views", "views": views}


def _table(file: Path) -> Facts:
    try:
        points = read_points(file)
    except InputError as error:
        if "4 columns" not in str(error):
            raise
        return {"kind": "pose", "model to world": _plain(read_pose(file))}
    return {
        "kind": "points",
        "points": len(points),
        "centre (LPS mm)": _plain(points.mean(0)),
        **_extent(points),
    }


def _extent(points: np.ndarray) -> Facts:
    return {"from (LPS mm)": _plain(points.min(0)), "to (LPS mm)": _plain(points.max(0))}


def _values(values: np.ndarray) -> Facts:
    lowest, highest = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    return {"type": str(values.dtype), "values": _plain(np.nan_to_num([lowest, highest]))}


def _plain(numbers: Any) -> Any:
    return (np.round(np.asarray(numbers, float), 4) + 0.0).tolist()
