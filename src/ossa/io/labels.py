"""Segmentations, and which of a file's segments is meant."""

import re
from pathlib import Path

import numpy as np

from ossa.errors import InputError
from ossa.geometry.volume import Volume
from ossa.io.files import FilePath, reading, suffix_of
from ossa.io.itk import read_with_itk
from ossa.io.volumes import read_volume

Segment = int | str | None
"""A label value, several joined by commas, or a Slicer segment's name. None when there is only one."""

# An image with more values is a scan. A message lists only so many.
_MOST_VALUES, _MOST_LISTED = 255, 30


def read_label(path: FilePath, segment: Segment = None) -> Volume:
    """One segment of a label image or a Slicer segmentation, as 0 and 1."""
    numbered = read_numbered_label(path, segment)
    return Volume(np.minimum(numbered.voxels, 1), numbered.index_to_world)


def read_numbered_label(path: FilePath, segment: Segment) -> Volume:
    """As `chosen_segment`, from a file."""
    with reading(path, "a label") as file:
        if _is_nrrd(file):
            return _read_segmentation(file, segment)
        return chosen_segment(read_volume(file), segment)


def segment_names(file: Path) -> list[str]:
    """The segments of a Slicer segmentation; none for any other file."""
    return list(_names(read_with_itk(file).header).values()) if _is_nrrd(file) else []


def label_values(volume: Volume) -> np.ndarray | None:
    """The values other than 0 in a label image, or None if this is a scan."""
    voxels = volume.voxels.ravel(order="K")
    # A scan shows itself in a sample, which spares sorting all of it.
    for sample in (voxels[:: 1 + len(voxels) // 100_000], voxels):
        used = sample[sample != 0]
        values = np.unique(used)
        if len(values) > _MOST_VALUES or not np.array_equal(values, np.rint(values)):
            return None
    # In a label nearly every voxel equals its neighbour; in an 8-bit scan, noise sees to it that few do.
    return None if len(values) > 8 and np.mean(used[1:] != used[:-1]) > 0.5 else values


def chosen_segment(volume: Volume, segment: Segment) -> Volume:
    """The segment's values numbered from 1, and 0 elsewhere."""
    values = label_values(volume)
    if values is None:
        raise InputError("it looks like a scan, not a label. Give a segmentation: whole numbers, 0 outside the bone.")
    listed = ", ".join(str(int(value)) for value in values[:_MOST_LISTED]) + "..." * (len(values) > _MOST_LISTED)
    if not len(values):
        raise InputError("the label is empty. Give a segmentation in which the bone's voxels are not zero.")
    if segment is None and len(values) > 1:
        raise InputError(f"it has several label values: {listed}. Choose one, or several as 1,2, with --segment.")
    wanted = [str(int(values[0]))] if segment is None else [part.strip() for part in str(segment).split(",")]
    if not set(wanted) <= {str(int(value)) for value in values}:
        raise InputError(f"it has no label value {segment}. Choose from {listed}.")
    numbered = np.zeros_like(volume.voxels, np.uint8)
    for number, part in enumerate(dict.fromkeys(wanted), 1):
        np.copyto(numbered, number, where=volume.voxels == int(part))
    return Volume(numbered, volume.index_to_world)


def _read_segmentation(file: Path, segment: Segment) -> Volume:
    voxels, to_world, header = read_with_itk(file)
    names = _names(header)
    matching = [prefix for prefix, name in names.items() if segment in (None, name)]
    if len(matching) == 1:
        layer = int(header.get(f"{matching[0]}_Layer", matching[0].removeprefix("Segment")))
        voxels = voxels[..., layer] if voxels.ndim == 4 else voxels
        return chosen_segment(Volume(voxels, to_world), header.get(f"{matching[0]}_LabelValue"))
    if names and (voxels.ndim == 4 or not re.fullmatch(r"[\d, ]+", str(segment))):
        raise InputError(f"it has the segments {', '.join(names.values())}. Name one of them with --segment.")
    return chosen_segment(Volume(voxels, to_world), segment)


def _is_nrrd(file: Path) -> bool:
    return suffix_of(file) in (".seg.nrrd", ".nrrd") and file.is_file()


def _names(header: dict[str, str]) -> dict[str, str]:
    return {found[1]: name for key, name in header.items() if (found := re.fullmatch(r"(Segment\d+)_Name", key))}
