"""Recover each of 19 femurs, left out of model and template, from simulated X-rays and from points."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import ossa

import judge
from measuring import arguments, heading, print_peak_memory, row, timed

PARTS = ("proximal", "distal")
# (setting or "points", whether the fit gets a start)
ROWS = [
    ("dry-2x90-exact", True),
    ("dry-4x45-exact", True),
    ("dry-2x90-paper", True),
    ("tissue-2x90-exact", True),
    ("tissue-2x90-exact", False),
    ("clinic-2x90-paper", False),
    ("tissue-3x45-paper", True),
    ("tissue-2x90-rough", True),
    ("points", True),
    ("points", False),
]
OPTIONS = {"seed": {"default": "7"}, "parts": {"nargs": "+", "default": PARTS}}


def cases_folder(given, settings=None):
    """The cases, with those of any missing setting made first. By default, of all the settings in `ROWS`."""
    folder, wanted = given.work / f"femurs-{given.seed}", settings or dict(ROWS).keys() - {"points"}
    if missing := sorted(setting for setting in wanted if not (folder / f"{setting}.complete").exists()):
        command = [Path(__file__).with_name("femur_cases.py"), given.data / "meshes/femur_vsd", folder]
        command += ["--leg", given.data / "meshes/leg_vsd", "--seed", given.seed, "--settings", *missing]
        subprocess.run([sys.executable, *command], check=True, stdout=subprocess.DEVNULL)
        for setting in missing:
            (folder / f"{setting}.complete").touch()
    return folder


def left_out_model(part, name, kind="points"):
    """The model of all the other subjects, built from the start without this one, and kept for later runs."""
    file = part / "models" / f"{name}-{kind}.h5"
    if not file.exists():
        others = [mesh for mesh in sorted((part / "meshes").iterdir()) if mesh.stem != name]
        ossa.save_model(ossa.build_model(others, kind=kind, jobs=1).model, file)
    return ossa.load_model(file)


def left_out_models(part):
    for file in sorted((part / "meshes").iterdir()):
        yield file.stem, left_out_model(part, file.stem)


def fitted(model, folder, setting, has_start):
    case = folder / (ROWS[0][0] if setting == "points" else setting)
    fit_to, evidence = (ossa.fit_points, "points.csv") if setting == "points" else (ossa.fit_xrays, "views.json")
    fit, seconds = timed(fit_to, model, case / evidence, start=case / "start.txt" if has_start else None)
    mesh, points = judge.surface(fit.mesh), judge.true_points(case)
    score = judge.score_femur(mesh, case)
    if "rough" in setting:  # two such views cannot fix the bone's place
        moved = judge.aligned(points, mesh)
        mesh.apply_transform(judge.trimesh.registration.procrustes(moved, points, reflection=False, scale=False)[0])
        score = judge.score_femur(mesh, case)
    distances, faces, _ = judge.closest(points, mesh)
    covered = np.mean(distances < 1.96 * fit.uncertainty[mesh.faces[faces]].mean(1))
    return score["rms"], score["back_rms"], covered, fit.trusted, seconds


def main():
    given = arguments(__doc__, **OPTIONS, settings={"nargs": "+", "default": dict(ROWS)})
    folder = cases_folder(given)
    for part in given.parts:
        models = dict(left_out_models(folder / part))
        heading(part, "Start", "RMS", "Worst", "Over 4", "Back RMS", "Covered", "Trusted to 2 mm", "Over 2 mm", "CPU s")
        for setting, has_start in (one for one in ROWS if one[0] in given.settings):
            results = [
                fitted(model, folder / part / "cases" / name, setting, has_start) for name, model in models.items()
            ]
            error, back, covered, trusted, seconds = np.array(results).T
            trust = [f"{trusted[chosen].sum():.0f} of {chosen.sum()}" for chosen in (error <= 2, error > 2)]
            cells = error.mean(), error.max(), (error > 4).sum(), back.mean(), f"{covered.mean():.0%}"
            row(setting, "yes" if has_start else "no", *cells, *trust, np.median(seconds))
    print_peak_memory()


if __name__ == "__main__":
    main()
