"""`ossa place`: set a start by hand, fit, and correct the outline by clicking on the true edge."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ossa.api.fitting import Model, Start, as_model, as_pose, as_prior, fit_xrays
from ossa.api.saving import save_fit
from ossa.api.summary import Run, output_folder
from ossa.api.timing import timed
from ossa.errors import InputError
from ossa.fitting.prior import Prior
from ossa.fitting.result import Fit, model_pose, working_pose
from ossa.fitting.xrays.finding.by_hand import Gesture, Match, dragged, first_pose, pose_from_matches
from ossa.fitting.xrays.rims.tracing import RimTracer
from ossa.geometry.camera import Radiograph
from ossa.io.files import FilePath
from ossa.io.xrays.views import read_views
from ossa.pictures.scans import evened
from ossa.report.fits import uncertainty_scene
from ossa.report.scene import scene
from ossa.web.server import Tool

Pixel = tuple[float, float]


@dataclass(frozen=True, eq=False)
class _Step:
    """All that Undo takes back. `matches` are pixels by the numbers of a picked point and a view."""

    pose: np.ndarray
    mirror: bool
    views: list[Radiograph]
    points: tuple[list[float], ...] = ()
    matches: Mapping[tuple[int, int], Pixel] = field(default_factory=dict)
    fit: Fit | None = None
    run: Run | None = None


class Placement:
    """The views of the first instant are shown; the fit takes all."""

    def __init__(
        self, model: Model, views: FilePath | list[Radiograph], output: FilePath, start: Start, mirror: bool
    ) -> None:
        output_folder(output, "fit")
        self._model, self._output = as_model(model), Path(output)
        listed = list(views) if isinstance(views, list | tuple) else read_views(views)
        self._inputs = {name: one for name, one in (("model", model), ("xrays", views)) if isinstance(one, str | Path)}
        self._shown = {n: view for n, view in enumerate(listed) if view.instant == listed[0].instant}
        plain = as_prior(self._model)
        self._priors = {False: plain, True: plain.mirrored()}
        self._tracer = cache(lambda mirrored: RimTracer(self._priors[mirrored]))
        mean = self._priors[mirror].detailed
        pose = first_pose(mean, list(self._shown.values())) if start is None else as_pose(start)
        self._now, self._history = _Step(pose, mirror, listed), list[_Step]()
        self._saved: Fit | None = None

    def tool(self) -> Tool:
        actions = (
            self.opening,
            self.drag,
            self.pick,
            self.match,
            self.edge,
            self.mirror,
            self.undo,
            self.fit,
            self.save,
        )
        return Tool.of("place", (*actions, self.bone), [self.image])

    def opening(self) -> dict[str, Any]:
        views = [{"number": n, "size": view.camera.size} for n, view in self._shown.items()]
        return {"views": views, "output": str(self._output), **self._state()}

    def image(self, view: int) -> bytes:
        stream = io.BytesIO()
        evened(self._view(view).pixels).save(stream, "PNG", compress_level=1)
        return stream.getvalue()

    def bone(self) -> dict[str, Any]:
        """In the model's frame, so that points can be picked on it."""
        fit = self._now.fit
        return uncertainty_scene(fit.shape, fit.uncertainty) if fit else scene(self._prior.detailed)

    def drag(self, view: int, gesture: Gesture, pixels: tuple[Pixel, Pixel], begins: bool = True) -> dict[str, Any]:
        pose = dragged(self._prior.detailed, self._now.pose, self._view(view).camera, gesture, pixels)
        return self._changed(is_step=begins, pose=pose, fit=None)

    def pick(self, point: list[float]) -> dict[str, Any]:
        """A point on the model, for `match` to find in the views. One that is not yet matched gives way to it."""
        points = self._now.points
        is_matched = any(number == len(points) - 1 for number, _ in self._now.matches)
        return self._changed(points=(*(points if is_matched else points[:-1]), point))

    def match(self, view: int, pixel: Pixel) -> dict[str, Any]:
        if not (points := self._now.points):
            raise InputError("first click a point on the bone in 3D, then where it shows in the views.")
        self._view(view)
        matches = {**self._now.matches, (len(points) - 1, view): pixel}
        listed = [Match(points[number], list(self._shown).index(n), at) for (number, n), at in matches.items()]
        pose = pose_from_matches(self._prior.detailed, list(self._shown.values()), listed, self._now.pose)
        return self._changed(matches=matches, pose=pose, fit=None)

    def edge(self, view: int, pixel: Pixel) -> dict[str, Any]:
        clicked = replace(self._view(view), edge_points=np.r_[self._view(view).edge_points, [pixel]])
        return self._changed(views=[clicked if n == view else one for n, one in enumerate(self._now.views)])

    def mirror(self) -> dict[str, Any]:
        """Take the other side's bone, in the same place. Picked points were on the old one, and go."""
        mirror = not self._now.mirror
        pose = model_pose(self._priors[mirror], working_pose(self._prior, self._now.pose))
        return self._changed(pose=pose, mirror=mirror, points=(), matches={}, fit=None)

    def undo(self) -> dict[str, Any]:
        if self._history:
            self._now = self._history.pop()
        return self._state()

    def fit(self, search: bool = False) -> dict[str, Any]:
        """From where the bone now lies; or with `search`, from anywhere."""
        start, mirror = None if search else self._now.pose, self._now.mirror
        fit, seconds = timed(partial(fit_xrays, self._model, self._now.views, start=start, mirror=mirror))
        options = {"mirror": mirror, "start": None if start is None else start.tolist()}
        return self._changed(fit=fit, pose=fit.pose, run=Run(self._inputs, options, seconds))

    def save(self) -> dict[str, Any]:
        if self._now.fit is None:
            raise InputError("there is no fit to save yet. Press Fit first.")
        save_fit(self._now.fit, self._output, run=self._now.run)
        self._saved = self._now.fit
        return self._state()

    @property
    def has_unsaved_fit(self) -> bool:
        return self._now.fit is not None and self._now.fit is not self._saved

    def finish(self) -> Fit | None:
        """Save the fit on screen if none was saved, so that no work is lost; and give the one that is saved."""
        if self._now.fit and self._saved is None:
            self.save()
        return self._saved

    @property
    def _prior(self) -> Prior:
        return self._priors[self._now.mirror]

    def _view(self, number: int) -> Radiograph:
        if number not in list(self._shown):
            raise InputError(f"there is no view {number} at the first instant.")
        return self._now.views[number]

    def _changed(self, *, is_step: bool = True, **changes: Any) -> dict[str, Any]:
        if is_step:
            self._history.append(self._now)
        self._now = replace(self._now, **changes)
        return self._state()

    def _state(self) -> dict[str, Any]:
        now = self._now
        marks = {
            n: self._outline(n)
            | {"edges": now.views[n].edge_points.tolist()}
            | {"matches": [(number + 1, *at) for (number, view), at in now.matches.items() if view == n]}
            for n in self._shown
        }
        verdict = now.fit and {"trusted": now.fit.trusted, "reasons": now.fit.reasons, "notes": now.fit.notes}
        is_saved = now.fit is not None and self._saved is now.fit
        return {
            "marks": marks,
            "points": list(now.points),
            "mirrored": now.mirror,
            "verdict": verdict,
            "saved": is_saved,
        }

    def _outline(self, number: int) -> dict[str, Any]:
        if self._now.fit:
            outline = self._now.fit.outlines[number]
            chosen = {"supported": outline.supported, "unsupported": ~outline.supported}
            return {name: outline.pixels[which].round(1).tolist() for name, which in chosen.items()}
        prior = self._prior
        camera = self._now.views[number].camera.in_frame(working_pose(prior, self._now.pose))
        rim = self._tracer(self._now.mirror)(prior.shape(np.zeros(0)), camera.source, 0.0)
        pixels = np.nan_to_num(camera.project(rim.points).astype(float)).round(1)
        return {"curves": [curve.tolist() for curve in np.split(pixels, np.flatnonzero(rim.starts)[1:])]}
