"""Carry one label to a cohort's scans, and then carry the cohort's mean to each again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ossa.cohort.from_surfaces import matched, respread
from ossa.cohort.members import Member
from ossa.cohort.outliers import with_unlike_doubted
from ossa.cohort.subjects import Subject, bare
from ossa.cohort.workers import Workers
from ossa.errors import InputError, blaming
from ossa.geometry.mesh import Mesh
from ossa.geometry.topology import Topology
from ossa.geometry.transforms import best_affine
from ossa.geometry.untangling import untangled
from ossa.io.labels import Segment
from ossa.io.sources import as_scan, describe_source
from ossa.pictures.scans import slice_strip
from ossa.registration.appearance import Appearance
from ossa.registration.finding.hint import Hint
from ossa.registration.mean_appearance import Look, mean_appearance
from ossa.registration.scan_template import ScanTemplate
from ossa.registration.scans import register_scan
from ossa.registration.surfaces.matching import SurfaceTemplate

# The second mean is sharper than the first; a third gains nothing. The mean of fewer scans is no better than one.
_MEAN_PASSES, _FEWEST_FOR_A_MEAN = 2, 6


@dataclass(frozen=True, eq=False)
class _Carried:
    subject: Subject
    look: Look | None = None
    is_hopeless: bool = True


def carry_to_scans(
    members: Sequence[Member], template: ScanTemplate, segment: Segment, workers: Workers
) -> tuple[list[Subject], Appearance | None]:
    """Heitz's steps 3 and 4, and the cohort's mean appearance. The template's own scan keeps its label's surface."""
    own, scanned = template.mesh, [member for member in members if member.notes.label is None]
    found = _registered(template, scanned, {}, workers, "Registering")
    for number in range(1, 1 + _MEAN_PASSES * (template.method == "auto")):
        if len(looks := _looks(found)) < _FEWEST_FOR_A_MEAN:
            break
        template = ScanTemplate.of(mean_appearance(template, looks))
        # The doubted are searched for afresh, once, with the best template that there will be.
        again = [
            member
            for member, one in found.items()
            if one.subject.trusted or (number == _MEAN_PASSES and not one.is_hopeless)
        ]
        found = _registered(template, again, found, workers, f"Registering to the mean, pass {number}")
    appearance = mean_appearance(template, looks) if (looks := _looks(found)) else None
    subjects = {member: one.subject for member, one in found.items()}
    for member in (one for one in scanned if one.is_template):
        subjects[member] = Subject(member.name, own, agreement=1.0, slices=subjects[member].slices)
    corrected, plain = [member for member in members if member not in subjects], template.method == "nmi"
    if corrected or not plain:
        surface = SurfaceTemplate.of(untangled(template.mesh, Topology(template.mesh)))
    if not plain:
        results = workers.run(partial(respread, surface), list(subjects.values()), "Matching the surfaces")
        subjects = dict(zip(subjects, results, strict=True))
    if corrected:
        results = workers.run(partial(matched, surface, segment), [(one, None) for one in corrected], "Matching labels")
        subjects |= zip(corrected, results, strict=True)
    return [subjects[member] for member in members], appearance


def _registered(
    template: ScanTemplate, members: Sequence[Member], before: dict[Member, _Carried], workers: Workers, task: str
) -> dict[Member, _Carried]:
    """The results `before`, with those of the `members` renewed."""
    tasks = [(member, _hint(member, template.mesh, before.get(member))) for member in members]
    return _judged(before | dict(zip(members, workers.run(partial(_carried, template), tasks, task), strict=True)))


def _carried(template: ScanTemplate, task: tuple[Member, Hint]) -> _Carried:
    member, hint = task
    try:
        with blaming(describe_source(member.source)):
            result = register_scan(template, as_scan(member.source), hint)
    except InputError as error:
        return _Carried(Subject.unreadable(member.name, error))
    subject = Subject(member.name, bare(result.mesh), result.mirrored, result.agreement, reasons=result.reasons)
    subject = replace(subject, distortion=result.signs.distortion, slices=slice_strip(result.target, result.mesh))
    return _Carried(subject, Look.of(template, result), result.signs.is_cut)


def _judged(found: dict[Member, _Carried]) -> dict[Member, _Carried]:
    """Only scans of the template's contrast can be compared, and the template's own agrees too well."""
    alike = [member for member, one in found.items() if one.look and not member.is_template]
    subjects = with_unlike_doubted([found[member].subject for member in alike])
    return found | {member: replace(found[member], subject=one) for member, one in zip(alike, subjects, strict=True)}


def _looks(found: dict[Member, _Carried]) -> list[Look]:
    wanted = (one for member, one in found.items() if one.subject.trusted and member.notes.include is not False)
    return [one.look for one in wanted if one.look]


def _hint(member: Member, mesh: Mesh, before: _Carried | None) -> Hint:
    if before and before.subject.trusted and before.subject.mesh:
        start = best_affine(mesh.vertices, before.subject.mesh.vertices)
        return Hint(mirrored=False if member.is_template else member.hint.mirrored, start=start)
    return Hint(mirrored=False, start=np.eye(4)) if member.is_template and not before else member.hint
