import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import ossa
from ossa.geometry.transforms import about, affine, apply
from ossa.web.placing import Placement
from ossa.web.server import serving

from browsing import middle_of
from shapes import error_of


@pytest.fixture
def far_start(true_pose, femur_model):
    turn = Rotation.from_rotvec(30 * np.array([0.6, 0.48, 0.64]), degrees=True).as_matrix()
    return affine(shift=[25, -20, 15]) @ true_pose @ about(femur_model.mean.centre, turn)


def test_from_30_degrees_off_a_few_clicks_lead_to_the_right_bone(
    page, femur_model, views, patient, true_pose, far_start, tmp_path
):
    placement = Placement(femur_model, views, tmp_path / "fit", far_start, False)
    with serving(placement.tool()) as address:
        page.open(address, "#bone canvas")
        canvases, bone = page.all("#views canvas"), middle_of(page.all("#bone")[0])
        for number, offset in enumerate([(0, 60), (0, -90), (0, 0)], 1):
            for shift in (0, -30, 30):  # until the pointer is on the bone
                page.hover(bone + offset + [shift, 1])
                page.hover(bone + offset + [shift, 0])
                page.click(bone + offset + [shift, 0])
                if len(points := placement.opening()["points"]) == number:
                    break
            for canvas, view in zip(canvases, views, strict=True):
                page.click(page.on_screen(canvas, view.camera.project(apply(true_pose, np.array(points[-1])))) + 2)
        page.keys("f")
        assert page.text("#verdict").startswith("Trusted")
        page.keys("s")
        assert page.errors() == []
    assert {file.name for file in (tmp_path / "fit").glob("[!.]*")} >= {"mesh.ply", "pose.txt", "report.html"}
    assert error_of(ossa.read_mesh(tmp_path / "fit/mesh.ply"), patient.surface) < 0.5


def test_the_outline_is_dragged_turned_and_undone_and_a_click_on_an_edge_draws_it(
    page, femur_model, views, true_pose, tmp_path
):
    placement = Placement(femur_model, views, tmp_path, true_pose, False)

    def middle():
        return np.concatenate(placement.opening()["marks"][0]["curves"]).mean(0)

    with serving(placement.tool()) as address:
        page.open(address, "#bone canvas")
        canvas, before = page.all("#views canvas")[0], middle()
        page.drag(page.on_screen(canvas, (200, 200)), page.on_screen(canvas, (230, 180)))
        assert middle() - before == pytest.approx([30, -20], abs=3)
        for key in "tl":
            moved = placement.opening()["marks"]
            page.keys(key)
            page.drag(page.on_screen(canvas, (300, 200)), page.on_screen(canvas, (300, 280)))
            assert placement.opening()["marks"] != moved
        page.keys("zzz")
        assert middle() == pytest.approx(before)
        page.keys("f")
        outline = np.array(placement.opening()["marks"][0]["supported"])
        wanted = outline[outline[:, 0].argmin()] - [5, 0]
        page.click(page.on_screen(canvas, wanted))
        page.keys("fs")
    assert np.min(placement.finish().outlines[0].pixels[:, 0]) == pytest.approx(wanted[0], abs=1.5)
    assert json.loads((tmp_path / "summary.json").read_text())["views"][0]["edge_points"] == [
        pytest.approx(wanted, abs=1)
    ]
