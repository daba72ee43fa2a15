"""Each file is only a header that promises too much, so reading on would fail in another way."""

import gzip
import json
import struct
import zlib

import nibabel
import numpy as np
import pytest

import ossa
from ossa import InputError

from dicoms import write_xray

CAMERA = {"projection": np.eye(3, 4).tolist(), "size": [10_000, 10_000], "image": "a.png"}


def nifti():
    header = nibabel.Nifti1Header()
    header.set_data_shape((3000, 3000, 3000))
    return gzip.compress(header.binaryblock + bytes(4))


def png(side):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT"
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks
    )


@pytest.mark.parametrize(
    ("name", "content", "limit"),
    [
        ("a.nii.gz", nifti(), "1024"),
        (
            "a.nrrd",
            b"NRRD0004\ntype: short\ndimension: 3\nsizes: 3000 3000 3000\nendian: little\nencoding: raw\n\n",
            "1024",
        ),
        ("a.ply", b"ply\nformat binary_little_endian 1.0\nelement vertex 900000000\nend_header\n", "5000000"),
        ("a.vtk", b"# vtk DataFile Version 3.0\n\nBINARY\nDATASET POLYDATA\nPOINTS 900000000 float\n", "5000000"),
        ("a.png", png(12_000), "10000"),
        ("a.png", png(60_000), "limit"),
        ("a.csv", b"1,2,3\n" * 1_000_001, "1000000"),
        ("a.json", json.dumps({"views": [CAMERA] * 1001}).encode(), "1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_past_a_limit_is_refused_from_its_header(name, content, limit, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=limit):
        ossa.describe(tmp_path / name)


def test_so_are_a_dicom_radiograph_and_too_many_pixels_in_all(tmp_path):
    with pytest.raises(InputError, match="10000"):
        ossa.describe(write_xray(tmp_path / "a.dcm", np.ones((4, 4)), Rows=60_000))
    (tmp_path / "views.json").write_text(json.dumps({"views": [CAMERA] * 50}))
    with pytest.raises(InputError, match="pixels in all"):
        ossa.read_views(tmp_path / "views.json")
