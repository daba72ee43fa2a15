import numpy as np
import pytest
import trimesh
from hypothesis import given
from scipy import ndimage

import ossa
from ossa import Camera, InputError, Volume
from ossa.geometry.transforms import affine, apply, unit
from ossa.xray.mesh_rendering import BONE, path_lengths
from ossa.xray.volume_rendering import WATER, integrate_volume

from shapes import ball, ball_label, cameras_round, from_trimesh, random_pose, ring, seeds, slope, smooth_noise

CAMERA = cameras_round(np.zeros(3), [20], (24, 20), 300)[0]


def rays_of(camera):
    columns, rows = np.meshgrid(*map(np.arange, camera.size))
    return unit(np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(camera.projection[:, :3]).T)


def plain_integrals(volume, camera):
    points = camera.source + np.arange(640, 760, 0.25)[:, None, None, None] * rays_of(camera)
    index = np.moveaxis(apply(volume.world_to_index, points), -1, 0)
    return 0.25 * ndimage.map_coordinates(volume.voxels.astype(float), index, order=1).sum(0)


def plain_lengths(mesh, camera):
    """Solve for each ray's crossing of each triangle."""
    a, b, c = mesh.vertices[mesh.faces.T]
    rays = rays_of(camera)[:, :, None]
    systems = np.stack(np.broadcast_arrays(b - a, c - a, -rays), -1)
    u, v, distance = np.moveaxis(np.linalg.solve(systems, (camera.source - a)[..., None])[..., 0], -1, 0)
    return np.sum(((u >= 0) & (v >= 0) & (u + v <= 1)) * distance * np.sign((rays * mesh.face_normals).sum(-1)), -1)


def shifted(render, subject):
    return lambda shift: render(subject, CAMERA.in_frame(affine(shift=shift)))


@pytest.mark.parametrize("order", "CF")
def test_volume_renderer_agrees_with_dense_sampling_in_value_and_gradient(order, rng):
    voxels = ndimage.gaussian_filter(np.pad(smooth_noise(rng, (24, 20, 14)), 7), 2)
    to_world = (
        random_pose(rng, mm=0)
        @ affine(np.array([[-1, 0.2, 0], [0, 1, 0], [0, 0, 1.5]]))
        @ affine(shift=[-19, -17, -14])
    )
    volume = Volume(np.array(voxels, order=order), to_world)
    fast, plain = shifted(integrate_volume, volume), shifted(plain_integrals, volume)
    assert fast(np.zeros(3)) == pytest.approx(plain(np.zeros(3)), abs=0.03)
    assert slope(fast, np.zeros(3), np.ones(3), 0.5) == pytest.approx(
        slope(plain, np.zeros(3), np.ones(3), 0.5), abs=0.03
    )


@given(seeds)
def test_mesh_renderer_agrees_with_ray_casting_in_value_and_gradient(seed):
    mesh = from_trimesh(trimesh.creation.torus(14, 6, 9, 5)).transformed(random_pose(np.random.default_rng(seed), mm=3))
    fast, plain = shifted(path_lengths, mesh), shifted(plain_lengths, mesh)
    assert fast(np.zeros(3)) == pytest.approx(plain(np.zeros(3)), abs=2e-3)
    assert slope(fast, np.zeros(3), np.ones(3), 0.1) == pytest.approx(
        slope(plain, np.zeros(3), np.ones(3), 0.1), abs=0.02
    )


def test_rays_along_a_box_s_edges_count_once():
    camera = cameras_round(np.zeros(3), [0], (41, 41), 690)[0]
    lengths = path_lengths(from_trimesh(trimesh.creation.box([20, 20, 20])), camera)
    assert lengths[12:29, 12:29] == pytest.approx(20, abs=0.01)
    assert lengths.min() > -0.01


def test_a_mirrored_detector_and_a_negated_matrix_give_the_mirrored_image():
    flipped = Camera(-np.array([[-1, 0, 23], [0, 1, 0], [0, 0, 1]]) @ CAMERA.projection, CAMERA.size)
    for subject in (ring(), Volume(1000.0 * ball_label().voxels, affine(shift=[-15, -20, -20]))):
        plain, other = ossa.render(subject, [CAMERA, flipped])
        assert other.pixels[:, ::-1] == pytest.approx(plain.pixels, abs=1e-3)


def test_a_ball_of_water_and_a_ball_of_bone_attenuate_by_their_diameter():
    label = ball_label(15, affine(shift=np.full(3, -19.5)))
    scan = Volume(np.where(label.voxels, 0, -3024), label.index_to_world)
    assert ossa.render(scan, [CAMERA])[0].pixels.max() == pytest.approx(30 * WATER, rel=0.03)
    assert ossa.render(ball(15, 4), [CAMERA])[0].pixels.max() == pytest.approx(30 * BONE, rel=0.02)


def test_a_view_that_misses_the_subject_is_refused():
    with pytest.raises(InputError, match="shows nothing"):
        ossa.render(ball().transformed(affine(shift=[0, 0, 300])), [CAMERA])
