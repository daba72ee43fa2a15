"""Small image filters for the inside of a fit's loop, as flat loops that vectorise."""

from functools import cache

import numpy as np

from ossa.compiled import kernel


def blur(images: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian over the last two axes of float32 images. Keep a margin: rows run on into each other."""
    taps, flat = _gaussian_taps(sigma), np.ascontiguousarray(images).reshape(-1)
    return _convolved(_convolved(flat, taps, 1), taps, images.shape[-1]).reshape(images.shape)


@cache
def _gaussian_taps(sigma: float) -> np.ndarray:
    taps = np.exp(-0.5 * (np.arange(int(2.5 * sigma + 1.5)) / sigma) ** 2)
    return (taps / (2 * taps.sum() - 1)).astype(np.float32)


@kernel
def _convolved(values: np.ndarray, taps: np.ndarray, stride: int) -> np.ndarray:
    out = values * taps[0]
    for distance in range(1, len(taps)):
        shift, tap = distance * stride, taps[distance]
        later_out, later = out[shift:], values[shift:]
        for n in range(len(later)):
            later_out[n] += tap * values[n]
        for n in range(len(later)):
            out[n] += tap * later[n]
    return out
