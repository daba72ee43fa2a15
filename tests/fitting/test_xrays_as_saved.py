import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import ossa
from ossa import Camera, Radiograph

from dicoms import NAME, NUMBER, write_xray
from shapes import error_of


@pytest.fixture(scope="module")
def plain(femur_model, views, true_pose):
    return ossa.fit_xrays(femur_model, views, start=true_pose).mesh


def counts_of(view):
    return np.uint16(view.pixels * (65535 / view.pixels.max()))


def as_rgb(view, file):
    density = np.log(view.pixels.max() / view.pixels)
    Image.fromarray(np.uint8(255 * density / density.max())).convert("RGB").save(file, "PNG")


@pytest.mark.parametrize(
    ("name", "save"), [("IM1", lambda view, file: write_xray(file, counts_of(view), "MONOCHROME1")), ("a.png", as_rgb)]
)
def test_monochrome1_and_8_bit_rgb_give_the_same_bone_and_name_no_patient(
    name, save, femur_model, views, true_pose, plain, tmp_path
):
    entries = [{"image": f"{n}{name}", "projection": view.camera.projection.tolist()} for n, view in enumerate(views)]
    for entry, view in zip(entries, views, strict=True):
        save(view, tmp_path / entry["image"])
    (tmp_path / "views.json").write_text(json.dumps({"views": entries}))
    fit = ossa.fit_xrays(femur_model, tmp_path / "views.json", start=true_pose)
    assert error_of(fit.mesh, plain) < 0.2
    ossa.save_fit(fit, tmp_path / "out")
    ossa.make_views([tmp_path / "views.json"], tmp_path / "out/views.json")
    said = str(ossa.describe(tmp_path / entries[0]["image"])).encode()
    everything = said + b"".join(file.read_bytes() for file in (tmp_path / "out").iterdir())
    assert NAME.encode() not in everything
    assert NUMBER.encode() not in everything


def test_a_round_field_a_collimator_text_and_a_cable_are_ignored_in_a_cropped_and_resized_view(
    femur_model, views, true_pose, patient
):
    def cluttered(view):
        image = Image.fromarray(view.pixels.astype(np.float32))
        draw = ImageDraw.Draw(image)
        draw.line([(60, 90), (220, 210), (330, 200)], 0, 2)
        draw.text((110, 260), "R  70 kV  2027", float(view.pixels.max()), font_size=16)
        draw.rectangle((0, 0, 70, 440), 0)
        pixels = np.array(image) * (np.hypot(*(np.indices((440, 400)).T - [220, 200]).T) < 185)
        resized = Image.fromarray(pixels[30:430, 20:380]).resize((540, 500))
        to_new = np.array([[1.5, 0, 1.5 * -19.5 - 0.5], [0, 1.25, 1.25 * -29.5 - 0.5], [0, 0, 1]])
        return Radiograph(np.array(resized), Camera(to_new @ view.camera.projection, (540, 500)))

    fit = ossa.fit_xrays(femur_model, [cluttered(view) for view in views], start=true_pose)
    assert fit.trusted
    assert error_of(fit.mesh, patient.surface) < 0.3
