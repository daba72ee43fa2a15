import numpy as np
import pytest

from ossa import Camera, InputError

from shapes import cameras_round


@pytest.mark.parametrize("scale", [1, -0.003])
def test_a_projection_means_the_same_at_any_scale_and_sign(scale):
    camera = Camera(scale * cameras_round(np.zeros(3))[0].projection, (400, 440))
    assert camera.source == pytest.approx([0, -700, 0], abs=1e-6)
    assert camera.pixel_size(np.zeros(3)) == pytest.approx(0.5)
    assert camera.project(np.array([10.0, 0, 5])) == pytest.approx([219.5, 209.5])


def test_parallel_rays_are_refused():
    with pytest.raises(InputError, match="no source"):
        Camera(np.eye(4)[[0, 1, 3]], (10, 10))
