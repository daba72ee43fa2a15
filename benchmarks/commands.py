"""Time each command as a whole process and as computation alone, on small and large synthetic inputs."""

import json
import os
import subprocess
import sys
from multiprocessing import get_context

from measuring import arguments, heading, mebibytes, row

# (mm a voxel, field in voxels, vertices of a mesh, pixels a side, points)
SIZES = {"small": (1.4, None, 10_000, 512, 60), "large": (0.6, (512, 512, 400), 200_000, 3000, 100_000)}


def write_inputs(folder, voxel, field, vertices, pixels, points):
    import numpy as np

    import ossa
    from ossa.geometry.transforms import affine

    phantoms = [ossa.femur_phantom(seed, voxel=voxel if seed < 2 else 1.4) for seed in range(100, 108)]
    for number, phantom in enumerate(phantoms):
        ossa.write_mesh(ossa.mesh_label(phantom.surface, vertices=vertices), folder / "meshes" / f"{number}.ply")
    for name, volume, air in (
        ("a", phantoms[0].scan, -1000),
        ("label", phantoms[0].label, 0),
        ("b", phantoms[1].scan, -1000),
    ):
        pad = (np.array(field or volume.shape) - volume.shape) // 2
        voxels = np.pad(volume.voxels, np.c_[pad, pad], constant_values=air)
        ossa.write_volume(ossa.Volume(voxels, volume.index_to_world @ affine(shift=-pad)), folder / f"{name}.nii")
    bone, (x, y, z) = phantoms[1].surface, np.eye(3)
    cameras = [
        ossa.Camera.looking_at(
            bone.centre, source=bone.centre + 700 * side, up=z, focal_pixels=3.3 * pixels, size=(pixels, pixels)
        )
        for side in (-y, x)
    ]
    views = [{"projection": camera.projection.tolist(), "size": camera.size} for camera in cameras]
    (folder / "cameras.json").write_text(json.dumps({"views": views}))
    np.savetxt(folder / "points.csv", bone.scatter(points, np.random.default_rng(0))[0], delimiter=",")
    np.savetxt(folder / "start.txt", phantoms[1].bone_to_world @ np.linalg.inv(phantoms[0].bone_to_world))


COMMANDS = {
    "--help": "--help",
    "info": "info b.nii",
    "mesh": "mesh label.nii -o surface.ply",
    "compare": "compare meshes/0.ply surface.ply",
    "register": "register a.nii b.nii --label label.nii -o registered",
    "build, 7 meshes": "build "
    + " ".join(f"meshes/{n}.ply" for n in (0, *range(2, 8)))
    + " --template meshes/0.ply -o model",
    "sample": "sample model/model.h5 -o shapes",
    "render, mesh": "render meshes/1.ply --views cameras.json -o dry",
    "render, scan": "render b.nii --views cameras.json -o xrays",
    "fit --xrays --start": "fit model/model.h5 --xrays xrays/views.json --start start.txt -o fitted",
    "fit --xrays": "fit model/model.h5 --xrays xrays/views.json -o searched",
    "fit --points": "fit model/model.h5 --points points.csv -o probed",
}


def measured(words, folder):
    """CPU seconds of the process, seconds of computation in its summary, peak MiB and exit status."""
    process = subprocess.Popen(
        [sys.executable, "-m", "ossa", *words], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    summary = folder / words[-1] / "summary.json"
    seconds = json.loads(summary.read_text())["seconds"] if summary.exists() else ""
    failure = f" (exit {os.waitstatus_to_exitcode(status)})" if status else ""
    return usage.ru_utime + usage.ru_stime, seconds, f"{mebibytes(usage.ru_maxrss):.0f}{failure}"


if __name__ == "__main__":
    work = arguments(__doc__).work / "commands"
    for size, parameters in SIZES.items():
        if not (work / size / "start.txt").exists():
            # In another process, since a child's peak memory starts at its parent's.
            with get_context("spawn").Pool(1) as pool:
                pool.apply(write_inputs, (work / size, *parameters))
    heading(
        "Command",
        *(
            f"{size}: {what}" if what == "process s" else what
            for size in SIZES
            for what in ("process s", "call s", "MiB")
        ),
    )
    for name, line in COMMANDS.items():
        measured(line.split(), work / "small")  # warm
        row(name, *(cell for size in SIZES for cell in measured(line.split(), work / size)))
