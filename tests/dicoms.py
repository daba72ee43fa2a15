"""Small DICOM files, each with a patient's name and number in it."""

import numpy as np
import pydicom
from pydicom.uid import ExplicitVRLittleEndian, XRayAngiographicImageStorage

NAME, NUMBER = "Secret^Name", "ID4711"


def write_xray(file, pixels, photometric="MONOCHROME2", **attributes):
    one = pydicom.Dataset()
    one.file_meta = pydicom.FileMetaDataset()
    one.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    one.set_pixel_data(np.asarray(pixels, np.uint16), photometric, 16)
    one.update(
        {"SOPClassUID": XRayAngiographicImageStorage, "Modality": "XA", "PatientName": NAME, "PatientID": NUMBER}
    )
    one.update(attributes)
    one.save_as(file, enforce_file_format=True)
    return file
