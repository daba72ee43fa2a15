"""The nominal geometry in a DICOM radiograph's header."""

from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ossa.errors import InputError
from ossa.io.dicom import read_header
from ossa.io.xrays.geometries import Geometry, Size, from_angles

DICOM_FORM = "DICOM header"
# The primary angles of the named views.
_VIEW_POSITIONS = {"AP": 180, "PA": 0, "LL": 90, "RL": -90}
_DIRECTIONS = {"L": (1, 0, 0), "R": (-1, 0, 0), "P": (0, 1, 0), "A": (0, -1, 0), "H": (0, 0, 1), "F": (0, 0, -1)}
# Only these give the distance to the isocentre. Others give that to the table, or nothing reliable.
_ISOCENTRIC = ("XA", "RF")


def check_cone_beam(header: Any) -> None:
    maker = f"{header.get('Manufacturer', '')} {header.get('ManufacturerModelName', '')}".upper().split()
    if header.get("DetectorConfiguration") == "SLOT" or {"EOS", "BIOSPACE"} & set(maker):
        raise InputError("it is from a slot scanner, such as EOS, whose rays no one source gives. ossa cannot use it.")


def dicom_geometry(file: Path, frame: int, given: Mapping[str, Any]) -> Geometry:
    """`given` completes or overrules the header, with the keys of a view's C-arm angles."""
    header = read_header(file)
    # PixelSpacing may have been scaled to the patient. Both list the distance between rows first.
    spacing = header.get("ImagerPixelSpacing")
    found = {
        "angles": _angles(header, frame) if given.get("angles") is None else None,
        "source_to_detector": header.get("DistanceSourceToDetector"),
        "source_to_centre": header.get("DistanceSourceToPatient") if header.get("Modality") in _ISOCENTRIC else None,
        "pixel": np.array(spacing, float)[::-1] if spacing and min(spacing) > 0 else None,
    }
    found |= {key: given[key] for key in found if given.get(key) is not None}
    if missing := [key for key, value in found.items() if value is None]:
        options = ", ".join("--" + key.replace("_", "-") for key in missing)
        raise InputError(f"its header does not give the whole geometry. Give a calibration, or `ossa views` {options}.")
    sides = np.resize(np.array(found.pop("pixel"), float), 2)
    if not (np.isfinite(sides).all() and sides.min() > 0):
        raise InputError(f"a pixel's side is above 0 mm, not {sides.min()}.")
    upright = from_angles(pixel=1.0, **found)
    turn = _stored_way(header, upright) / sides[:, None]

    def projection(size: Size) -> np.ndarray:
        return np.r_[np.c_[turn, (np.array(size) - 1) / 2], [[0, 0, 1]]] @ upright.projection((1, 1))

    return Geometry(DICOM_FORM, projection, is_nominal=True)


def _angles(header: Any, frame: int) -> tuple[float, float] | None:
    if header.get("PositionerPrimaryAngle") is None:
        return None
    if frame and header.get("PositionerMotion") == "DYNAMIC" and header.get("PositionerPrimaryAngleIncrement") is None:
        raise InputError("its C-arm moved, but its header does not say how. Give each frame's angles with --angles.")
    named = _VIEW_POSITIONS.get(header.get("ViewPosition"))
    if named is not None and np.cos(np.radians(float(header.PositionerPrimaryAngle) - named)) < 0.5:
        raise InputError("its angles contradict its ViewPosition. Give the right ones with --angles.")
    angles = []
    for name in ("Primary", "Secondary"):
        steps = np.atleast_1d(np.array(header.get(f"Positioner{name}AngleIncrement") or 0, float))
        # One value is the change from each frame to the next; several are each frame's offset.
        angles.append(
            float(header.get(f"Positioner{name}Angle") or 0) + (frame * steps[0] if len(steps) == 1 else steps[frame])
        )
    return angles[0], angles[1]


def _stored_way(header: Any, upright: Geometry) -> np.ndarray:
    """The 2x2 turn or flip from the view as a C-arm shows it to the image as it is stored."""
    letters = [str(word)[:1] for word in header.get("PatientOrientation") or ()]
    if len(letters) != 2 or not set(letters) <= _DIRECTIONS.keys():
        if float(header.get("FieldOfViewRotation") or 0) or header.get("FieldOfViewHorizontalFlip") == "YES":
            raise InputError(
                "it was turned or flipped, and has no PatientOrientation to say how it lies. Give a calibration."
            )
        return np.eye(2)
    on_screen = upright.projection((1, 1))[:2, :3] @ np.array([_DIRECTIONS[letter] for letter in letters]).T
    on_screen /= np.linalg.norm(upright.projection((1, 1))[0, :3])
    ways = [np.diag(signs) @ order for signs in product((1, -1), repeat=2) for order in (np.eye(2), np.eye(2)[::-1])]
    best = max(ways, key=lambda way: np.trace(way @ on_screen))
    if (best @ on_screen).diagonal().min() < 0.3:
        raise InputError("its PatientOrientation does not suit its angles. Give the right ones with --angles.")
    return best
