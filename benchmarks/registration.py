"""Carry a label between the pairs of each cohort, beside NiftyReg if `reg_aladin` is on the PATH."""

import csv
import shutil
import subprocess
from tempfile import TemporaryDirectory

import nibabel
import numpy as np

import ossa

import judge
from measuring import arguments, heading, print_peak_memory, row, timed


def niftyreg(template, target, label):
    """The carried surface, and the CPU time of the registration alone, at NiftyReg's usual settings."""

    def run(*words):
        subprocess.run(map(str, words), check=True, capture_output=True)

    with TemporaryDirectory() as work:
        both = ["-ref", template, "-flo", target, "-aff", f"{work}/a.txt", "-res", f"{work}/r.nii", "-omp", 1]
        seconds = timed(run, "reg_aladin", *both)[1] + timed(run, "reg_f3d", *both, "-cpp", f"{work}/c.nii")[1]
        run("reg_transform", "-ref", template, "-def", f"{work}/c.nii", f"{work}/d.nii")
        field = nibabel.load(f"{work}/d.nii").get_fdata()[:, :, :, 0] * [-1, -1, 1]
    surface, grid = judge.label_surface(label), ossa.read_volume(template).index_to_world
    places = [ossa.Volume(field[..., axis], grid) for axis in range(3)]
    index = np.clip(
        surface.vertices @ places[0].world_to_index[:3, :3].T + places[0].world_to_index[:3, 3],
        0,
        np.array(field.shape[:3]) - 1,
    )
    inside = index @ grid[:3, :3].T + grid[:3, 3]
    return ossa.Mesh(np.stack([one.at(inside) for one in places], axis=1), surface.faces), seconds


def main():
    data = arguments(__doc__).data
    heading("Cohort", "Pairs", "Trusted", "ossa, mm", "CPU s", "NiftyReg, mm", "CPU s", "Ratio")
    for name in ("cervical", "lumbar", "hippocampus"):
        cohort, ours, theirs, trusted = data / "scans" / name, [], [], 0
        for pair in csv.DictReader((cohort / "pairs.csv").read_text().splitlines()):
            scans, labels = (
                [cohort / kind / f"{one}.nii.gz" for one in pair.values()] for kind in ("images", "labels")
            )
            if not ours:
                ossa.register(*scans, label=labels[0])  # warm
            result, seconds = timed(ossa.register, *scans, label=labels[0])
            trusted += result.trusted
            ours.append((judge.score_label(judge.surface(result.mesh), labels[1])["mean"], seconds))
            if shutil.which("reg_aladin"):
                mesh, seconds = niftyreg(*scans, labels[0])
                theirs.append((judge.score_label(judge.surface(mesh), labels[1])["mean"], seconds))
        mine, peer = np.mean(ours, axis=0), np.mean(theirs or [(np.nan, np.nan)], axis=0)
        row(name, len(ours), trusted, *mine, *peer, f"{peer[1] / mine[1]:.0f}")
    print_peak_memory()


if __name__ == "__main__":
    main()
