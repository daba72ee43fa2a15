"""How `build` grows with the cohort and with workers. Run it alone."""

import shutil
import subprocess
import sys
import time

import numpy as np

import ossa
from ossa.geometry.transforms import affine

from measuring import arguments, heading, mebibytes, row

# In a process of its own, so that the peak is that of this command's largest process alone.
WATCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measured(*line):
    """Wall seconds of a whole command, and the peak MiB of its largest process."""
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", WATCHER, sys.executable, "-m", "ossa", *map(str, line)], capture_output=True, check=True
    )
    return time.perf_counter() - began, round(mebibytes(int(done.stdout)))


def built(given, *line):
    out = given.work / "scaling" / "out"
    shutil.rmtree(out, ignore_errors=True)
    seconds, memory = measured("build", *line, "-o", out)
    return ossa.load_model(out / "model.h5").subject_count, round(seconds), memory


def print_scans(given):
    """The 30 hippocampi, and nine more copies of each, moved a little and with other noise."""
    real, folder, rng = given.data / "scans/hippocampus", given.work / "scaling/scans", np.random.default_rng(0)
    files = sorted((real / "images").iterdir())
    for file in files:
        scan = ossa.read_volume(file)
        for copy in range(9):
            voxels = np.float32(scan.voxels + rng.normal(0, 0.03 * scan.voxels.std(), scan.shape))
            ossa.write_volume(
                ossa.Volume(voxels, affine(shift=rng.normal(0, 5, 3)) @ scan.index_to_world),
                folder / f"{copy}_{file.name}",
            )
    template = "--template", files[0], "--label", real / "labels" / files[0].name
    row("30 scans, one worker", *built(given, *files, *template, "--jobs", 1))
    row("300 scans, one worker", *built(given, *files, folder, *template, "--jobs", 1))
    row("300 scans, two workers", *built(given, *files, folder, *template, "--jobs", 2))


def print_meshes(given):
    """Ten femurs at 50,000 vertices, each stretched in 20 ways; and 200 stretches of the first, which already match."""
    folder, rng = given.work / "scaling", np.random.default_rng(0)
    for number, file in enumerate(sorted((given.data / "meshes/femur_vsd").glob("*right.ply"))[:10]):
        mesh = ossa.mesh_label(file, vertices=50_000)
        for copy in range(20 if number else 200):
            stretched = mesh.with_vertices(mesh.vertices + 2 * np.sin(mesh.vertices / 60 @ rng.normal(size=(3, 3))))
            for kind in ["unmatched"] * (copy < 20) + ["matched"] * (not number):
                ossa.write_mesh(stretched, folder / kind / f"{number}_{copy}.ply")
    row("200 meshes of 50,000 vertices, two workers", *built(given, folder / "unmatched", "--jobs", 2))
    row("The same number, already matched", *built(given, folder / "matched"))


def main():
    given = arguments(__doc__, only={"choices": ("scans", "meshes")})
    heading("Build, with its report", "In the model", "Wall s", "Largest process, MiB")
    for name, run in (("scans", print_scans), ("meshes", print_meshes)):
        if given.only in (None, name):
            run(given)


if __name__ == "__main__":
    main()
