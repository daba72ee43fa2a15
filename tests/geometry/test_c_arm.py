import numpy as np
import pytest
from hypothesis import given, strategies

import ossa
from ossa import CArm, InputError

from shapes import ball, potato

LEFT, BACK, HEAD = np.eye(3)


def camera_at(angle, **geometry):
    (camera,) = ossa.cameras_round(ball(), [angle], c_arm=CArm(**geometry)).values()
    return camera


@pytest.mark.parametrize(
    ("angle", "source", "rightwards"),
    [("ap", -BACK, LEFT), ("PA", BACK, LEFT), (0, BACK, LEFT), ("lateral", -LEFT, BACK), ("-90", LEFT, -BACK)],
)
def test_the_usual_views_are_taken_and_hung_as_in_a_clinic(angle, source, rightwards):
    camera = camera_at(angle, pixel=0.5, size=(101, 81))
    assert camera.source == pytest.approx(700 * source, abs=1e-6)
    assert camera.project(7 * rightwards + 3.5 * HEAD) == pytest.approx([50 + 20, 40 - 10])


@given(strategies.floats(-180, 180), strategies.floats(-90, 90))
def test_angles_place_the_detector_as_dicom_defines_them(primary, secondary):
    a, b = np.radians([primary, secondary])
    to_detector = np.array([np.sin(a) * np.cos(b), -np.cos(a) * np.cos(b), np.sin(b)])
    for angle in ((primary, secondary), f"{primary}:{secondary}"):
        assert camera_at(angle).source == pytest.approx(-700 * to_detector, abs=1e-6)


def test_by_default_the_subject_just_fits_every_view_of_an_orbit():
    cameras = ossa.cameras_round(potato(), ossa.orbit(6, 360), c_arm=CArm((200, 100))).values()
    pixels = np.array([camera.project(potato().vertices) for camera in cameras])
    assert 0.9 < np.abs(pixels / [99.5, 49.5] - 1).max() < 1
    assert ossa.orbit(3) == [0, 60, 120]


@pytest.mark.parametrize("angles", [[], ["ap", "ap"], ["1:2:3"], [np.nan], [None]])
def test_angles_that_name_no_view_are_refused(angles):
    with pytest.raises(InputError):
        ossa.cameras_round(ball(), angles)
