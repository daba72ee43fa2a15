import numpy as np
import pytest

import ossa
from ossa import InputError
from ossa.geometry.polydata import to_polydata

from shapes import potato

SUFFIXES = [".ply", ".stl", ".obj", ".vtk", ".vtp"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_mesh_survives_a_round_trip_and_a_ras_mark_is_honoured(suffix, tmp_path):
    ossa.write_mesh(mesh := potato(), file := tmp_path / f"a{suffix}")
    back = ossa.read_mesh(file)
    assert np.allclose(back.vertices[back.faces], mesh.vertices[mesh.faces], atol=1e-5)
    assert suffix == ".stl" or np.array_equal(back.faces, mesh.faces)
    file.write_bytes(file.read_bytes().replace(b"SPACE=LPS", b"SPACE=RAS"))
    assert ossa.read_mesh(file).centre == pytest.approx(mesh.centre * [-1, -1, 1], abs=1e-5)


@pytest.mark.parametrize("suffix", [".ply", ".stl", ".vtk", ".vtp"])
@pytest.mark.parametrize("share", [0, 0.2, 0.8])
def test_a_cut_off_mesh_gives_one_message(suffix, share, tmp_path, capfd):
    ossa.write_mesh(potato(), file := tmp_path / f"a{suffix}")
    file.write_bytes(file.read_bytes()[: int(share * file.stat().st_size)])
    with pytest.raises(InputError, match=f"a{suffix}: "):
        ossa.read_mesh(file)
    assert not capfd.readouterr().err


def test_a_cut_off_text_ply_is_not_taken_for_an_open_mesh(tmp_path):
    heading = "ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n"
    heading += "element face 4\nproperty list uchar int vertex_indices\nend_header\n"
    (tmp_path / "a.ply").write_text(heading + "0 0 0\n1 0 0\n0 1 0\n0 0 1\n3 0 2 1\n3 0 1 3\n")
    with pytest.raises(InputError, match="cut off"):
        ossa.read_mesh(tmp_path / "a.ply")


def test_vtp_is_read_and_rubbish_under_its_name_is_refused_quietly(tmp_path, caplog):
    to_polydata(potato()).save(tmp_path / "a.vtp")
    assert ossa.read_mesh(tmp_path / "a.vtp").area == pytest.approx(potato().area)
    (tmp_path / "a.vtp").write_text("rubbish")
    with pytest.raises(InputError, match="damaged"):
        ossa.read_mesh(tmp_path / "a.vtp")
    assert not caplog.records


def test_only_our_own_mesh_is_overwritten(tmp_path):
    for _ in range(2):
        ossa.write_mesh(potato(), tmp_path / "ours.ply")
    (tmp_path / "theirs.ply").write_text("precious")
    with pytest.raises(InputError, match="did not write it"):
        ossa.write_mesh(potato(), tmp_path / "theirs.ply")
    assert (tmp_path / "theirs.ply").read_text() == "precious"
