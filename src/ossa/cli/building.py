"""The commands that make surfaces and models."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import ossa
from ossa.cli.console import finish, say, showing_progress
from ossa.cli.options import Folder, Method, Report, Segment, Vertices, numbers


def build(
    inputs: Annotated[list[Path], Argument(help="Scans, labels or meshes, or folders of them.")],
    output: Folder,
    template: Annotated[Path | None, Option(help="The scan that is labelled; or the surface to match to.")] = None,
    label: Annotated[Path | None, Option(help="The template scan's label, or its surface as a mesh.")] = None,
    landmarks: Annotated[Path | None, Option(help="Named points on the template, for every mesh to carry.")] = None,
    segment: Segment = None,
    vertices: Vertices = None,
    remove_scale: Annotated[bool, Option("--remove-scale/--keep-scale", help="Model shape without size.")] = False,
    method: Method = "auto",
    jobs: Annotated[int | None, Option(help="Worker processes. By default, as many as pay.")] = None,
    report: Report = True,
) -> None:
    """Learn a shape model from scans with one label, or from meshes or labels."""
    from ossa.api.saving import Run, output_folder
    from ossa.api.timing import REMESHING, timed

    output_folder(output, "build", report=report)
    options: dict[str, Any] = {"segment": segment, "vertices": vertices, "remove_scale": remove_scale}
    options |= {"method": method, "jobs": jobs}
    files: dict[str, Any] = {"template": template, "label": label, "landmarks": landmarks}
    with showing_progress() as progress:
        compute = partial(ossa.build_model, inputs, progress=progress, **files, **options)
        result, seconds = timed(compute, needs=REMESHING)
    run = Run({"inputs": inputs, **files}, options, seconds)
    ossa.save_build(result, output, report=report, run=run)
    say(f"{result.model.subject_count} of {len(result.subjects)} subjects give {result.model.mode_count} modes.")
    if mirrored := [subject.name for subject in result.subjects if subject.mirrored]:
        say(f"Mirrored to the side of {result.template or template}: {', '.join(mirrored)}.")
    finish(result, output, report=report)


def register(
    template: Annotated[Path, Argument(help="The scan that is labelled.")],
    target: Annotated[Path, Argument(help="The scan to carry the label to.")],
    label: Annotated[Path, Option(help="The template's label, or its surface as a mesh.")],
    output: Folder,
    segment: Segment = None,
    vertices: Vertices = None,
    method: Method = "auto",
    report: Report = True,
) -> None:
    """Carry one scan's label to another scan."""
    from ossa.api.saving import Run, output_folder
    from ossa.api.timing import REMESHING, timed

    output_folder(output, "register", report=report)
    options: dict[str, Any] = {"segment": segment, "vertices": vertices, "method": method}
    compute = partial(ossa.register, template, target, label=label, **options)
    result, seconds = timed(compute, needs=(*REMESHING, "nibabel"))
    run = Run({"template": template, "target": target, "label": label}, options, seconds)
    ossa.save_registration(result, output, report=report, run=run)
    finish(result, output, report=report)


def mesh(
    label: Annotated[Path, Argument(help="A label image, or a mesh to even out.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MESH", help="A .ply, .stl, .obj or .vtk file.")],
    segment: Segment = None,
    vertices: Vertices = None,
    cut: Annotated[
        str | None,
        Option(metavar="X,Y,Z,NX,NY,NZ", help="Keep the side of this plane that its normal points to."),
    ] = None,
) -> None:
    """Turn a label into a smooth, even surface."""
    from ossa.io.meshes import check_mesh_output

    check_mesh_output(output)
    surface = ossa.mesh_label(label, segment=segment, vertices=vertices, cut=numbers(cut, "--cut"))
    ossa.write_mesh(surface, output)
    say(f"Wrote {output}: {len(surface.vertices)} vertices, {len(surface.faces)} triangles.")
