"""Build models from one labelled scan, and from cohorts of meshes."""

import numpy as np
import trimesh

import ossa

import judge
from measuring import arguments, heading, print_peak_memory, row, timed


def from_scans(data):
    scans = sorted((data / "scans/hippocampus/images").iterdir())
    labels = [data / "scans/hippocampus/labels" / scan.name for scan in scans]
    ossa.build_model(scans[:2], template=scans[0], label=labels[0])  # warm
    build, seconds = timed(ossa.build_model, scans, template=scans[0], label=labels[0], jobs=1)
    pairs = list(zip(build.subjects, labels, strict=True))[1:]
    errors = [judge.score_label(judge.surface(subject.mesh), label)["mean"] for subject, label in pairs]
    heading("Scans", "Subjects", "With a mesh", "Trusted", "Mean, mm", "Worst, mm", "CPU s a subject")
    meshes, trusted = sum(one.mesh is not None for one in build.subjects), sum(one.trusted for one in build.subjects)
    row("hippocampus", len(scans), meshes, trusted, np.mean(errors), np.max(errors), seconds / len(scans))


def from_meshes(data):
    heading("Meshes", "Subjects", "Trusted", "Wrong side", "RMS, mm", "Worst, mm", "Folded", "CPU s a subject")
    ossa.build_model(data / "meshes/vertebra_c7")  # warm
    for name in ("femur_vsd", "hip_vsd", "vertebra_l1"):
        build, seconds = timed(ossa.build_model, data / "meshes" / name, jobs=1)
        errors, folded, wrong_side = [], 0, 0
        for subject in build.subjects:
            mine, given = judge.surface(subject.mesh), trimesh.load(data / "meshes" / name / f"{subject.name}.ply")
            errors.append(
                max(judge.rms(judge.closest(judge.spread(a), b)[0]) for a, b in ((mine, given), (given, mine)))
            )
            folded += np.count_nonzero(mine.face_adjacency_angles > np.pi / 2)
            wrong_side += subject.mirrored != (subject.name.endswith("left") != build.template.endswith("left"))
        count, trusted = len(build.subjects), sum(one.trusted for one in build.subjects)
        row(name, count, trusted, wrong_side, np.mean(errors), np.max(errors), folded, seconds / count)


if __name__ == "__main__":
    folder = arguments(__doc__).data
    from_scans(folder)
    from_meshes(folder)
    print_peak_memory()
