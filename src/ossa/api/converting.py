"""A file in another format."""

from pathlib import Path

from ossa.errors import InputError
from ossa.io.files import FilePath, reading
from ossa.io.labels import segment_names
from ossa.io.meshes import read_mesh, write_mesh
from ossa.io.models import is_model, load_model, save_model
from ossa.io.sources import is_mesh
from ossa.io.traces import trace_file_of
from ossa.io.volumes import read_volume, write_volume


def convert(source: FilePath, output: FilePath) -> None:
    """Write a scan, label, mesh or model in the format of the output's name. No header field is carried over."""
    if is_mesh(source):
        write_mesh(read_mesh(source), output)
    elif not is_model(Path(source)):
        if trace_file_of(output).exists():
            raise InputError(f"{output}: it is a traced label. Choose another name.")
        with reading(source, "a scan") as file:
            if segment_names(file):
                raise InputError("its segments' names would be lost. Use it as it is, or export a label from Slicer.")
        write_volume(read_volume(source), output)
    elif is_model(Path(output)):
        save_model(load_model(source), output)
    else:
        raise InputError(f"{output}: a model's name must end in .h5 or .h5.json.")
