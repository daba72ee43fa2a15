"""Let each bone count once: copies are found before the long work, and remeshed or resampled ones after it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ossa.cohort.founders import earlier_founders
from ossa.cohort.members import Member
from ossa.cohort.signatures import image_signature, mesh_signature
from ossa.cohort.subjects import Subject, bare
from ossa.cohort.workers import Workers
from ossa.geometry.volume import Volume
from ossa.io.labels import Segment
from ossa.io.sources import Source, as_label, as_scan, as_surface, is_mesh
from ossa.model.duplicates import duplicates_among


def with_copies_named(
    named: Mapping[str, Member], segment: Segment, workers: Workers, *, scans: bool
) -> dict[str, Member]:
    """The members with their `voxel_size`, and the name of the member that each is a `copy_of`.

    A founder of the last run stays the original, so that its copy, added later, changes nothing.
    """
    members, founders = named.values(), {named[name] for name in earlier_founders(named, workers.finished)}
    if all(is_mesh(one.source) for one in members):  # they are read sooner than a worker starts
        workers = replace(workers, pool=None)
    inputs = [(one.source, scans) if one.notes.label is None else (one.notes.label, False) for one in members]
    # What cannot be read is named when its turn comes to be matched.
    results = workers.run(partial(_signature, segment), inputs, "Looking for duplicates", lambda *_: (np.zeros(0), 0.0))
    found = dict(zip(members, results, strict=True))
    originals, copies = defaultdict[tuple, dict[str, np.ndarray]](dict), {}
    for member in sorted(members, key=lambda one: (*_precedence(one), one not in founders)):
        signature = found[member][0]
        # One scan may show several bones, of which the table chooses one.
        chosen = (member.notes.side, str(member.hint.point)) if scans and member.notes.label is None else ()
        known = originals[len(signature), *chosen]
        is_same = (np.abs(np.array([*known.values(), signature]) - signature) < 1).all(1)[:-1]
        if is_same.any():
            copies[member] = list(known)[is_same.argmax()]
        elif len(signature):
            known[member.name] = signature
    return {name: replace(one, copy_of=copies.get(one), voxel_size=found[one][1]) for name, one in named.items()}


def with_duplicates_doubted(members: Sequence[Member], subjects: Sequence[Subject]) -> list[Subject]:
    """The members' subjects, of which each copy, and each whose mesh repeats another's, names its original."""
    originals = {member.name: member.copy_of for member in members if member.copy_of}
    pairs = sorted(
        zip(members, subjects, strict=True), key=lambda pair: (*_precedence(pair[0]), not pair[0].is_founder)
    )
    others = [replace(one, include=member.notes.include) for member, one in pairs if not member.copy_of]
    originals |= repeated(others, {member.name: member.voxel_size for member in members})
    remedy = "Remove it from the inputs, or set its include to no in the subjects' table."
    return [as_duplicate(one, originals[one.name], remedy) if one.name in originals else one for one in subjects]


def repeated(subjects: Sequence[Subject], voxel_sizes: Mapping[str, float]) -> dict[str, str]:
    """By name, each subject that counts in the model but is the same bone as an earlier one; and that one."""
    meshes = {one.name: one.mesh for one in subjects if one.counts and one.mesh}
    names = list(meshes)
    found = duplicates_among(list(meshes.values()), [voxel_sizes.get(name, 0) for name in names])
    return {names[copy]: names[original] for copy, original in found.items()}


def as_duplicate(subject: Subject, original: str, remedy: str) -> Subject:
    reason = f"It is a duplicate: the same bone as {original}. {remedy}"
    return replace(subject, duplicate_of=original, reasons=(reason, *subject.reasons))


def _precedence(member: Member) -> tuple[bool, ...]:
    """Of two that are the same, the lower is the original."""
    return member.notes.include is False, not member.notes.include, not member.is_template


def _signature(segment: Segment, item: tuple[Source, bool]) -> tuple[np.ndarray, float]:
    """With the voxel size, which is 0 for a mesh."""
    source, is_scan = item
    if is_mesh(source):
        return mesh_signature(bare(as_surface(source))), 0.0
    image = as_scan(source) if is_scan else as_label(source, segment)
    return image_signature(image if is_scan else Volume(image.voxels > 0, image.index_to_world)), image.voxel_size
