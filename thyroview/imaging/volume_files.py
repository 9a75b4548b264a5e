"""NIfTI and NRRD, read by SimpleITK and turned to lie as a CT is shown: axial, inferior to superior."""

import gzip
import math
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from thyroview.imaging import identity, limits
from thyroview.imaging.calibration import Calibration, CalibrationSource
from thyroview.imaging.frame import Frame
from thyroview.imaging.location import Location
from thyroview.imaging.plane import Plane, as_vector
from thyroview.imaging.source import Source
from thyroview.imaging.window import Pixels

_reading = threading.Lock()


class VolumeFile(Source):
    """A volume in one file, held whole from the first use of a frame. `suffix` names its true format."""

    location: Location
    reads_in_order = True

    def __init__(self, location: Location, suffix: str) -> None:
        self.location, self._suffix = location, suffix
        self._values: Pixels | None = None
        with self._reader() as reader:
            dimensions = reader.GetDimension()
            if dimensions not in (2, 3) or reader.GetNumberOfComponents() != 1:
                raise ValueError("only 2-D and 3-D images of one value a voxel are supported")
            size = np.array([*reader.GetSize(), 1][:3])
            spacing = np.array([*reader.GetSpacing(), 1][:3], float)
            origin = np.array([*reader.GetOrigin(), 0][:3], float)
            axes = np.eye(3)
            axes[:dimensions, :dimensions] = np.reshape(reader.GetDirection(), (dimensions, dimensions)).T
            voxels = math.prod(size.tolist())
            limits.check_unpacked(voxels * sitk.Image([1, 1], reader.GetPixelID()).GetSizeOfPixelComponent())
            if suffix != ".nrrd":
                start, bits = (int(float(reader.GetMetaData(key))) for key in ("vox_offset", "bitpix"))
                self._check_length(start + voxels * bits // 8)
        if not (np.isfinite([origin, spacing, *axes]).all() and spacing.min() > 0):
            raise ValueError("its geometry is damaged")

        nearest = np.abs(axes).argmax(axis=0).tolist()
        self._order = nearest if size[2] > 1 and len(set(nearest)) == 3 else [0, 1, 2]
        size, spacing, axes = size[self._order], spacing[self._order], axes[self._order]
        self._flips = [axis for axis in range(3) if size[2] > 1 and axes[axis, axis] < 0]
        for axis in self._flips:
            origin += axes[axis] * spacing[axis] * (size[axis] - 1)
            axes[axis] *= -1
        limits.check_size(*size.tolist())
        self.frame_count = self.whole_frames = int(size[2])
        self._origin, self._axes, self._spacing = origin, axes, as_vector(spacing)

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_values": None}

    def frame(self, number: int) -> Frame:
        x, y, _ = self._spacing
        return Frame(
            self._slice(number),
            self.key(number),
            calibration=self.calibration(number),
            pixel_aspect=y / x,
            plane=self.plane(number),
        )

    def label(self, number: int) -> str:
        return identity.label_of(self.location.size, number)

    def content(self, number: int) -> str:
        return self.location.digest

    def calibration(self, number: int) -> Calibration:
        plane = self.plane(number)
        return Calibration(CalibrationSource.PIXEL_SPACING, plane.spacing_mm) if plane else Calibration()

    def plane(self, number: int) -> Plane | None:
        x, y, z = self._spacing
        if self.frame_count == 1 and x == y == 1:
            return None  # What a converted picture is given when its scale is unknown.
        origin = as_vector(self._origin + number * z * self._axes[2])
        return Plane(origin, (x, y), as_vector(self._axes[0]), as_vector(self._axes[1]), z)

    def as_stored(self) -> Pixels:
        """Read the voxels as slices x H x W in the file's own order, not turned to axial."""
        with self._reader() as reader:
            array: Pixels = sitk.GetArrayFromImage(reader.Execute())
        return array.reshape(-1, *array.shape[-2:])

    def _slice(self, number: int) -> Pixels:
        with _reading:
            if self._values is None:
                by_xyz = self.as_stored().T.transpose(self._order)
                self._values = np.flip(by_xyz, tuple(self._flips)).T
        return np.array(self._values[number], order="C")

    def _check_length(self, needed: int) -> None:
        """ITK would fill the rest of a short NIfTI file with zeros."""
        with self.location.open() as file:
            stream = gzip.GzipFile(fileobj=file) if self._suffix.endswith(".gz") else file
            try:
                stream.seek(needed - 1)
                is_whole = bool(stream.read(1))
            except EOFError:
                is_whole = False
        if not is_whole:
            raise ValueError("the file is cut short")

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        """ITK reads only a file on disk, named for its format, and on Windows only by an ASCII path."""
        path = self.location.path
        with tempfile.TemporaryDirectory(prefix="thyroview-") as scratch, self.location.open() as stream:
            if self.location.archive or not (path.name.endswith(self._suffix) and str(path).isascii()):
                path = Path(scratch, f"volume{self._suffix}")
                with path.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
            reader = sitk.ImageFileReader()
            reader.SetImageIO("NrrdImageIO" if self._suffix == ".nrrd" else "NiftiImageIO")
            reader.SetFileName(str(path))
            try:
                reader.ReadImageInformation()
                yield reader
            except RuntimeError as error:
                raise ValueError("the volume is damaged or cut short") from error
