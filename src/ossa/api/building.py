"""From labels, scans and meshes to surfaces and models."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from ossa.cohort.building import Build, carry_to_scans, match_to_surfaces, modelled
from ossa.cohort.subjects import bone_surface
from ossa.cohort.typical import most_typical
from ossa.compiled import serial_blas
from ossa.errors import InputError, blaming
from ossa.geometry.cleaning import cleaned
from ossa.geometry.mesh import Mesh
from ossa.geometry.polydata import clipped
from ossa.geometry.transforms import unit
from ossa.io.files import FilePath
from ossa.io.labels import Segment, label_values
from ossa.io.points import read_landmarks
from ossa.io.sources import Source, as_scan, as_surface, describe_source, is_mesh, named_subjects, same_source
from ossa.model.landmarks import tied_to
from ossa.progress import Progress, silent
from ossa.registration.scan_template import ScanTemplate
from ossa.registration.scans import Registration, register_scan
from ossa.template.remeshing import remeshed

Method = Literal["auto", "nmi"]


@serial_blas
def mesh_label(
    label: Source, *, segment: Segment = None, vertices: int | None = None, cut: Sequence[float] | None = None
) -> Mesh:
    """The smooth, even surface of a label or a mesh, with about that many vertices.

    `cut` is a point and a normal, six numbers in LPS mm: the side that the normal points to is kept, open.
    """
    with blaming(describe_source(label)):
        surface = cleaned(as_surface(label, segment))
        if cut is not None:
            plane = np.asarray(cut, float).ravel()
            if plane.shape != (6,) or not np.isfinite(plane).all() or not plane[3:].any():
                raise InputError(f"a cut is a point and a normal that is not zero, six numbers, not {cut}.")
            surface = cleaned(clipped(surface, plane[:3], unit(plane[3:])))
    return remeshed(surface, vertices)


@serial_blas
def register(
    template: Source,
    target: Source,
    *,
    label: Source,
    segment: Segment = None,
    vertices: int | None = None,
    method: Method = "auto",
) -> Registration:
    """Carry the label, or mesh, of one scan to another."""
    _check_method(method)
    mesh = mesh_label(label, segment=segment, vertices=vertices)
    prepared = _scan_template(template, mesh)
    with blaming(describe_source(target)):
        return register_scan(prepared, as_scan(target))


@serial_blas
def build_model(
    inputs: Source | Iterable[Source],
    *,
    template: Source | None = None,
    label: Source | None = None,
    segment: Segment = None,
    landmarks: FilePath | Mapping[str, ArrayLike] | None = None,
    vertices: int | None = None,
    remove_scale: bool = False,
    method: Method = "auto",
    jobs: int | None = None,
    progress: Progress = silent,
) -> Build:
    """Learn a model from scans, with a `template` scan and its `label`, or from meshes or label images.

    `inputs` are files, folders of them, or objects. They alone are the subjects: list the template among
    them to have it in the model. Without a template, the most typical surface serves. `landmarks` are
    named points on or in the template, which every mesh of the model then carries.
    """
    _check_method(method)
    sources = named_subjects(inputs, leave_out=label)
    if len(sources) < 2:
        raise InputError(f"a model needs at least two subjects, but there is {len(sources)}. Give more.")
    if label is not None and template is None:
        raise InputError("a label needs its scan. Name the scan that it was drawn on with --template.")
    if landmarks is not None and template is None:
        raise InputError("landmarks need their template. Name the one that they were placed on with --template.")
    marks = landmarks if isinstance(landmarks, Mapping) else read_landmarks(landmarks) if landmarks else {}
    name = next((name for name, source in sources.items() if same_source(source, template)), None)
    if template is not None and label is not None:
        mesh = remeshed(bone_surface(label, segment), vertices)
        match_all = partial(carry_to_scans, sources, _scan_template(template, mesh), name)
    else:
        _refuse_scans(next(iter(sources.values())) if template is None else template)
        if template is None:
            name = most_typical(sources, segment, progress)
            template = sources[name]
        mesh = remeshed(bone_surface(template, segment), vertices)
        match_all = partial(match_to_surfaces, sources, mesh, segment)
    ties = {mark: tied_to(mesh, point, mark) for mark, point in marks.items()}
    build = modelled(match_all(jobs, progress), mesh, name, remove_scale=remove_scale)
    return replace(build, model=replace(build.model, landmarks=ties))


def _scan_template(source: Source, mesh: Mesh) -> ScanTemplate:
    with blaming(describe_source(source)):
        return ScanTemplate.of(as_scan(source), mesh)


def _refuse_scans(source: Source) -> None:
    try:
        is_scan = not is_mesh(source) and label_values(as_scan(source)) is None
    except InputError:
        return  # an unreadable subject is reported with the others
    if is_scan:
        raise InputError(
            f"{describe_source(source)}: it is a scan, not a label. Segment one scan, and give it with "
            "--template and its label with --label."
        )


def _check_method(method: str) -> None:
    if method not in get_args(Method):
        raise InputError(f"the method is one of {', '.join(get_args(Method))}, not {method!r}.")
