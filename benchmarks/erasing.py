"""Scans in which a structure was painted over, while its surroundings stay as they were."""

import numpy as np
from scipy import ndimage

import ossa

SMOOTHING_ROUNDS = 60


def inpainted(voxels, hole):
    """Smoothly, from the hole's border."""
    nearest = ndimage.distance_transform_edt(hole, return_distances=False, return_indices=True)
    filled = voxels[tuple(nearest)]
    for _ in range(SMOOTHING_ROUNDS):
        filled = np.where(hole, ndimage.uniform_filter(filled, 3), voxels)
    return filled


def noise_level(voxels, where):
    """The deviation of white noise that would be as rough as the scan is there (Donoho and Johnstone 1994)."""
    detail = np.diff(np.diff(np.diff(voxels, axis=0), axis=1), axis=2) / np.sqrt(8)
    return np.median(np.abs(detail[where[1:, 1:, 1:]])) / 0.6745


def around(hole):
    return ndimage.binary_dilation(hole, iterations=3) & ~hole


# Each gives the values for a hole. The greys are the structure's own, or those of its surroundings.
FILLS = {
    "flat": lambda voxels, hole, rng: np.median(voxels[hole if rng.random() < 0.5 else around(hole)]),
    "noise": lambda voxels, hole, rng: rng.choice(voxels[hole if rng.random() < 0.5 else around(hole)], voxels.shape),
    "inpainted": lambda voxels, hole, rng: inpainted(voxels, hole),
    "inpainted, with noise": lambda voxels, hole, rng: rng.normal(inpainted(voxels, hole), noise_level(voxels, hole)),
}


def erased(scan, label, fill, rng, *, half):
    """The label's voxels, grown by up to two, or those on one side of a random plane through their middle."""
    hole = ndimage.distance_transform_edt(label.voxels == 0) <= rng.integers(3)
    if half:
        heights = np.moveaxis(np.indices(hole.shape), 0, -1) * scan.spacing @ rng.normal(size=3)
        hole &= heights > np.median(heights[hole])
    voxels = scan.voxels.astype(np.float32)
    return ossa.Volume(np.where(hole, FILLS[fill](voxels, hole, rng), voxels).astype(np.float32), scan.index_to_world)
