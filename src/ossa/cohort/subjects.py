"""One subject's job: from its file to the template's mesh on it."""

from dataclasses import dataclass

from ossa.errors import InputError, blaming
from ossa.geometry.cleaning import cleaned
from ossa.geometry.mesh import Mesh
from ossa.io.labels import Segment
from ossa.io.sources import Source, as_scan, as_surface, describe_source
from ossa.registration.scan_template import ScanTemplate
from ossa.registration.scans import register_scan
from ossa.registration.surfaces import SurfaceTemplate, match_surface
from ossa.template.cuts import without_lids
from ossa.verdict import Judged


@dataclass(frozen=True, eq=False)
class Subject(Judged):
    """A member of a cohort, with the template's mesh in its own world, or None if it could not be read.

    A scan has an `agreement` with the template; a surface has the RMS `gap` in mm to its input, and
    the `distortion` of the template that reaching it took.
    """

    name: str
    mesh: Mesh | None = None
    mirrored: bool = False
    agreement: float | None = None
    gap: float | None = None
    distortion: float | None = None


def bone_surface(source: Source, segment: Segment) -> Mesh:
    """The clean surface of a mesh or label, open where its shaft was cut."""
    with blaming(describe_source(source)):
        return without_lids(cleaned(as_surface(source, segment)))


def carried(template: ScanTemplate, named: tuple[str, Source]) -> Subject:
    name, source = named
    try:
        result = register_scan(template, as_scan(source))
    except InputError as error:
        return _unreadable(name, error)
    return Subject(name, _bare(result.mesh), agreement=result.agreement, reasons=result.reasons)


def matched(template: SurfaceTemplate, segment: Segment, named: tuple[str, Source]) -> Subject:
    name, source = named
    try:
        result = match_surface(template, bone_surface(source, segment))
    except InputError as error:
        return _unreadable(name, error)
    return Subject(
        name, _bare(result.mesh), result.mirrored, gap=result.gap, distortion=result.distortion, reasons=result.reasons
    )


def _unreadable(name: str, error: InputError) -> Subject:
    return Subject(name, reasons=(f"It could not be used: {error}",))


def _bare(mesh: Mesh) -> Mesh:
    """Without its cached normals and areas, which would outweigh it in a large cohort."""
    return mesh.with_vertices(mesh.vertices)
