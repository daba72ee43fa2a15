import numba
import numpy as np
import pytest
import SimpleITK as sitk

import ossa
from ossa import InputError, Volume
from ossa.geometry.transforms import affine

from shapes import error_of, smooth_noise


@pytest.fixture(scope="module")
def carry(phantoms):
    return lambda target: ossa.register(phantoms[0].scan, target, label=phantoms[0].label, vertices=2000)


@pytest.fixture(scope="module")
def plain(carry, phantoms):
    return carry(phantoms[1].scan)


def test_a_label_is_carried_to_another_subject(plain, phantoms):
    found, truth = plain.label.voxels, phantoms[1].label.voxels
    assert plain.trusted
    assert error_of(plain.mesh, phantoms[1].surface) < 0.5
    assert 2 * (found & truth).sum() / (found.sum() + truth.sum()) > 0.93


def test_a_shift_of_the_bone_within_its_scan_is_recovered(carry, phantoms):
    scan = phantoms[0].scan
    moved = carry(Volume(np.roll(scan.voxels, (4, -2), (0, 1)), affine(shift=np.full(3, 900)) @ scan.index_to_world))
    expected = carry(scan).mesh.vertices + 900 + [7.2, -3.6, 0]
    assert np.abs(moved.mesh.vertices - expected).mean() < 0.1


def stored_otherwise(scan):
    voxels, to_world = scan.voxels, scan.index_to_world
    yield Volume((3 * (voxels + 1200.0)).astype(np.uint16), to_world)
    yield Volume(np.pad(voxels, [(9, 9), (9, 9), (0, 0)], constant_values=-3024), to_world @ affine(shift=[-9, -9, 0]))
    yield Volume(np.where(voxels < -900, np.nan, voxels), to_world)
    yield Volume(voxels.T[::-1], to_world[:, [2, 1, 0, 3]] @ affine(np.diag([-1, 1, 1]), [voxels.shape[2] - 1, 0, 0]))


def test_how_a_scan_is_stored_does_not_move_the_surface(carry, plain, phantoms):
    for scan in stored_otherwise(phantoms[1].scan):
        assert error_of(carry(scan).mesh, plain.mesh) < 0.2


def test_one_thread_gives_the_same_surface(carry, plain, phantoms):
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        assert carry(phantoms[1].scan).mesh.vertices == pytest.approx(plain.mesh.vertices, abs=1e-6)
    finally:
        numba.set_num_threads(threads)


def test_itk_applies_the_saved_transform_as_we_do(plain, phantoms, tmp_path):
    ossa.save_registration(plain, tmp_path)
    transform, points = sitk.ReadTransform(str(tmp_path / "transform.tfm")), phantoms[0].surface.vertices[::99]
    assert np.array([transform.TransformPoint(point) for point in points]) == pytest.approx(
        plain.warp(points), abs=0.01
    )
    assert ossa.compare(tmp_path / "mesh.ply", tmp_path / "label.nii.gz").mean < 0.5


def test_other_anatomy_is_not_trusted(carry, phantoms, rng):
    assert not carry(Volume(smooth_noise(rng, (80, 80, 80), 3), phantoms[1].scan.index_to_world)).trusted


@pytest.mark.parametrize("value", [0, np.nan])
def test_a_blank_scan_is_refused(carry, value):
    with pytest.raises(InputError, match="blank"):
        carry(Volume(np.full((20, 20, 20), value), np.eye(4)))


def test_a_label_from_elsewhere_is_refused(phantoms):
    with pytest.raises(InputError, match="outside the template"):
        ossa.register(
            phantoms[0].scan, phantoms[1].scan, label=phantoms[0].surface.transformed(affine(shift=[500, 0, 0]))
        )


def test_a_bone_amid_much_air_is_found_and_trusted(phantoms):
    def padded(volume, value):
        return Volume(
            np.pad(volume.voxels, 45, constant_values=value), volume.index_to_world @ affine(shift=np.full(3, -45))
        )

    result = ossa.register(padded(phantoms[0].scan, -1000), padded(phantoms[1].scan, -1000), label=phantoms[0].label)
    assert result.trusted
    assert error_of(result.mesh, phantoms[1].surface) < 0.6
