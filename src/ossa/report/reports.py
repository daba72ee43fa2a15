"""What each command's report shows."""

from collections.abc import Mapping

import numpy as np

from ossa.cohort.building import Build
from ossa.cohort.subjects import Subject
from ossa.fitting.result import Fit
from ossa.geometry.camera import Radiograph
from ossa.geometry.cleaning import joined
from ossa.geometry.mesh import Mesh
from ossa.geometry.volume import Volume
from ossa.model.shape_model import ShapeModel
from ossa.model.spheres.description import RAYS, SphereAtlas, dome
from ossa.registration.scans import Registration
from ossa.report.page import Section, page
from ossa.report.pictures import SUPPORTED, UNSUPPORTED, Viewpoint, marked_radiograph, outlined_slices, shaded

_MODES_SHOWN, _PICTURES_SHOWN = 3, 12
# Of the variance, that Tang and Ellis keep.
_PAPERS_SHARE = 0.86


def build_report(build: Build) -> str:
    model = build.model
    size = "Size was removed." if model.scale_removed else "Size was kept."
    facts = f"{model.subject_count} subjects, {len(model.mean.vertices)} vertices, {model.mode_count} modes. {size}"
    shares = zip(model.variance_shares, np.cumsum(model.variance_shares), strict=True)
    variance = [(str(mode), f"{share:.1%}", f"{total:.1%}") for mode, (share, total) in enumerate(shares, 1)]
    subjects = [_subject_row(one, build) for one in sorted(build.subjects, key=lambda one: one.trusted)]
    sections = [
        Section("Mean shape", facts, _all_round(model.mean)),
        *([_sphere_section(model.spheres, model.mean)] if model.spheres else []),
        *mode_sections(model),
        Section("Variance", table=[("Mode", "Share", "Cumulative"), *variance[:20]]),
        Section("Subjects", table=[("Name", "In the model", "Match", "Notes"), *subjects]),
    ]
    return page("Shape model", build, sections)


def registration_report(registration: Registration) -> str:
    text = f"The template explains {registration.agreement:.0%} of the target's variance near the surface."
    text += " The bone is of the other side than the template's." * registration.mirrored
    sections = [
        Section("On the target", text, _slices(registration.target, registration.mesh)),
        Section("Surface", pictures=_all_round(registration.mesh)),
    ]
    return page("Registration", registration, sections)


def fit_report(fit: Fit) -> str:
    sections = [] if fit.scan is None else [Section("On the scan", pictures=_slices(fit.scan, fit.mesh))]
    if fit.outlines:
        pictures = {
            f"View {number}: {outline.support:.0%} supported": marked_radiograph(
                outline.view.pixels,
                [
                    (outline.pixels[outline.supported], SUPPORTED),
                    (outline.pixels[~outline.supported], UNSUPPORTED),
                ],
            )
            for number, outline in enumerate(fit.outlines[:_PICTURES_SHOWN])
        }
        sections.append(Section("Outlines", "Yellow where the image has an edge; blue where it has none.", pictures))
    top = max(float(np.percentile(fit.uncertainty, 98)), 1e-6)
    text = f"Colour is the standard deviation across the surface, from 0 (blue) to {top:.2f} mm (red)."
    sections.append(Section("Surface", text, _all_round(fit.mesh, fit.uncertainty / top, fit.points)))
    return page("Recovered bone", fit, sections)


def radiographs_report(views: Mapping[str, Radiograph]) -> str:
    pictures = {name: marked_radiograph(view.pixels) for name, view in list(views.items())[:_PICTURES_SHOWN]}
    return page("Simulated radiographs", None, [Section(f"{len(pictures)} of {len(views)} views", pictures=pictures)])


def shapes_report(shapes: Mapping[str, Mesh]) -> str:
    viewpoint = Viewpoint(next(iter(shapes.values())), zoom=0.8)
    pictures = {name: shaded(mesh, viewpoint) for name, mesh in list(shapes.items())[:_PICTURES_SHOWN]}
    return page("Shapes of the model", None, [Section(f"{len(pictures)} of {len(shapes)}", pictures=pictures)])


def mode_sections(model: ShapeModel) -> list[Section]:
    return [_mode_section(model, mode) for mode in range(min(model.mode_count, _MODES_SHOWN))]


def _slices(scan: Volume, mesh: Mesh) -> dict:
    return dict(zip(("Sagittal", "Coronal", "Axial"), outlined_slices(scan, mesh), strict=True))


def _all_round(mesh: Mesh, values: np.ndarray | None = None, dots: np.ndarray | None = None) -> dict:
    return {f"Turned {turn}°": shaded(mesh, Viewpoint(mesh, turn), values=values, dots=dots) for turn in (0, 90, 180)}


def _mode_section(model: ShapeModel, mode: int) -> Section:
    viewpoint = Viewpoint(model.mean, zoom=0.8)
    pictures = {f"{sd:+} SD": shaded(model.instance([0] * mode + [sd]), viewpoint) for sd in (-3, 0, 3)}
    return Section(f"Mode {mode + 1}: {model.variance_shares[mode]:.0%} of the variance", pictures=pictures)


def _sphere_section(atlas: SphereAtlas, mean: Mesh) -> Section:
    spheres, ball = atlas.mean, dome(3)
    balls = [
        ball.with_vertices(centre + radius * ball.vertices)
        for centre, radius in zip(spheres.centres, spheres.radii, strict=True)
    ]
    text = f"The mean has {len(balls)} inscribed spheres, each with {RAYS:,} rays; blue was placed first, red last."
    if len(shares := np.cumsum(atlas.principal_components()[1])):
        enough = int(np.searchsorted(shares, _PAPERS_SHARE))
        text += f" {enough + 1} principal components hold {shares[enough]:.0%} of their variance."
    order = np.repeat(np.linspace(0, 1, len(balls)), len(ball.vertices))
    pictures = {f"Turned {turn}°": shaded(joined(balls), Viewpoint(mean, turn), values=order) for turn in (0, 90, 180)}
    return Section("Spheres", text, pictures)


def _subject_row(subject: Subject, build: Build) -> tuple[str, ...]:
    match = f"{subject.gap:.2f} mm RMS" if subject.gap is not None else ""
    match = f"agreement {subject.agreement:.2f}" if subject.agreement is not None else match
    match += "" if subject.sphere_gap is None else f"; rebuilt from spheres to {subject.sphere_gap:.2f} mm"
    notes = ["The template."] * (subject.name == build.template) + ["Mirrored."] * subject.mirrored
    notes += {True: ["Included at your wish."], False: ["Left out at your wish."], None: []}[subject.include]
    return subject.name, "yes" if subject.in_model else "no", match, " ".join([*notes, *subject.reasons])
