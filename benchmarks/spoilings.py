"""What can be wrong with the input of a fit. Each spoiling turns a case into a trial."""

import json
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image, ImageDraw
from scipy import ndimage

import ossa

import judge
from femur_cases import jitter
from spoiled_cases import KINDS, Cohort, with_lump, with_step


@dataclass(frozen=True)
class Trial:
    """A fit to run; the words that would name its fault; and an abnormal bone's surface, apex and height.

    If the calibration `is_rough`, two views cannot fix the bone's place, and its RMS error is taken after alignment.
    """

    fit: Callable[[], ossa.Fit]
    cameras: list = field(default_factory=list)
    words: str | None = None
    bone: trimesh.Trimesh | None = None
    apex: int | None = None
    height: float = 0.0
    is_rough: bool = False


def _xrays(case, views=None, words=None, *, model=None, has_start=None, mirror=False, **truth):
    """Half of the people have a start, and every vertebra, since its neighbours are copies of it."""
    views = views or case.views()
    has_start = case.rng("has start").random() < 0.5 if has_start is None else has_start
    start = case.start if has_start or case.cohort.kind == "L1" else None
    fit = partial(ossa.fit_xrays, model or case.model, views, start=start, mirror=mirror)
    return Trial(fit, [view.camera for view in views], words, **truth)


def _each_image(case, change):
    return [replace(view, pixels=change(view.pixels)) for view in case.views()]


def _one_image(case, change):
    views, number = case.views(), case.rng("view").integers(2)
    views[number] = replace(views[number], pixels=change(views[number].pixels))
    return views


def _another_model(case):
    kind = KINDS[{"proximal": 1, "distal": 0, "femur": 3, "hip": 0, "L1": 1}[case.cohort.kind]]
    return Cohort(kind, case.cohort.given).model(case.person, 9)


def with_start(case):
    return _xrays(case, has_start=True)


def no_start(case):
    return _xrays(case, has_start=False)


def collimated_with_text(case):
    def marked(pixels):
        image, side = Image.fromarray(pixels.astype(np.float32)), len(pixels)
        draw, low, high = ImageDraw.Draw(image), float(pixels.min()), float(pixels.max())
        draw.rectangle((0, 0, side, side), outline=low, width=side // 24)
        draw.text((0.3 * side, 0.25 * side), "R 70 kV", fill=high, font_size=side // 20)
        return np.array(image)

    return _xrays(case, _each_image(case, marked))


def inverted_in_8_bits(case):
    return _xrays(case, _one_image(case, lambda pixels: np.uint8(255 - 255 * (pixels / pixels.max()))))


def each_view_20_times(case):
    return _xrays(case, case.views() * 20)


def first_camera_rough(case):
    a, b = case.views()
    off = replace(a, camera=a.camera.in_frame(jitter(case.rng("camera"), 2, 3)), calibration_sd=(2, 3))
    return _xrays(case, [off, replace(b, calibration_sd=(0, 0))], is_rough=True)


def _abnormal(case, name, sign):
    bone, apex, height = with_lump(case, case.rng(name), sign)
    return _xrays(case, case.views(name, bone), bone=bone, apex=apex, height=sign * height)


def lump(case):
    return _abnormal(case, "lump", 1)


def dent(case):
    return _abnormal(case, "dent", -1)


def fracture_step(case):
    bone = with_step(case, case.rng("step"))
    return _xrays(case, case.views("step", bone), bone=bone)


def _resized(case, times):
    """The model is shrunk, which is the same to the fit."""
    model = case.model
    mean = model.mean.with_vertices(model.mean.centre + (model.mean.vertices - model.mean.centre) / times)
    return replace(model, mean=mean, variances=model.variances / times**2)


def bone_of_1_4_times_the_size(case):
    return _xrays(case, words="size", model=_resized(case, 1.4))


def bone_of_0_85_times_the_size(case):
    return _xrays(case, model=_resized(case, 1 / 0.85))


def _nominal(case, times, words=None):
    """A wrong distance to the centre gives the same images as a world of the wrong scale."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "views.json")
        c_arm = {"source_to_detector": 1000, "source_to_centre": 700, "pixel": 0.6}
        Image.fromarray(np.eye(2, dtype=np.uint8)).save(file.with_name("a.png"))
        file.write_text(json.dumps({"views": [{"image": "a.png", "angles": 0, **c_arm}]}))
        (nominal,) = ossa.read_views(file)
    scaled = np.diag([1, 1, 1, times])
    views = [replace(nominal, pixels=view.pixels, camera=view.camera.in_frame(scaled)) for view in case.views()]
    return replace(_xrays(case, views, words), cameras=case.cameras())


def nominal_distance_right(case):
    return _nominal(case, 1)


def nominal_distance_11_percent_long(case):
    return _nominal(case, 1140 / 1030)


def nominal_distance_32_percent_short(case):
    return _nominal(case, 700 / 1030, "size")


def wrong_side(case):
    return _xrays(case, words="other side", mirror=True, has_start=False)


def flipped_view(case):
    return _xrays(case, _one_image(case, np.fliplr), "flipped")


def swapped_views(case):
    a, b = case.views()
    return _xrays(case, [replace(a, pixels=b.pixels), replace(b, pixels=a.pixels)], "swapped")


def wrong_bone(case):
    model = _another_model(case)
    start = trimesh.transformations.translation_matrix(-model.mean.centre)
    return Trial(partial(ossa.fit_xrays, model, case.views(), start=start), case.cameras(), "not found")


def start_far_off(case):
    start = trimesh.transformations.rotation_matrix(2.2, case.rng("far").normal(size=3)) @ case.pose
    return Trial(partial(ossa.fit_xrays, case.model, case.views(), start=start), case.cameras(), "start")


def mostly_hidden(case):
    def hidden(pixels):
        pixels, side = pixels.copy(), len(pixels) * 11 // 20
        pixels[:, :side] = pixels[:side] = 0
        return pixels

    return replace(_xrays(case, _each_image(case, hidden), "Too little is seen", has_start=True), cameras=[])


def one_view(case):
    return _xrays(case, case.views()[:1], "Too little is seen", has_start=True)


def views_8_degrees_apart(case):
    return _xrays(case, case.views("close", angles=(0, 8)), "Too little is seen", has_start=True)


def still_distorted(case):
    """An image intensifier's pincushion and S, each about 2% of the field at its edge."""

    def distorted(pixels):
        half = (len(pixels) - 1) / 2
        places = np.add.outer(np.arange(len(pixels)) * 1j, np.arange(len(pixels))) - half * (1 + 1j)
        places *= 1 - (0.04 + 0.04j) * np.abs(places / half) ** 2
        return ndimage.map_coordinates(pixels, [places.imag + half, places.real + half], order=1, mode="nearest")

    return _xrays(case, _each_image(case, distorted))


def _points(case, change=lambda points, rng: points, words=None, *, model=None, mirror=False):
    rng = case.rng("points")
    points = change(judge.spread(case.part, 600) + rng.normal(0, 0.3, (600, 3)), rng)[:60]
    return Trial(partial(ossa.fit_points, model or case.model, points, mirror=mirror), words=words)


def points(case):
    return _points(case)


def points_with_outliers(case):
    return _points(case, lambda points, rng: np.r_[points[:4] + rng.normal(0, 20, (4, 3)), points[4:]])


def points_from_one_patch(case):
    def patch(points, rng):
        return points[np.argsort(np.linalg.norm(points - points[0], axis=1))]

    return _points(case, patch, "Too little is seen")


def points_of_the_wrong_side(case):
    return _points(case, words="other side", mirror=True)


def points_of_the_wrong_bone(case):
    return _points(case, words="not found", model=_another_model(case))


def points_at_1_4_times_the_size(case):
    return _points(case, words="size", model=_resized(case, 1.4))


# Every case meets these, and each of the others meets a share of the cases.
ALWAYS = (with_start, no_start, lump)
SOUND = (collimated_with_text, inverted_in_8_bits, each_view_20_times, first_camera_rough, nominal_distance_right)
SOUND += (points, points_with_outliers)
UNUSUAL = (dent, fracture_step, bone_of_0_85_times_the_size, bone_of_1_4_times_the_size)
MISTAKEN = (nominal_distance_11_percent_long, nominal_distance_32_percent_short, wrong_side, flipped_view)
MISTAKEN += (swapped_views, wrong_bone, start_far_off, mostly_hidden, one_view, views_8_degrees_apart, still_distorted)
MISTAKEN += (points_from_one_patch, points_of_the_wrong_side, points_of_the_wrong_bone, points_at_1_4_times_the_size)
ALSO_RENDERED = (lump, dent, fracture_step, wrong_side, flipped_view)
