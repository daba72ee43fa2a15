"""Line integrals through a CT volume."""

import numpy as np
from numba import prange

from ossa.compiled import threaded_kernel
from ossa.geometry.camera import Camera
from ossa.geometry.volume import Volume

# Linear attenuation per mm at about 60 keV.
WATER = 0.020
_AIR = -1000.0


def attenuation(scan: Volume) -> Volume:
    """Attenuation per mm from Hounsfield units. Padding and NaN count as air."""
    voxels = np.array(scan.voxels, np.float32, order="K")
    np.fmax(voxels, _AIR, out=voxels)
    voxels -= _AIR
    voxels *= WATER / -_AIR
    return Volume(voxels, scan.index_to_world)


def integrate_volume(volume: Volume, camera: Camera) -> np.ndarray:
    """The integral in mm of the trilinear volume along each pixel's ray, as (rows, columns) float32."""
    voxels, to_world = volume.voxels, volume.index_to_world
    if voxels.flags.f_contiguous:
        voxels, to_world = voxels.T, to_world[:, [2, 1, 0, 3]]
    voxels, camera = np.ascontiguousarray(voxels, np.float32), camera.facing(volume.centre)
    pixel_to_ray = np.linalg.inv(camera.projection[:, :3])
    image = np.empty(camera.size[::-1], np.float32)
    in_index = camera.in_frame(to_world)
    ray_in_index = np.linalg.inv(in_index.projection[:, :3])
    _march(voxels.reshape(-1), voxels.shape, in_index.source, ray_in_index, pixel_to_ray, image)
    return image


@threaded_kernel
def _march(
    voxels: np.ndarray,
    shape: tuple[int, int, int],
    source: np.ndarray,
    to_index_ray: np.ndarray,
    to_world_ray: np.ndarray,
    image: np.ndarray,
) -> None:
    """Sample each ray once a voxel along the axis that it runs most along."""
    zero, one, row, plane = np.float32(0), np.uint64(1), np.uint64(shape[2]), np.uint64(shape[1] * shape[2])
    last_x, last_y, last_z = (
        np.float32(shape[0] - 1.001),
        np.float32(shape[1] - 1.001),
        np.float32(shape[2] - 1.001),
    )
    for line in prange(image.shape[0]):
        ray = np.empty(3)
        for column in range(image.shape[1]):
            enter, leave, fastest, squared_length = 0.0, np.inf, 0.0, 0.0
            for axis in range(3):
                ray[axis] = to_index_ray[axis, 0] * column + to_index_ray[axis, 1] * line + to_index_ray[axis, 2]
                ray[axis] = ray[axis] if ray[axis] else 1e-30
                near, far = (-0.5 - source[axis]) / ray[axis], (shape[axis] - 0.5 - source[axis]) / ray[axis]
                enter, leave = max(enter, min(near, far)), min(leave, max(near, far))
                fastest = max(fastest, abs(ray[axis]))
                along = to_world_ray[axis, 0] * column + to_world_ray[axis, 1] * line + to_world_ray[axis, 2]
                squared_length += along * along
            if leave <= enter:
                image[line, column] = 0
                continue
            steps = max(int((leave - enter) * fastest + 0.5), 1)
            step = (leave - enter) / steps
            first = enter + step / 2
            x, dx = np.float32(source[0] + first * ray[0]), np.float32(step * ray[0])
            y, dy = np.float32(source[1] + first * ray[1]), np.float32(step * ray[1])
            z, dz = np.float32(source[2] + first * ray[2]), np.float32(step * ray[2])
            total = zero
            for n in range(steps):
                u = min(max(x + np.float32(n) * dx, zero), last_x)
                v = min(max(y + np.float32(n) * dy, zero), last_y)
                w = min(max(z + np.float32(n) * dz, zero), last_z)
                i, j, k = np.int32(u), np.int32(v), np.int32(w)
                u, v, w = u - np.float32(i), v - np.float32(j), w - np.float32(k)
                at = np.uint64(i) * plane + np.uint64(j) * row + np.uint64(k)
                a, b, c, d = voxels[at], voxels[at + row], voxels[at + plane], voxels[at + plane + row]
                a, b = a + w * (voxels[at + one] - a), b + w * (voxels[at + row + one] - b)
                c, d = c + w * (voxels[at + plane + one] - c), d + w * (voxels[at + plane + row + one] - d)
                a, c = a + v * (b - a), c + v * (d - c)
                total += a + u * (c - a)
            image[line, column] = total * step * np.sqrt(squared_length)
