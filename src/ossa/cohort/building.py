"""Match every subject to one template, and learn the model of those that can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ossa.cohort.subjects import Subject, carried, matched
from ossa.cohort.workers import run_jobs
from ossa.geometry.mesh import Mesh
from ossa.io.labels import Segment
from ossa.io.sources import Source
from ossa.model.learning import learn_model
from ossa.model.shape_model import ShapeModel
from ossa.progress import Progress
from ossa.registration.scan_template import ScanTemplate
from ossa.registration.surfaces import SurfaceTemplate
from ossa.verdict import Judged

# Among femurs, hip bones and vertebrae the largest distortion is under twice the median; a tibia's is four times.
_FEWEST_TO_COMPARE, _ODD_RATIO, _NEVER_ODD = 4, 2.5, 0.3


@dataclass(frozen=True, eq=False)
class Build(Judged):
    """A model and its subjects. It is trusted only if all of them are; the others are not in the model.

    `template` is the name of the subject that served as the template, if one did.
    """

    model: ShapeModel
    subjects: tuple[Subject, ...]
    template: str | None


def carry_to_scans(
    sources: Mapping[str, Source],
    template: ScanTemplate,
    own_name: str | None,
    jobs: int | None,
    progress: Progress,
) -> list[Subject]:
    """Heitz's steps 3 and 4. The template's own scan, `own_name`, keeps the template's mesh."""
    others = [(name, source) for name, source in sources.items() if name != own_name]
    job = partial(carried, template)
    found = {one.name: one for one in run_jobs(job, others, jobs=jobs, task="Registering", progress=progress)}
    return [found.get(name) or Subject(name, template.mesh, agreement=1.0) for name in sources]


def match_to_surfaces(
    sources: Mapping[str, Source], mesh: Mesh, segment: Segment, jobs: int | None, progress: Progress
) -> list[Subject]:
    job = partial(matched, SurfaceTemplate.of(mesh), segment)
    subjects = run_jobs(job, list(sources.items()), jobs=jobs, task="Matching", progress=progress)
    distortions = [subject.distortion for subject in subjects if subject.distortion is not None]
    if len(distortions) < _FEWEST_TO_COMPARE:
        return subjects
    limit = max(_ODD_RATIO * float(np.median(distortions)), _NEVER_ODD)
    reason = "The template had to be distorted far more than for the others. It may be another bone."
    return [
        replace(one, reasons=(reason,)) if one.trusted and (one.distortion or 0) > limit else one for one in subjects
    ]


def modelled(subjects: Sequence[Subject], template: Mesh, template_name: str | None, *, remove_scale: bool) -> Build:
    meshes = [subject.mesh for subject in subjects if subject.trusted and subject.mesh is not None]
    reasons = [f"{one.name} is left out of the model. {' '.join(one.reasons)}" for one in subjects if not one.trusted]
    if len(meshes) < 2:
        reasons.insert(0, "Fewer than two subjects could be trusted, so the model has no modes.")
    model = learn_model(meshes or [template], frame=template, remove_scale=remove_scale)
    return Build(model, tuple(subjects), template_name, reasons=tuple(reasons))
