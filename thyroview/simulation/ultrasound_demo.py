"""The demo: a simulated patient's examination and an earlier one, as a scanner would write them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

from thyroview.simulation.ultrasound import NoduleSpec, ScanPlane, SimulatedFrame, simulate_frame

_SCREEN = (600, 800)
_SCAN = (480, 620)
_LEFT, _TOP = 84, 72
_SWEEP_FRAMES = 24
_SUSPICIOUS = NoduleSpec(11, 12, irregular=True, echo_db=-12, calcifications=5)
_SPONGY = NoduleSpec(15, 10, echo_db=-4, cystic=True, halo=True)
_RIGHT, _LEFT_LOBE, _ALONG = 5, 2, 21
"""Seeds of the three views."""


@dataclass(frozen=True)
class _Visit:
    name: str
    date: str


_TODAY, _PRIOR = _Visit("current", "20260115"), _Visit("prior", "20250110")


def write_demo_study(folder: Path) -> list[Path]:
    """Write calibrated DICOM files into `folder`, the same on every call, and return their paths."""
    transverse, sagittal = ScanPlane.TRANSVERSE, ScanPlane.SAGITTAL
    smaller = replace(_SUSPICIOUS, width_mm=8, height_mm=8.5, calcifications=2)
    reach = np.linspace(-1.25, 1.25, _SWEEP_FRAMES)
    sections = [math.sqrt(max(1 - offset**2, 0)) for offset in reach]
    series = [
        (_TODAY, "Right lobe transverse", [_scan(_RIGHT, transverse, _SUSPICIOUS)]),
        (_TODAY, "Right lobe sagittal", [_scan(_ALONG, sagittal, replace(_SUSPICIOUS, width_mm=14))]),
        (_TODAY, "Left lobe transverse", [_scan(_LEFT_LOBE, transverse, _SPONGY)]),
        (
            _TODAY,
            "Right lobe sweep",
            [_scan(_RIGHT, transverse, _SUSPICIOUS, *s) for s in enumerate(sections, 2)],
        ),
        (_PRIOR, "Right lobe transverse", [_scan(_RIGHT, transverse, smaller, 1)]),
        (_PRIOR, "Right lobe sagittal", [_scan(_ALONG, sagittal, replace(smaller, width_mm=10), 1)]),
    ]
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for number, (visit, description, scans) in enumerate(series, 1):
        paths.append(folder / f"{number}-{visit.name}-{description.lower().replace(' ', '-')}.dcm")
        _dataset(visit, number, description, scans).save_as(paths[-1], enforce_file_format=True)
    return paths


def _scan(
    seed: int, plane: ScanPlane, nodule: NoduleSpec, speckle: int = 0, section: float = 1
) -> SimulatedFrame:
    return simulate_frame(
        seed, nodules=[nodule], plane=plane, shape=_SCAN, depth_mm=35, speckle_seed=speckle, section=section
    )


def _screen(scan: SimulatedFrame, visit: _Visit, description: str) -> NDArray[np.uint8]:
    screen = np.zeros(_SCREEN, np.uint8)
    screen[:44] = 46
    screen[_TOP : _TOP + _SCAN[0], _LEFT : _LEFT + _SCAN[1]] = scan.pixels
    screen[_TOP + 150 : _TOP + 330, 30:42] = np.linspace(255, 0, 180)[:, None]
    edge = _LEFT + _SCAN[1] + 16
    texts = [
        (14, 28, "SIMULATED, Demo    ID SIMULATED-1"),
        (430, 28, "Not a patient"),
        (690, 28, f"{visit.date[:4]}-{visit.date[4:6]}-{visit.date[6:]}"),
        (14, 90, "L12-4"),
        (14, 112, "Thyroid"),
        (_LEFT, 580, description.upper()),
    ]
    for millimetres in range(0, round(_SCAN[0] * scan.spacing_mm), 5):
        y, whole = _TOP + round(millimetres / scan.spacing_mm), millimetres % 10 == 0
        screen[y, edge : edge + (10 if whole else 5)] = 210
        texts += [(edge + 16, y + 5, f"{millimetres // 10} cm")] * whole
    for x, y, text in texts:
        cv2.putText(screen, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 225, 1, cv2.LINE_AA)
    return screen


def _region(spacing_mm: float) -> Dataset:
    region = Dataset()
    region.RegionSpatialFormat = region.RegionDataType = 1
    region.RegionFlags = 2
    region.RegionLocationMinX0, region.RegionLocationMinY0 = _LEFT, _TOP
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = _LEFT + _SCAN[1] - 1, _TOP + _SCAN[0] - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = 3
    region.PhysicalDeltaX = region.PhysicalDeltaY = spacing_mm / 10
    return region


def _dataset(visit: _Visit, number: int, description: str, scans: Sequence[SimulatedFrame]) -> Dataset:
    def stable_uid(*parts: object) -> uid.UID:
        return uid.generate_uid(entropy_srcs=["ThyroView demo", visit.name, *map(str, parts)])

    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID = uid.UltrasoundImageStorage
    data.StudyInstanceUID, data.SeriesInstanceUID = stable_uid(), stable_uid(number)
    data.SOPInstanceUID = stable_uid(number, "image")
    data.PatientName, data.PatientID = "SIMULATED^Demo", "SIMULATED-1"
    data.PatientBirthDate, data.PatientSex = "19750101", "F"
    data.StudyDate, data.StudyTime, data.StudyID = visit.date, "100000", visit.name
    data.StudyDescription, data.SeriesDescription = "SIMULATED thyroid ultrasound", description
    data.ReferringPhysicianName = data.AccessionNumber = data.PatientOrientation = ""
    data.Modality, data.Manufacturer, data.TransducerType = "US", "ThyroView simulator", "LINEAR"
    data.BodyPartExamined, data.ImageType = "THYROID", ["DERIVED", "SECONDARY", "SMALL PARTS", "0001"]
    data.SeriesNumber, data.InstanceNumber, data.BurnedInAnnotation = number, 1, "YES"
    data.SequenceOfUltrasoundRegions = [_region(scans[0].spacing_mm)]
    screens = np.stack([_screen(scan, visit, description) for scan in scans])
    if len(scans) > 1:
        data.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
        data.FrameTime, data.FrameIncrementPointer = 70, 0x00181063
    data.set_pixel_data(screens.squeeze(), "MONOCHROME2", 8, generate_instance_uid=False)
    return data
