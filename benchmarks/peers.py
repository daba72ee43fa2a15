"""Established tools that carry a template's surface to another scan. Only the registration itself is timed.

A + marks windowed scans, a mask round the label and settings for small parts. elastix and ANTs come with the
`peers` extra; NiftyReg (conda-forge: niftyreg) must be on the PATH.
"""

import os
import shutil
import subprocess
from importlib.util import find_spec
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk
import trimesh
from scipy import ndimage

import judge


def cpu():
    return sum(os.times()[:4])


def run(*words, text=None):
    return subprocess.run(map(str, words), input=text, check=True, capture_output=True, text=True).stdout


def write_mask(label, path):
    image = sitk.ReadImage(label)
    near = ndimage.distance_transform_edt(sitk.GetArrayFromImage(image) == 0, image.GetSpacing()[::-1]) <= 5
    mask = sitk.GetImageFromArray(near.astype(np.uint8))
    mask.CopyInformation(image)
    sitk.WriteImage(mask, path)
    return path


def write_windowed(scan, path):
    image = sitk.ReadImage(scan, sitk.sitkFloat32)
    low, high = np.percentile(sitk.GetArrayViewFromImage(image), [1, 99.5])
    sitk.WriteImage(sitk.IntensityWindowing(image, float(max(low, -100)), float(high), 0, 255), path)
    return path


def look_up(field, template, points):
    grid = sitk.ReadImage(template)
    index = np.array([grid.TransformPhysicalPointToContinuousIndex(p) for p in points.tolist()])[:, ::-1].T
    return np.stack([ndimage.map_coordinates(field[..., k], index, order=1, mode="nearest") for k in range(3)], 1)


def elastix(template, target, mask, points, work):
    import itk

    settings = itk.ParameterObject.New()
    for stage in ("rigid", "affine", "bspline") if mask else ("affine", "bspline"):
        values = settings.GetDefaultParameterMap(stage, 3, 5.0) if mask else settings.GetDefaultParameterMap(stage)
        values["WriteResultImage"], values["RequiredRatioOfValidSamples"] = ["false"], ["0.05"]
        if settings.GetNumberOfParameterMaps() == 0:
            values["AutomaticTransformInitialization"] = ["true"]
        if mask:
            values["ImageSampler"], values["ErodeMask"] = ["RandomSparseMask"], ["false"]
        settings.AddParameterMap(values)
    extra = {"fixed_mask": itk.imread(mask, itk.UC)} if mask else {}
    fixed, moving, register = itk.imread(template, itk.F), itk.imread(target, itk.F), itk.elastix_registration_method
    start = cpu()
    _, transform = register(fixed, moving, parameter_object=settings, number_of_threads=1, **extra)
    spent = cpu() - start
    field = itk.array_from_image(itk.transformix_deformation_field(moving, transform, output_directory=work))
    return points + look_up(field, template, points), spent


def niftyreg(template, target, mask, points, work):
    both = ["-ref", template, "-flo", target, "-aff", f"{work}/a.txt", "-res", f"{work}/r.nii", "-omp", 1]
    both += ["-rmask", mask] if mask else []
    start = cpu()
    run("reg_aladin", *both)
    run("reg_f3d", *both, "-cpp", f"{work}/c.nii", *(["-sx", 5, "-be", 0.01] if mask else []))
    spent = cpu() - start
    run("reg_transform", "-ref", template, "-def", f"{work}/c.nii", f"{work}/d.nii")
    import nibabel

    field = np.asarray(nibabel.load(f"{work}/d.nii").dataobj)[:, :, :, 0].transpose(2, 1, 0, 3)
    return look_up(field, template, points) * [-1, -1, 1], spent


def ants(template, target, mask, points, work):
    import ants
    import pandas

    settings = {"type_of_transform": "SyN"}
    if mask:
        settings = {"type_of_transform": "SyNRA", "syn_metric": "CC", "syn_sampling": 2}
        settings |= {"reg_iterations": (60, 40, 20), "mask": ants.image_read(mask)}
    start = cpu()
    result = ants.registration(ants.image_read(template), ants.image_read(target), outprefix=f"{work}/o", **settings)
    spent = cpu() - start
    table = pandas.DataFrame(points, columns=list("xyz"))
    return ants.apply_transforms_to_points(3, table, result["fwdtransforms"]).values, spent


PEERS = {"elastix+": elastix, "ants+": ants, "niftyreg": niftyreg}


def installed():
    found = {"elastix+": find_spec("itk"), "ants+": find_spec("ants"), "niftyreg": shutil.which("reg_aladin")}
    return [peer for peer in PEERS if found[peer]]


def carried(peer, scans, label):
    """The label's surface on the second scan, and the CPU seconds."""
    surface, mask, scans = judge.label_surface(label), None, [str(scan) for scan in scans]
    with TemporaryDirectory() as work:
        if peer.endswith("+"):
            mask = write_mask(str(label), f"{work}/mask.nii")
            scans = [write_windowed(scan, f"{work}/{number}.nii") for number, scan in enumerate(scans)]
        moved, seconds = PEERS[peer](*scans, mask, np.array(surface.vertices), work)
    return trimesh.Trimesh(moved, surface.faces, process=False), seconds
