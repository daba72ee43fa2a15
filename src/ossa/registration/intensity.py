"""A scan's intensities as the registration sees them: between 0 and 1, at a chosen sharpness."""

import numpy as np
from scipy import ndimage

from ossa.errors import InputError
from ossa.geometry.transforms import affine
from ossa.geometry.volume import Volume

_WINDOW_PERCENTILES = (1.0, 99.5)
# The blur that a voxel's own extent gives, as a Gaussian's width in voxels.
_VOXEL_BLUR = 0.4
# The window reaches this share as far below the commonest tissue as it reaches above.
_FLOOR_DEPTH = 1.0


def reduced(scan: Volume, finest: float) -> Volume:
    """The scan in float32, with whole blocks of voxels averaged where they are finer than `finest` mm."""
    factors = np.clip((finest / scan.spacing).astype(int), 1, np.array(scan.shape) // 2)
    shape = np.array(scan.shape) // factors
    total = np.zeros_like(scan.voxels, np.float32, shape=shape)
    for offset in np.ndindex(*factors):
        total += scan.voxels[tuple(slice(o, n * f, f) for o, n, f in zip(offset, shape, factors, strict=True))]
    return Volume(total / np.float32(factors.prod()), scan.index_to_world @ affine(np.diag(factors), (factors - 1) / 2))


def windowed(scan: Volume) -> Volume:
    """The scan scaled to 0..1 by its own statistics, so that its unit and offset do not matter.

    Air, padding and NaN fall under the window: their great contrast says nothing about bone.
    """
    values = scan.voxels.ravel("K")[:: 1 + scan.voxels.size // 100_000]
    values = values[np.isfinite(values)]
    if not len(values) or values.min() == values.max():
        raise InputError("the scan is blank: all its voxels are alike. Export it again.")
    low, high = _window(values)
    voxels = np.fmax(scan.voxels, np.float32(low), order="C", dtype=np.float32)
    voxels -= np.float32(low)
    voxels /= np.float32(high - low)
    return Volume(np.minimum(voxels, 1, out=voxels), scan.index_to_world)


def _window(values: np.ndarray) -> tuple[float, float]:
    """From well under soft tissue to dense bone, however much of the scan is air."""
    # Padding is one value at the very bottom; what is left may still be mostly air.
    lowest, top = np.percentile(values[values > values.min()], [_WINDOW_PERCENTILES[0], 99.9])
    tissue, high = np.percentile(values[values >= (3 * lowest + top) / 4], [50, _WINDOW_PERCENTILES[1]])
    low = max(np.percentile(values, _WINDOW_PERCENTILES[0]), tissue - _FLOOR_DEPTH * (high - tissue))
    return (low, high) if low < high else (values.min(), values.max())


def blurred(scan: Volume, sigma: float) -> Volume:
    """The scan smoothed until its blur is `sigma` mm, counting what its voxels already have."""
    widths = np.sqrt(np.maximum((sigma / scan.spacing) ** 2 - _VOXEL_BLUR**2, 0))
    return Volume(ndimage.gaussian_filter(scan.voxels, widths, mode="nearest", truncate=2.5), scan.index_to_world)
