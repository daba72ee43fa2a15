import csv

import numpy as np
import pytest

import ossa
from ossa import InputError

from shapes import ball, potato


@pytest.fixture
def folder(rng, tmp_path):
    """A build of three shapes, and a truth of one of them that is a millimetre larger."""
    for name, mesh in (("first", potato(rng)), ("=$x^$ 骨", ball(24, 4)), ("third", potato(rng))):
        ossa.write_mesh(mesh, tmp_path / "in" / f"{name}.ply")
    ossa.write_mesh(ball(25, 4), tmp_path / "truth" / "=$x^$ 骨_seg.ply")
    ossa.write_mesh(ball(25, 4), tmp_path / "truth" / "first.ply")
    build = ossa.build_model(tmp_path / "in", template=tmp_path / "in/first.ply", vertices=1000)
    ossa.save_build(build, tmp_path / "model", report=False)
    return tmp_path


def test_errors_against_the_truth_leave_out_the_template_and_reach_tables_and_figures(folder):
    ossa.save_evaluation(ossa.evaluate(folder / "model/model.h5", truth=folder / "truth"), folder / "out")
    (row,) = csv.DictReader((folder / "out/errors.csv").read_text("utf-8").splitlines())
    assert row["subject"] == "'=$x^$ 骨"
    assert [float(row[key]) for key in ("mean", "p10", "p90", "symmetric")] == pytest.approx([1] * 4, abs=0.08)
    modes = np.genfromtxt(folder / "out/modes.csv", delimiter=",", names=True)
    assert modes["cumulative_variance"][[0, -1]] == pytest.approx([0, 1])
    assert modes["mean_residual"][-1] == pytest.approx(0, abs=1e-3)
    assert len(list((folder / "out/figures").iterdir())) == 6


def test_a_model_alone_gives_its_compactness(folder):
    alone = (folder / "model/model.h5").rename(folder / "shared.h5")
    assert list(ossa.evaluate(alone).curves) == ["cumulative_variance"]
    with pytest.raises(InputError, match="needs the subjects' meshes"):
        ossa.evaluate(alone, truth=folder / "truth")


def test_meshes_of_another_build_and_truths_of_other_names_are_refused(folder):
    with pytest.raises(InputError, match="has a subject's name"):
        ossa.evaluate(folder / "model", truth={"nobody": ball()})
    mesh = ossa.read_mesh(folder / "model/meshes/third.ply")
    ossa.write_mesh(mesh.transformed(np.diag([1.3, 1, 1, 1])), folder / "model/meshes/third.ply")
    with pytest.raises(InputError, match="not those that it was built from"):
        ossa.evaluate(folder / "model")
