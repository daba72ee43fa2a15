"""Measure a result mesh (world mm, LPS) against the truth, independently of the product.

Distances run from points spread evenly over one surface to the other surface.

Femur case: `rms` is Tang and Ellis's equation 3 (truth to result, pose error included; over 4 is a
failure), leaving out the 15 mm next to the cut, whose height no image shows. `back_rms` runs from
the result to the whole true bone. `aligned_rms` is `rms` after the best rigid motion.
Segmentation: `one_way` is Heitz's measure (result to truth); `mean` averages both directions.
"""

import igl
import numpy as np
import SimpleITK as sitk
import trimesh
from PIL import Image, ImageDraw
from skimage.measure import marching_cubes


def surface(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


def spread(mesh, count=8000):
    return np.asarray(trimesh.sample.sample_surface(mesh, count, seed=0)[0])


def closest(points, mesh):
    squared, face, point = igl.point_mesh_squared_distance(points, np.asarray(mesh.vertices), np.asarray(mesh.faces))
    return np.sqrt(squared), face, point


def rms(distances):
    return float(np.sqrt(np.mean(distances**2)))


def aligned(points, mesh):
    """The points after the rigid motion that brings them nearest to the mesh."""
    for _ in range(12):
        _, face, target = closest(points[::4], mesh)
        normal, centre = mesh.face_normals[face], points.mean(0)
        rows = np.c_[np.cross(points[::4] - centre, normal), normal]
        step = np.linalg.lstsq(rows, ((target - points[::4]) * normal).sum(1))[0]
        turn = trimesh.transformations.euler_matrix(*step[:3])[:3, :3]
        points = (points - centre) @ turn.T + centre + step[3:]
    return points


def away_from_cut(piece, points, mm=15):
    """Whether each point is that far from the plane in which the piece is open, if it is."""
    rim = piece.vertices[piece.edges_sorted[trimesh.grouping.group_rows(piece.edges_sorted, require_count=1)].ravel()]
    if not len(rim):
        return np.ones(len(points), bool)
    axis = np.linalg.svd(rim - rim.mean(0), full_matrices=False)[2][2]
    return np.abs((points - rim.mean(0)) @ axis) > mm


def on_silhouette(mesh, camera):
    """Whether each vertex lies on the outline of the mesh's shadow, within the image's round field."""
    pixels, shadow = camera.project(mesh.vertices), Image.new("1", tuple(2 * n for n in camera.size))
    draw = ImageDraw.Draw(shadow)
    for triangle in (2 * pixels[mesh.faces] + 1).reshape(-1, 6).tolist():
        draw.polygon(triangle, 1)
    rays = trimesh.util.unitize(mesh.vertices - camera.source)
    beside = np.clip(2 * camera.project(mesh.vertices + mesh.vertex_normals) + 1, 0, np.array(shadow.size) - 1)
    in_field = np.linalg.norm(pixels / camera.size - 0.5, axis=1) < 0.46
    grazing = np.abs((rays * mesh.vertex_normals).sum(1)) < 0.15
    return in_field & grazing & ~np.array(shadow)[tuple(beside.astype(int).T[::-1])]


def true_points(case):
    """Points on the true part, in the world, away from its cut."""
    part, subject, to_world = case.parents[2], case.parent.name, np.loadtxt(case / "truth.txt")
    piece = trimesh.load(part / "meshes" / f"{subject}.ply")
    points = spread(piece)
    return trimesh.transform_points(points[away_from_cut(piece, points)], to_world)


def score_femur(result, case):
    points, bone = true_points(case), trimesh.load(case.parents[2] / "bones" / f"{case.parent.name}.ply")
    bone.apply_transform(np.loadtxt(case / "truth.txt"))
    there = closest(points, result)[0]
    return {
        "rms": rms(there),
        "mean": float(there.mean()),
        "p95": float(np.percentile(there, 95)),
        "back_rms": rms(closest(spread(result), bone)[0]),
        "aligned_rms": rms(closest(aligned(points, result), result)[0]),
    }


def label_surface(path):
    image = sitk.ReadImage(str(path))
    vertices, faces, _, _ = marching_cubes(np.pad(sitk.GetArrayFromImage(image).T > 0, 1).astype(np.float32), 0.5)
    axes = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    mesh = trimesh.Trimesh((vertices - 1) @ axes.T + image.GetOrigin(), faces, process=False)
    return trimesh.smoothing.filter_taubin(mesh, iterations=10)


def score_label(result, label):
    truth = label_surface(label)
    there, back = closest(spread(result), truth)[0], closest(spread(truth), result)[0]
    return {
        "mean": float(there.mean() + back.mean()) / 2,
        "one_way": float(there.mean()),
        "hd95": float(max(np.percentile(there, 95), np.percentile(back, 95))),
    }
