"""How well a few hundred samples match an image, at many places and in many turns."""

import numpy as np
from numba import prange

from ossa.compiled import threaded_kernel

# The samples fall in classes of equal size, from dark to bright.
CLASSES, CLASS_SIZE = 4, 64
# Places are scored this many at a time, so that what they see stays in the cache.
_BLOCK = 64


def scores_at(
    image: np.ndarray, places: np.ndarray, cells: np.ndarray, brightness: np.ndarray, *, pooled: bool
) -> np.ndarray:
    """(2, turns, places): Pearson's correlation, and the correlation ratio. `pooled` keeps only the best of the turns.

    `places` are (n, 3) voxels, `cells` are (turns, samples, 3) offsets, and `brightness` is each class's, standardised.
    """
    strides = np.array(image.strides) // image.itemsize
    reached, rows = np.unique(cells @ strides, return_inverse=True)
    starts = np.pad(places @ strides, (0, -len(places) % _BLOCK), "edge")
    scores = np.full((2, 1 if pooled else len(cells), len(starts)), -1, np.float32)
    rows = rows.reshape(len(cells), CLASSES, -1).astype(np.uint32)
    _score(image.ravel(), starts, reached, rows, brightness.astype(np.float32), scores)
    return scores[..., : len(places)]


@threaded_kernel
def _score(
    image: np.ndarray,
    starts: np.ndarray,
    reached: np.ndarray,
    rows: np.ndarray,
    brightness: np.ndarray,
    out: np.ndarray,
) -> None:
    share, sample_share = np.float32(1 / CLASSES), np.float32(1 / CLASS_SIZE)
    for block in prange(len(starts) // _BLOCK):
        seen, sums = np.empty((len(reached), _BLOCK), np.float32), np.empty((CLASSES + 1, _BLOCK), np.float32)
        for cell in range(len(reached)):
            for n in range(_BLOCK):
                seen[cell, n] = image[np.uint64(starts[block * _BLOCK + n] + reached[cell])]
        squares = sums[CLASSES]
        for turn in range(len(rows)):
            sums[:] = 0
            for kind in range(CLASSES):
                total = sums[kind]
                for at in range(0, CLASS_SIZE, 4):
                    i, j, k, m = (
                        rows[turn, kind, at],
                        rows[turn, kind, at + 1],
                        rows[turn, kind, at + 2],
                        rows[turn, kind, at + 3],
                    )
                    for n in range(_BLOCK):
                        a, b, c, d = seen[i, n], seen[j, n], seen[k, n], seen[m, n]
                        total[n] += a + b + c + d
                        squares[n] += a * a + b * b + c * c + d * d
            row = min(turn, out.shape[1] - 1)
            for n in range(_BLOCK):
                mean = between = along = np.float32(0)
                for kind in range(CLASSES):
                    value = sums[kind, n] * sample_share
                    mean, between, along = (
                        mean + share * value,
                        between + share * value * value,
                        along + share * value * brightness[kind],
                    )
                # A place with hardly any contrast scores nothing.
                spread = np.sqrt(squares[n] * share * sample_share - mean * mean + np.float32(1e-3))
                place = block * _BLOCK + n
                out[0, row, place] = max(out[0, row, place], along / spread)
                out[1, row, place] = max(
                    out[1, row, place], np.sqrt(max(between - mean * mean, np.float32(0))) / spread
                )
