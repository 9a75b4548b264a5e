"""Small DICOM files and clips with known answers, for tests and benchmarks."""

import cv2
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate

STUDY_UID, SERIES_UID = "2.25.100", "2.25.101"
AXIAL = (1, 0, 0, 0, 1, 0)


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        if value is not None:
            setattr(dataset, keyword, value)
    return dataset


def region(x0, y0, x1, y1, cm=0.01, cm_y=None, spatial_format=1, units=(3, 3), data_type=1):
    return item(
        RegionSpatialFormat=spatial_format,
        RegionDataType=data_type,
        RegionFlags=0,
        RegionLocationMinX0=x0,
        RegionLocationMinY0=y0,
        RegionLocationMaxX1=x1,
        RegionLocationMaxY1=y1,
        PhysicalUnitsXDirection=units[0],
        PhysicalUnitsYDirection=units[1],
        PhysicalDeltaX=cm,
        PhysicalDeltaY=cm if cm_y is None else cm_y,
    )


def noise(*shape, seed=0, dtype=np.uint8, top=256):
    return np.random.default_rng(seed).integers(0, top, shape).astype(dtype)


def image(pixels, frames=None, syntax=uid.ExplicitVRLittleEndian, **attributes):
    """An ultrasound image. `frames` replaces the pixel data: encoded frames, or arrays shaped as `pixels`."""
    colour, bits = pixels.ndim == 3, 8 * pixels.itemsize
    defaults = {
        "SOPClassUID": uid.UltrasoundMultiFrameImageStorage if frames else uid.UltrasoundImageStorage,
        "SOPInstanceUID": uid.generate_uid(),
        "StudyInstanceUID": STUDY_UID,
        "SeriesInstanceUID": SERIES_UID,
        "StudyDate": "20240131",
        "Modality": "US",
        "PatientName": "SIMULATED^Test",
        "PatientID": "SIM-1",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "NumberOfFrames": len(frames) if frames else None,
        "SamplesPerPixel": 3 if colour else 1,
        "PhotometricInterpretation": "RGB" if colour else "MONOCHROME2",
        "PlanarConfiguration": 0 if colour else None,
        "BitsAllocated": bits,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
    }
    dataset = item(**defaults | attributes)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = syntax
    if frames and isinstance(frames[0], bytes):
        dataset.add_new("PixelData", "OB", encapsulate(frames))
        dataset["PixelData"].is_undefined_length = True
    elif "PixelData" not in dataset:
        dataset.PixelData = b"".join(frame.tobytes() for frame in frames or [pixels])
    return dataset


def ct(z, pixels=None, **attributes):
    """An axial slice. Unless `pixels` is given, every voxel is `z` HU."""
    if pixels is None:
        pixels = np.full((8, 8), 1024 + round(z), np.uint16)
    defaults = {
        "SOPClassUID": uid.CTImageStorage,
        "Modality": "CT",
        "ImageType": ["ORIGINAL", "PRIMARY", "AXIAL"],
        "ImagePositionPatient": [0, 0, z],
        "ImageOrientationPatient": list(AXIAL),
        "PixelSpacing": [0.5, 0.5],
        "SliceThickness": 1,
        "RescaleSlope": 1,
        "RescaleIntercept": -1024,
    }
    return image(pixels, **defaults | attributes)


def save(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_all(datasets, folder):
    for number, dataset in enumerate(datasets):
        save(dataset, folder / f"IM{number}")
    return folder


def jpeg(pixels, quality=95):
    options = [cv2.IMWRITE_JPEG_QUALITY, quality]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
    return cv2.imencode(".jpg", pixels[..., ::-1] if pixels.ndim == 3 else pixels, options)[1].tobytes()


def jpeg_cine(encoded, shape, **attributes):
    defaults = {"PhotometricInterpretation": "YBR_FULL_422", "FrameTime": 40}
    return image(np.zeros(shape, np.uint8), encoded, uid.JPEGBaseline8Bit, **defaults | attributes)


def numbered_frame(number):
    """A frame whose number can be read back after lossy compression."""
    bits = np.unpackbits(np.array([number], np.uint8))
    return np.ascontiguousarray(np.kron(bits[None, :, None], np.full((48, 16, 3), (220, 90, 40))), np.uint8)


def number_on(pixels):
    return int(np.packbits(pixels[24, 8::16, 0] > 128)[0])


def clip(path, codec="mp4v", frames=12, rate=25):
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*codec), rate, (128, 48))
    for number in range(frames):
        writer.write(numbered_frame(number)[..., ::-1])
    writer.release()
    return path
