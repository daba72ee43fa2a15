"""Radiographs as PNG, TIFF and JPEG."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image

from ossa.errors import InputError
from ossa.geometry.camera import MAX_IMAGE_SIDE
from ossa.io.files import IMAGE_SUFFIXES, FilePath, reading, suffix_of

_OPEN_BEAM = 65535


def read_image(path: FilePath) -> np.ndarray:
    """Grey values as (rows, columns), in the order that the file stores them."""
    with reading(path, "an image") as file, warnings.catch_warnings():
        if suffix_of(file) not in IMAGE_SUFFIXES:
            raise InputError(
                f"an X-ray's name must end in one of {', '.join(IMAGE_SUFFIXES)}. Export it as 16-bit PNG."
            )
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # we have a limit of our own
        with Image.open(file) as image:
            if max(image.size) > MAX_IMAGE_SIDE:
                raise InputError(f"it has {image.size} pixels, over the limit of {MAX_IMAGE_SIDE} a side. Crop it.")
            if (frames := getattr(image, "n_frames", 1)) > 1:
                raise InputError(f"it holds {frames} frames. Export the one that you want.")
            is_grey = image.mode in ("L", "F") or image.mode.startswith("I")
            return np.array(image if is_grey else image.convert("L"))


def write_radiograph(pixels: np.ndarray, file: Path) -> None:
    """Write line integrals, or counts if they are whole numbers. A TIFF keeps either.

    A PNG gets 16-bit counts: those of an ideal detector, or the given ones, scaled down if they do not fit.
    """
    are_counts = pixels.dtype.kind in "iu"
    if suffix_of(file) == ".png":
        counts = (
            pixels * (_OPEN_BEAM / max(int(pixels.max()), _OPEN_BEAM)) if are_counts else _OPEN_BEAM * np.exp(-pixels)
        )
        Image.fromarray(np.rint(counts).astype(np.uint16)).save(file, compress_level=1)
    else:
        Image.fromarray(pixels.astype(np.int32 if are_counts else np.float32)).save(file)
