import numpy as np
import pytest
from hypothesis import given

from ossa import InputError
from ossa.geometry.transforms import MIRROR_X, apply, best_alignment, checked_rigid

from shapes import random_pose, seeds


@given(seeds)
def test_alignment_recovers_a_similarity(seed):
    rng = np.random.default_rng(seed)
    points, motion = rng.normal(size=(9, 3)), random_pose(rng) @ np.diag([1.7, 1.7, 1.7, 1])
    assert best_alignment(points, apply(motion, points), scale=True) == pytest.approx(motion, abs=1e-8)


def test_alignment_never_reflects(rng):
    points = rng.normal(size=(9, 3))
    assert np.linalg.det(best_alignment(points, apply(MIRROR_X, points))) == pytest.approx(1)


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [(MIRROR_X, "reflection"), (np.diag([2, 2, 2, 1]), "scales"), (np.ones((4, 4)), "last row"), (np.eye(3), "four")],
)
def test_a_pose_that_is_not_rigid_is_refused_with_the_cause(matrix, cause):
    with pytest.raises(InputError, match=cause):
        checked_rigid(matrix)
