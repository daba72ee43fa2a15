import json

import numpy as np
import pytest

import ossa
from ossa import InputError
from ossa.geometry.transforms import MIRROR_X, affine

from shapes import potato, random_pose


def relatives(rng, count=4):
    return [potato(rng).transformed(random_pose(rng)) for _ in range(count)]


def test_meshes_that_already_match_keep_their_vertices_and_their_side_is_found(rng):
    meshes = relatives(rng)
    meshes[2] = meshes[2].with_vertices(meshes[2].transformed(MIRROR_X).vertices)
    build = ossa.build_model(meshes, template=meshes[0])
    assert [one.mirrored for one in build.subjects] == [False, False, True, False]
    for subject, mesh in zip(build.subjects, meshes, strict=True):
        assert np.array_equal(subject.mesh.vertices, mesh.vertices)
        assert subject.mesh.volume > 0
        assert build.model.project(subject.mesh).vertices == pytest.approx(mesh.vertices, abs=1e-3)


def test_one_triangulation_in_another_unit_is_still_named(rng):
    meshes = relatives(rng, 3)
    build = ossa.build_model([*meshes, meshes[0].transformed(affine(np.eye(3) / 1000))], template=meshes[0])
    assert [one.trusted for one in build.subjects] == [True, True, True, False]
    assert "unit" in build.subjects[3].reasons[0]


def test_particles_get_their_surface_from_one_mesh_or_from_their_project(rng, tmp_path):
    meshes, chosen = relatives(rng), rng.permutation(2562)[:200]
    for number, mesh in enumerate(meshes):
        np.savetxt(tmp_path / f"s{number}_local.particles", mesh.vertices[chosen], newline=" \n")
        np.savetxt(tmp_path / f"s{number}_world.particles", mesh.vertices[chosen] - mesh.centre)
    ossa.write_mesh(meshes[1], tmp_path / "groomed/s1.vtk")
    rows = [
        {"name": f"s{n}", "local_particles_1": f"s{n}_local.particles", "groomed_1": f"groomed/s{n}.vtk"}
        for n in range(4)
    ]
    (tmp_path / "study.swproj").write_text(json.dumps({"data": rows}))
    for build in (ossa.build_model(tmp_path, template=meshes[1]), ossa.build_model(tmp_path / "study.swproj")):
        assert (build.template, build.model.mode_count) == ("s1", 3)
        assert max(ossa.compare(one.mesh, mesh).rms for one, mesh in zip(build.subjects, meshes, strict=True)) < 0.15
    for template, cause in ((None, "no triangles"), (potato(), "lie on it")):
        with pytest.raises(InputError, match=cause):
            ossa.build_model(tmp_path, template=template)
    for more, cause in ((tmp_path / "groomed", "holds no particles"), (tmp_path / "study.swproj", "two subjects")):
        with pytest.raises(InputError, match=cause):
            ossa.build_model([tmp_path / "study.swproj", more])
    np.savetxt(tmp_path / "s2_local.particles", rng.permutation(meshes[2].vertices[chosen]))
    assert [one.trusted for one in ossa.build_model(tmp_path / "study.swproj").subjects] == [True, True, False, True]


def test_a_few_stray_vertices_are_doubted(rng):
    meshes = relatives(rng, 5)
    meshes[3].vertices[:5] += 60
    assert [one.trusted for one in ossa.build_model(meshes, template=meshes[0]).subjects] == [
        True,
        True,
        True,
        False,
        True,
    ]
