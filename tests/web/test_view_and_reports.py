from dataclasses import replace

import numpy as np
import pytest
from selenium.webdriver import Keys

import ossa
from ossa.pictures.scans import slice_strip
from ossa.report.models import build_report
from ossa.web.server import serving
from ossa.web.viewing import Explorer

from browsing import middle_of

NAME = "<b>x</b>"


@pytest.fixture(scope="module")
def build(femur_model):
    meshes = [femur_model.sample(seed) for seed in range(6)]
    subjects = [ossa.Subject(NAME if not n else f"s{n}", mesh, gap=0.1) for n, mesh in enumerate(meshes)]
    return ossa.Build(ossa.learn_model(meshes), tuple(subjects), None)


def exported(page):
    file = page.downloads / "shape.ply"
    page.keys("s")
    page.wait(lambda: file.exists() and file.stat().st_size)
    mesh = ossa.read_mesh(file)
    file.unlink()
    return mesh.vertices


def test_sliders_and_subjects_set_the_shape_that_is_exported_and_names_stay_text(page, build):
    model = build.model
    with serving(Explorer(build).tool()) as address:
        page.open(address, "#scatter .point")
        page.all("#sliders input")[1].send_keys(Keys.RIGHT * 12)
        assert exported(page) == pytest.approx(model.instance([0, 1.2]).vertices, abs=1e-3)
        dot = middle_of(page.all("#scatter .point")[0])
        page.hover(dot)
        assert page.wait(lambda: page.all(".hovertext"))[0].text == NAME
        page.click(dot)
        assert page.text("#status") == f"Subject {NAME}"
        assert exported(page) == pytest.approx(
            model.instance(model.coefficients(build.subjects[0].mesh)).vertices, abs=0.01
        )
        assert not page.all("b")
        assert page.errors() == []


def test_a_build_s_report_leads_with_the_verdict_shows_the_worst_first_and_saves_a_figure(
    page, build, phantoms, tmp_path
):
    strip = slice_strip(phantoms[0].scan, phantoms[0].surface)
    subjects = [replace(one, slices=strip, agreement=0.9 - 0.1 * n) for n, one in enumerate(build.subjects)]
    subjects.append(ossa.Subject("astray", reasons=(f"It is like {NAME}.",), slices=strip, agreement=0.95))
    (tmp_path / "report.html").write_text(build_report(replace(build, subjects=subjects, reasons=(NAME,))), "utf-8")
    page.open((tmp_path / "report.html").as_uri(), "footer")
    assert page.text("h1 + .verdict") == f"Not trusted.\n{NAME}"
    assert [one.text.split(":")[0] for one in page.all(".wide:last-of-type figcaption")] == [
        "astray",
        "s5",
        "s4",
        "s3",
        "s2",
        "s1",
        NAME,
    ]
    assert not page.all("b")
    page.all("figure:has([alt^=Compactness]) a")[0].click()
    (figure,) = page.wait(lambda: list(page.downloads.glob("*.svg")))
    assert page.wait(lambda: "<svg" in figure.read_text("utf-8"))
    assert page.errors() == []


def test_a_fit_s_report_draws_the_bone_in_3d_from_disk(page, femur_model, views, true_pose, tmp_path):
    fit = ossa.fit_xrays(femur_model, views, start=true_pose)
    ossa.save_fit(fit, tmp_path)
    page.open((tmp_path / "report.html").as_uri(), ".scene canvas")
    drawn = page.driver.execute_script("return [...document.querySelector('.scene')._fullData[0].intensity]")
    assert np.array(drawn) == pytest.approx(fit.uncertainty, rel=1e-5)
    assert page.errors() == []
