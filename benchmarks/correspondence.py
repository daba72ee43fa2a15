"""Models of meshes, beside trimesh's non-rigid ICP (Amberg 2007) from the same template and rigid starts.

The peer takes over twenty minutes, so its meshes and times are kept in the work folder. Delete them for a new race.
"""

import numpy as np
import trimesh

import ossa
from ossa.geometry.transforms import MIRROR_X, apply, best_alignment
from ossa.model.quality import quality

import judge
from measuring import arguments, heading, row, timed

COHORTS = ("vertebra_l1", "hip_vsd", "femur_vsd")


def by_peer(template, subject, given, file):
    if not file.exists():
        side = MIRROR_X if subject.mirrored else np.eye(4)
        pose = best_alignment(apply(side, template.vertices), subject.mesh.vertices, scale=True) @ side
        vertices, seconds = timed(trimesh.registration.nricp_amberg, judge.surface(template.transformed(pose)), given)
        np.savez(file, vertices=vertices, seconds=seconds)
    kept = np.load(file)
    return subject.mesh.with_vertices(kept["vertices"]), float(kept["seconds"])


def gap(mesh, given):
    mine = judge.surface(mesh)
    return max(judge.rms(judge.closest(judge.spread(a), b)[0]) for a, b in ((mine, given), (given, mine)))


def folds(mesh):
    return np.count_nonzero(judge.surface(mesh).face_adjacency_angles > np.pi / 2)


def main():
    given = arguments(__doc__, cohorts={"nargs": "+", "default": COHORTS})
    ossa.build_model(given.data / "meshes/vertebra_c7")  # warm
    for name in given.cohorts:
        folder = given.data / "meshes" / name
        build, seconds = timed(ossa.build_model, folder, jobs=1)
        template = ossa.mesh_label(folder / f"{build.template}.ply")
        inputs = [trimesh.load(folder / f"{one.name}.ply") for one in build.subjects]
        files = [given.work / f"amberg-{name}-{one.name}.npz" for one in build.subjects]
        theirs, spent = zip(*map(by_peer, [template] * len(files), build.subjects, inputs, files), strict=True)
        ours, found = [one.mesh for one in build.subjects], []
        heading(name, "Trusted", "Gap RMS, mm", "Worst", "Folds", "CPU s a subject", "Generalisation", "Specificity")
        for tool, meshes, cpu in (("ossa", ours, seconds / len(ours)), ("nricp_amberg", theirs, np.mean(spent))):
            found.append(quality(ossa.learn_model(meshes, frame=template), meshes))
            gaps = list(map(gap, meshes, inputs))
            curves = (" / ".join(f"{curve[n]:.2f}" for n in (1, 5, -1)) for curve in vars(found[-1]).values())
            trusted = f"{sum(one.trusted for one in build.subjects)} of {len(ours)}" * (tool == "ossa")
            row(tool, trusted, np.mean(gaps), max(gaps), sum(map(folds, meshes)), cpu, *list(curves)[2:])
        for measure in ("generalisation", "specificity"):
            ratios = np.divide(*(getattr(one, measure)[1:] for one in found))
            print(f"{measure}: better at {(ratios < 1).sum()} of {len(ratios)} numbers of modes; ratio", end=" ")
            print(f"{ratios.min():.2f} to {ratios.max():.2f}")


if __name__ == "__main__":
    main()
