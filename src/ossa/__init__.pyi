from .api.building import build_model, mesh_label, register
from .api.demo import run_demo
from .api.describing import describe
from .api.fitting import fit_points, fit_xrays
from .api.saving import save_build, save_fit, save_radiographs, save_registration, save_shapes
from .api.shapes import compare, render, sample_shapes
from .cohort.building import Build
from .cohort.subjects import Subject
from .datasets.phantom import femur_phantom
from .errors import InputError
from .fitting.result import Fit
from .geometry.camera import Camera, Radiograph
from .geometry.mesh import Mesh
from .geometry.volume import Volume
from .io.labels import read_label
from .io.meshes import read_mesh, write_mesh
from .io.models import load_model, save_model
from .io.points import read_landmarks, read_points
from .io.tables import read_pose
from .io.views import read_views
from .io.volumes import read_volume, write_volume
from .model.learning import learn_model
from .model.shape_model import ShapeModel
from .registration.scans import Registration
from .version import __version__

__all__ = [
    "Build",
    "Camera",
    "Fit",
    "InputError",
    "Mesh",
    "Radiograph",
    "Registration",
    "ShapeModel",
    "Subject",
    "Volume",
    "__version__",
    "build_model",
    "compare",
    "describe",
    "femur_phantom",
    "fit_points",
    "fit_xrays",
    "learn_model",
    "load_model",
    "mesh_label",
    "read_label",
    "read_landmarks",
    "read_mesh",
    "read_points",
    "read_pose",
    "read_views",
    "read_volume",
    "register",
    "render",
    "run_demo",
    "sample_shapes",
    "save_build",
    "save_fit",
    "save_model",
    "save_radiographs",
    "save_registration",
    "save_shapes",
    "write_mesh",
    "write_volume",
]
