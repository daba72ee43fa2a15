import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import nibabel
import numpy as np
import pytest
from selenium.webdriver import Keys
from selenium.webdriver.common.actions.mouse_button import MouseButton

import ossa
from ossa import InputError, Volume
from ossa.geometry.transforms import affine, apply
from ossa.io.traces import read_trace
from ossa.web.server import serving
from ossa.web.tracing import Tracer

from browsing import middle_of

# A tube along the patient, stored with its axes permuted and flipped, in oblong voxels.
TO_WORLD = affine(np.array([[0, 0, -0.8], [0, 1.0, 0], [2.0, 0, 0]]), [30, -28, -11])
CENTRE, OUTER, INNER = np.array([4.0, -3.0]), 15, 7


def tube():
    world = apply(TO_WORLD, np.moveaxis(np.indices((12, 56, 72)), 0, -1))
    radii = np.linalg.norm(world[..., :2] - CENTRE, axis=-1)
    cover = np.clip(np.minimum(OUTER - radii, radii - INNER) + 0.5, 0, 1) * (np.abs(world[..., 2]) < 8)
    noise = np.random.default_rng(0).normal(0, 25, cover.shape)
    return Volume(np.int16(700 * cover + noise), TO_WORLD), Volume(np.uint8(cover > 0.5), TO_WORLD)


def on_circle(radius, count=4):
    """Places on an axial slice, a little off the circle."""
    angles = np.arange(count) * 2 * np.pi / count + 0.3
    world = np.c_[CENTRE + (radius + 0.8) * np.c_[np.cos(angles), np.sin(angles)], np.zeros(count)]
    return apply(np.linalg.inv(TO_WORLD), world)[:, 1:]


def dice(first, second):
    return 2 * np.sum(first.voxels & second.voxels) / (first.voxels.sum() + second.voxels.sum())


def test_a_tube_is_traced_with_its_hole_through_a_reload_and_saved_on_the_scan_s_grid(page, tmp_path):
    scan, truth = tube()
    with serving(Tracer(scan, tmp_path / "label.nii.gz", None, None).tool()) as address:

        def click(place):
            page.click(page.on_screen(page.all(".large canvas")[0], place))

        page.open(address, ".large")
        page.keys(*[Keys.DOWN] * 4)
        assert page.text(".large .caption") == "Axial 3 of 12"
        for place in on_circle(OUTER)[:3]:
            click(place)
        page.keys(Keys.UP)
        assert "Close the contour" in page.text("#status")
        page.open(address, ".large")
        click((5, 5))
        page.keys("z")
        click(on_circle(OUTER)[3])
        page.keys(Keys.ENTER)
        for radius, keys in ((INNER, ""), (OUTER, Keys.UP * 7), (INNER, "")):
            page.keys(keys)
            for place in on_circle(radius)[[0, 1, 2, 3, 0]]:
                click(place)
            if page.all("#close:enabled"):
                page.keys(Keys.ENTER)
        assert page.text(".large .caption") == "Axial 10 of 12, traced"
        assert page.all("#bone canvas")
        page.keys("s")
        assert page.text("#status") == "Saved label.nii.gz"
        assert page.errors() == []
    label = ossa.read_label(tmp_path / "label.nii.gz")
    assert label.index_to_world == pytest.approx(TO_WORLD)
    assert dice(label, truth) > 0.96


def test_slices_hang_as_in_a_clinic_at_true_proportions_and_zoom_pan_and_window(page, tmp_path):
    with serving(Tracer(tube()[0], tmp_path / "label.nii.gz", None, None).tool()) as address:
        page.open(address, ".large")
        canvas = page.all(".large canvas")[0]
        # 10 mm to the patient's left, and 10 mm to the back
        origin, left, back = (page.on_screen(canvas, place) for place in ((20, 30), (20, 17.5), (30, 30)))
        assert left - origin == pytest.approx((back - origin)[::-1], abs=1e-3)
        assert (left - origin)[0] > 0
        page.keys("+")
        page.drag(middle_of(canvas), middle_of(canvas) + np.array([40, 0]))
        assert page.on_screen(canvas, (27.5, 35.5)) == pytest.approx(middle_of(canvas) + np.array([40, 0]), abs=1.5)
        assert page.on_screen(canvas, (30, 30)) - page.on_screen(canvas, (20, 30)) == pytest.approx(
            1.25 * (back - origin), abs=1e-3
        )
        before = canvas.screenshot_as_png
        page.drag(middle_of(canvas), middle_of(canvas) + 60, MouseButton.RIGHT)
        assert canvas.screenshot_as_png != before
        page.keys("3")
        assert page.text(".large .caption").startswith("Sagittal")
    assert not list(tmp_path.iterdir())


def test_the_command_keeps_its_work_through_a_kill_and_saves_on_ctrl_c(page, tmp_path):
    scan, truth = tube()
    ossa.write_volume(scan, tmp_path / "scan.nii")
    ossa.write_volume(truth, tmp_path / "old.nii")
    # As a script's background job, which ignores SIGINT unless it says otherwise.
    command = [
        "sh",
        "-c",
        'trap "" INT; exec "$@"',
        "sh",
        sys.executable,
        "-m",
        "ossa",
        "trace",
        "scan.nii",
        "-o",
        "new.nii",
        "--no-browser",
    ]
    for more, ending, places in (
        (["--label", "old.nii"], signal.SIGKILL, [(2, 2), (2, 60)]),
        ([], signal.SIGINT, [(25, 60), (25, 2)]),
    ):
        with subprocess.Popen([*command, *more], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
            try:
                page.open(re.search(r"http\S+", process.stdout.readline())[0], ".large")
                page.keys("e")
                page.driver.execute_script(
                    "addEventListener('pointerdown', (e) => Object.defineProperty(e, 'shiftKey', {value: true}), true)"
                )
                for place in places:
                    page.click(page.on_screen(page.all(".large canvas")[0], place))
                if not more:
                    page.keys(Keys.SHIFT, Keys.ENTER, Keys.NULL)
            finally:
                process.send_signal(ending)
                try:
                    said = process.communicate(timeout=60)[0]
                finally:
                    process.kill()
    assert "Wrote new.nii" in said
    changed = ossa.read_label(tmp_path / "new.nii").voxels != truth.voxels
    (index,) = np.flatnonzero(changed.any((1, 2)))
    assert changed[index].sum() == pytest.approx(truth.voxels[index, :25].sum(), abs=30)


def test_a_file_that_ossa_did_not_write_and_the_trace_of_another_scan_are_refused(tmp_path):
    scan, _ = tube()
    (tmp_path / "theirs.nii").write_text("precious")
    with pytest.raises(InputError, match="did not write"):
        Tracer(scan, tmp_path / "theirs.nii", None, None)
    Tracer(scan, tmp_path / "label.nii", None, None).click(0, 3, (5, 5))
    with pytest.raises(InputError, match="another scan"):
        Tracer(Volume(scan.voxels, np.eye(4)), tmp_path / "label.nii", None, None)
    with pytest.raises(InputError, match="earlier work"):
        Tracer(scan, tmp_path / "label.nii", tube()[1], None)


def test_the_stored_trace_opens_whole_and_a_newer_one_is_refused(tmp_path):
    stored, phantom = Path(__file__).parents[1] / "io/stored/label-1.trace.json", ossa.femur_phantom(3, voxel=3.0)
    trace = read_trace(stored, phantom.scan)
    assert ([one.role for one in trace.contours], len(trace.legs)) == (["outline", "erase"], 2)
    assert np.array_equal(trace.base_label().voxels, phantom.label.voxels)
    (tmp_path / "new.json").write_text(json.dumps(json.loads(stored.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="Upgrade ossa"):
        read_trace(tmp_path / "new.json", phantom.scan)


def test_neither_an_input_nor_a_label_that_was_edited_elsewhere_is_replaced(tmp_path):
    (scan, label), file = tube(), tmp_path / "a.nii"
    ossa.write_volume(label, file)
    for source, base in ((file, None), (scan, file)):
        with pytest.raises(InputError, match="would replace it"):
            Tracer(source, file, base, None)
    image = nibabel.load(file, mmap=False)
    nibabel.Nifti1Image(1 - np.asarray(image.dataobj), image.affine, image.header).to_filename(file)
    with pytest.raises(InputError, match="did not write"):
        Tracer(scan, file, None, None)


def test_a_contour_that_is_undone_after_a_restart_leaves_the_label(tmp_path):
    tracer = Tracer(tube()[0], tmp_path / "a.nrrd", None, None)
    for index in (3, 8):
        for place in on_circle(OUTER):
            tracer.click(0, index, place)
        tracer.close()
    assert tracer.finish().voxels[8].any()
    again = Tracer(tube()[0], tmp_path / "a.nrrd", None, None)
    again.undo()
    again.finish()
    assert not ossa.read_label(tmp_path / "a.nrrd").voxels[8].any()
    with pytest.raises(InputError, match="traced label"):
        ossa.convert(tmp_path / "a.nrrd", tmp_path / "a.nrrd")
