"""Carry a template's surface to another scan, and judge the result."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ossa.compiled import serial_blas
from ossa.geometry.mesh import Mesh
from ossa.geometry.polydata import voxelised
from ossa.geometry.transforms import apply
from ossa.geometry.volume import Volume
from ossa.registration.affine import Placement, place
from ossa.registration.deformable import deform
from ossa.registration.intensity import blurred, reduced, windowed
from ossa.registration.mutual_information import BINS
from ossa.registration.scan_template import Level, ScanTemplate
from ossa.registration.warp import Warp
from ossa.verdict import Judged

# Right matches on CT and MR have a similarity over 0.07 and an agreement over 0.7; wrong ones, less.
_LEAST_SIMILARITY, _LEAST_AGREEMENT = 0.05, 0.55
# The whole of a target is held only in voxels of up to this share of the coarsest level's step.
_OVERVIEW_STEPS = 0.8
_MOST_RIVALRY, _MOST_STRETCH, _LEAST_SEEN = 0.85, 1.8, 0.75


@dataclass(frozen=True, eq=False)
class Registration(Judged):
    """The template's mesh on the target, and the transform that took it there.

    `agreement`, from 0 to 1, is how much of the target's variance near the surface the template explains.
    """

    mesh: Mesh
    warp: Warp
    agreement: float
    target: Volume

    @property
    def label(self) -> Volume:
        """The inside of the mesh on the target's grid."""
        return voxelised(self.mesh, self.target)


@serial_blas
def register_scan(template: ScanTemplate, target: Volume) -> Registration:
    """Affine, then cubic B-spline registration by normalised mutual information."""
    coarsest, finest = template.levels[0], template.levels[-1]
    overview = windowed(reduced(target, coarsest.step * _OVERVIEW_STEPS))
    placement = place(template, blurred(overview, coarsest.blur))
    reach = target.box_around(apply(placement.template_to_target, coarsest.points), template.lattice.spacing)
    image = windowed(reduced(target.cropped(reach), finest.step / 2))
    warp = deform(template, image, placement.template_to_target)
    mesh = template.mesh.with_vertices(warp(template.mesh.vertices))
    agreement = _agreement(finest, blurred(image, finest.blur), warp)
    seen = float(np.average(target.contains(mesh.vertices), weights=mesh.vertex_areas))
    return Registration(mesh, warp, agreement, target, reasons=tuple(_doubts(placement, agreement, seen)))


def _doubts(placement: Placement, agreement: float, seen: float) -> Iterator[str]:
    stretches = np.linalg.svd(placement.template_to_target[:3, :3])[1]
    if placement.similarity < _LEAST_SIMILARITY or agreement < _LEAST_AGREEMENT:
        yield (
            f"The scan does not look like the template near the surface (agreement {agreement:.2f}). It may "
            "show other anatomy or the other side, or be turned far from the template."
        )
    elif placement.rivalry > _MOST_RIVALRY:
        yield "Another place in the scan matches about as well. Crop the scan round the bone that you want."
    if np.abs(np.log(stretches)).max() > np.log(_MOST_STRETCH):
        yield f"The template had to be scaled by {stretches[-1]:.2f} to {stretches[0]:.2f}. Check the voxel size."
    if seen < _LEAST_SEEN:
        yield f"Only {seen:.0%} of the surface lies in the scan; the rest is a guess."


def _agreement(level: Level, image: Volume, warp: Warp) -> float:
    """The squared correlation ratio, which holds across different contrasts."""
    every = slice(None, None, 1 + len(level.values) // 5000)
    values = image.at(warp(level.points[every]))
    seen = np.isfinite(values)
    if seen.sum() < BINS or not values[seen].var() > 0:
        return 0.0
    bins, values = (level.values[every][seen] * BINS).astype(int), values[seen]
    expected = np.bincount(bins, values) / np.maximum(np.bincount(bins), 1)
    return float(1 - np.var(values - expected[bins]) / values.var())
