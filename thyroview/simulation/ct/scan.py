"""A whole simulated scan, and its DICOM files."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from thyroview.simulation.ct.neck import Grid, draw_neck
from thyroview.simulation.ct.nodules import Stack
from thyroview.simulation.ct.texture import random_field


def simulate_scan(seed: int, heights_mm: Sequence[float], grid: Grid, noise: float = 9.0) -> Stack:
    """Return a healthy contrast scan. `heights_mm` rise evenly, and 0 is the middle of the thyroid."""
    slices, glands = zip(*(draw_neck(seed, height, grid) for height in heights_mm), strict=True)
    rng = np.random.default_rng(seed)
    hu = np.stack([image + noise * random_field(rng, image.shape, 0.7) for image in slices])
    gap = heights_mm[1] - heights_mm[0] if len(heights_mm) > 1 else 1.0
    return Stack(hu, np.stack(glands), grid.pixel_mm, gap, gap)


def write_scan(folder: Path, stack: Stack, description: str, patient_id: str = "SIMULATED-1") -> list[Path]:
    """Write one CT file a slice, for the patient "SIMULATED". The same description gives the same UIDs."""

    def stable_uid(*parts: object) -> uid.UID:
        return uid.generate_uid(entropy_srcs=["ThyroView simulated CT", description, *map(str, parts)])

    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID, data.Modality, data.Manufacturer = uid.CTImageStorage, "CT", "ThyroView simulator"
    data.StudyInstanceUID, data.SeriesInstanceUID = stable_uid("study"), stable_uid("series")
    data.FrameOfReferenceUID, data.PositionReferenceIndicator = stable_uid("frame"), ""
    data.PatientName, data.PatientID = "SIMULATED^Demo", patient_id
    data.PatientBirthDate, data.PatientSex, data.PatientPosition = "19750101", "F", "HFS"
    data.StudyDate, data.StudyTime, data.StudyID = "20251201", "090000", "ct"
    data.StudyDescription, data.SeriesDescription = "SIMULATED neck CT", description
    data.ReferringPhysicianName = data.AccessionNumber = data.KVP = ""
    data.BodyPartExamined, data.ImageType = "NECK", ["DERIVED", "SECONDARY", "AXIAL"]
    data.SeriesNumber, data.AcquisitionNumber, data.BurnedInAnnotation = 1, 1, "NO"
    data.ContrastBolusAgent = "SIMULATED"
    data.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    data.PixelSpacing, data.SliceThickness = [f"{stack.pixel_mm:g}"] * 2, f"{stack.thickness_mm:g}"
    data.RescaleIntercept, data.RescaleSlope, data.WindowWidth, data.WindowCenter = 0, 1, 500, 60
    corner = f"{-stack.pixel_mm * (stack.hu.shape[2] - 1) / 2:g}"
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for index, image in enumerate(stack.hu):
        data.SOPInstanceUID, data.InstanceNumber = stable_uid(index), index + 1
        data.ImagePositionPatient = [corner, corner, f"{index * stack.gap_mm:g}"]
        data.set_pixel_data(np.rint(image).astype(np.int16), "MONOCHROME2", 16, generate_instance_uid=False)
        paths.append(folder / f"ct-{index + 1:03}.dcm")
        data.save_as(paths[-1], enforce_file_format=True)
    return paths
