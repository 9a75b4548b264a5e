"""Opening CT series and cines beside SimpleITK and pydicom, and `thyroview info` beside a bare import.

The inputs are real files of the public collection, repeated to length under new UIDs and positions.
"""

import importlib.util
import subprocess
import sys
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import pydicom
import SimpleITK as sitk
from pydicom.encaps import encapsulate, generate_frames

import thyroview
from benchmarks.harness import Row, median_ms, public_data
from thyroview.imaging.loading import scan
from thyroview.imaging.volume import Axis, Volume

SLICES = {"small": 300, "large": 3000}
FRAMES = {"small": (20, 200), "large": (2000,)}
LONGEST_BASELINE = 200  # pixel_array needs 20 MB a frame, so the longest cine would not fit in memory
PEAK_MEMORY = """
import sys, thyroview
series = thyroview.load(sys.argv[1])[0]
for index in range(len(series)):
    series[index]
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def write_ct(folder: Path, slices: int) -> Path:
    """Write a series of 512 x 512 slices with a real scanner's header."""
    folder.mkdir()
    dataset = pydicom.dcmread(min(path for path in (public_data() / "ct/lidc-0001").iterdir()))
    for index in range(slices):
        dataset.SOPInstanceUID = pydicom.uid.generate_uid()
        dataset.InstanceNumber = index + 1
        dataset.ImagePositionPatient = [0, 0, -0.5 * index]
        dataset.save_as(folder / f"{index}.dcm")
    return folder


def write_cine(path: Path, frames: int) -> Path:
    """Write a JPEG cine of 975 x 743 colour frames."""
    dataset = pydicom.dcmread(public_data() / "dicom/orthanc-tests/Issue164.dcm")
    encoded = list(generate_frames(dataset.PixelData, number_of_frames=dataset.NumberOfFrames))
    dataset.PixelData = encapsulate([encoded[index % len(encoded)] for index in range(frames)])
    dataset.NumberOfFrames = frames
    dataset.save_as(path)
    return path


def decode_all(path: Path) -> None:
    deque(thyroview.load(path)[0], maxlen=0)


def simpleitk(folder: Path) -> None:
    reader = sitk.ImageSeriesReader()
    reader.SetFileNames(reader.GetGDCMSeriesFileNames(str(folder)))
    sitk.GetArrayViewFromImage(reader.Execute())


def python_ms(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return median_ms(lambda: subprocess.run(command, check=True, capture_output=True))


def ct_rows(scratch: Path, slices: int) -> Iterator[Row]:
    folder = write_ct(scratch / "ct", slices)
    repeats = 3 if slices < 1000 else 1
    baseline, name = median_ms(lambda: simpleitk(folder), repeats), "SimpleITK series reader"
    for title, action, target in [
        ("loaded into a volume", lambda: Volume.from_series(thyroview.load(folder)[0]), "2x faster"),
        ("first slice, by scan", lambda: next(scan([folder])), "5x sooner"),
        ("first slice, by load", lambda: thyroview.load(folder)[0][0], "5x sooner"),
    ]:
        yield Row(f"CT of {slices} slices, {title}", median_ms(action, repeats), "ms", baseline, name, target)
    volume = Volume.from_series(thyroview.load(folder)[0])
    for axis in (Axis.CORONAL, Axis.SAGITTAL):
        elapsed = median_ms(lambda axis=axis: volume.reformat(axis, volume.centre))
        yield Row(f"CT of {slices} slices, {axis} view", elapsed)
    with zipfile.ZipFile(scratch / "ct.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for index in range(slices // 10):
            archive.write(folder / f"{index}.dcm", f"{index}.dcm")
    yield Row(
        f"CT of {slices // 10} slices, from a ZIP", median_ms(lambda: decode_all(scratch / "ct.zip"), 1)
    )


def cine_rows(scratch: Path, frames: int) -> Iterator[Row]:
    cine = write_cine(scratch / "cine.dcm", frames)
    ours = median_ms(lambda: decode_all(cine), 3) / frames
    compared = min(frames, LONGEST_BASELINE)
    same = write_cine(scratch / "compared.dcm", compared)
    baseline = median_ms(lambda: pydicom.dcmread(same).pixel_array, 1) / compared
    plugin = "pylibjpeg" if importlib.util.find_spec("libjpeg") else "Pillow"
    yield Row(
        f"JPEG cine of {frames} frames, a frame", ours, "ms", baseline, f"pixel_array, {plugin}", "30x faster"
    )
    if sys.platform == "linux":
        kilobytes = int(subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, cine]))
        yield Row(f"JPEG cine of {frames} frames, peak memory", kilobytes / 1024, "MB", target="under 1 GB")


def run(size: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as scratch:
        for frames in FRAMES[size]:
            yield from cine_rows(Path(scratch), frames)
        yield from ct_rows(Path(scratch), SLICES[size])
        bare, name = python_ms("-c", "import numpy, pydicom"), "import numpy, pydicom"
        for title, path, target in [("cine", "cine.dcm", "at most 2x"), ("CT", "ct", "")]:
            elapsed = python_ms("-m", "thyroview", "info", Path(scratch, path))
            yield Row(f"thyroview info, {title}", elapsed, "ms", bare, name, target)
