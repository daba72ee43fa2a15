"""The other frames and units that files use."""

import numpy as np

# Its own inverse.
RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])

MILLIMETRES_IN = {"m": 1000.0, "meter": 1000.0, "cm": 10.0, "um": 0.001, "micron": 0.001, "microns": 0.001}


def to_millimetres(unit: str) -> np.ndarray:
    """The 4x4 scaling from a header's unit. One that is missing or unknown is taken as mm."""
    return np.diag([*[MILLIMETRES_IN.get(unit, 1.0)] * 3, 1.0])
