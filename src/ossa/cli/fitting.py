"""The commands that recover a bone."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import ossa
from ossa.cli.console import finish, say, showing_progress
from ossa.cli.options import Folder, Report
from ossa.errors import InputError
from ossa.verdict import Judged


def fit(
    model: Annotated[Path, Argument(help="A model.h5; or the mesh of a known bone or implant, to find its pose.")],
    output: Folder,
    xrays: Annotated[Path | None, Option(metavar="VIEWS.json", help="Calibrated X-rays.")] = None,
    points: Annotated[Path | None, Option(help="A table of points on the bone, in LPS mm.")] = None,
    start: Annotated[
        Path | None,
        Option(metavar="POSE.txt", help="A rough 4x4 pose, model to world. Without it, ossa searches."),
    ] = None,
    mirror: Annotated[bool, Option("--mirror", help="The bone is of the other side than the model.")] = False,
    report: Report = True,
) -> None:
    """Recover a bone from X-rays or points."""
    from ossa.api.saving import Run, output_folder
    from ossa.api.timing import REMESHING, timed

    if (evidence := xrays or points) is None or (xrays and points):
        raise InputError("give the evidence with either --xrays or --points.")
    output_folder(output, "fit", report=report)
    with showing_progress() as progress:
        fit_evidence = partial(ossa.fit_xrays, progress=progress) if xrays else ossa.fit_points
        result, seconds = timed(partial(fit_evidence, model, evidence, start=start, mirror=mirror), needs=REMESHING)
    inputs = {"model": model, "xrays": xrays, "points": points, "start": start}
    ossa.save_fit(result, output, report=report, run=Run(inputs, {"mirror": mirror}, seconds))
    finish(result, output, report=report)


def demo(output: Folder = Path("ossa-demo")) -> None:
    """Run the whole path on synthetic scans: one label, a model, a bone from two X-rays."""
    say("All scans and X-rays in this demo are synthetic. A first run also compiles ossa's kernels.")
    with showing_progress() as progress:
        result = ossa.run_demo(output, progress=progress)
    say(f"Built a model of {result.build.model.subject_count} scans from one label: {output / 'model' / 'report.html'}")
    say(f"Recovered a left-out subject from two simulated X-rays: error {result.error:.2f} mm RMS.")
    finish(Judged(reasons=result.build.reasons + result.fit.reasons), output / "fit", report=True)
