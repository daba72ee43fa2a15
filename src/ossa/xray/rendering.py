"""Simulated radiographs of a scan or a mesh."""

from collections.abc import Sequence

import numpy as np

from ossa.compiled import serial_blas
from ossa.errors import InputError
from ossa.geometry.camera import Camera, Radiograph
from ossa.geometry.cleaning import capped, cleaned
from ossa.geometry.mesh import Mesh
from ossa.geometry.volume import Volume
from ossa.xray.mesh_rendering import BONE, path_lengths
from ossa.xray.volume_rendering import attenuation, integrate_volume


@serial_blas
def radiographs(subject: Volume | Mesh, cameras: Sequence[Camera]) -> list[Radiograph]:
    """Line integrals of attenuation (bone bright): of a CT in Hounsfield units, or a mesh as solid bone."""
    if isinstance(subject, Mesh):
        solid = capped(cleaned(subject))
        images = [np.maximum(BONE * path_lengths(solid, camera), 0) for camera in cameras]
    else:
        volume = attenuation(subject)
        images = [integrate_volume(volume, camera) for camera in cameras]
    for number, image in enumerate(images):
        if not image.any():
            raise InputError(f"view {number} shows nothing of it. Check that the views are in its frame, LPS mm.")
    return [Radiograph(image, camera) for image, camera in zip(images, cameras, strict=True)]
