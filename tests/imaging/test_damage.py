"""Damaged files give the right picture or a LoadError: never a wrong picture, another error or a hang."""

import contextlib
import io
import os
import zipfile

import imagecodecs
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
from PIL import Image
from pydicom import uid

import thyroview
from tests.imaging.build import clip, ct, image, jpeg, jpeg_cine, noise, region, save
from thyroview.imaging.loading import Failed, scan

GREY, COLOUR = noise(32, 48), noise(32, 48, 3)
ROUNDS = int(os.environ.get("THYROVIEW_MUTATIONS", "40"))
ENCODERS = {
    uid.JPEGBaseline8Bit: jpeg,
    uid.JPEGLosslessSV1: lambda pixels: imagecodecs.jpeg8_encode(pixels, lossless=True),
    uid.JPEGLSLossless: imagecodecs.jpegls_encode,
    uid.JPEG2000Lossless: lambda pixels: imagecodecs.jpeg2k_encode(pixels, codecformat="j2k"),
}
pytestmark = [pytest.mark.timeout(120), pytest.mark.filterwarnings("ignore")]


def dicom_samples():
    regions = [region(0, 0, 47, 20), region(0, 21, 47, 31, spatial_format=3, units=(4, 7))]
    packed = image(COLOUR, SequenceOfUltrasoundRegions=regions)
    packed.compress(uid.RLELossless)
    encoded = [jpeg(noise(32, 48, 3, seed=seed)) for seed in range(3)]
    return {
        "ct": ct(0, GREY.astype(np.uint16), WindowCenter=40, WindowWidth=400),
        "cine": image(GREY, [GREY, ~GREY], uid.ImplicitVRLittleEndian, FrameTimeVector=[0, 30]),
        "deflated": image(GREY, None, uid.DeflatedExplicitVRLittleEndian),
        "rle": packed,
        "jpeg cine": jpeg_cine(encoded, COLOUR.shape, SequenceOfUltrasoundRegions=regions),
        **{syntax.keyword: image(GREY, [encode(GREY)], syntax) for syntax, encode in ENCODERS.items()},
    }


DICOM = dicom_samples()
OTHERS = ["a.jpg", "a.png", "a.bmp", "a.tif", "a.nii", "a.nii.gz", "a.nrrd", "a.mp4", "a.avi", "a.zip"]


def write_sample(name, folder):
    path = folder / name
    if name in DICOM:
        save(DICOM[name], path)
    elif name.endswith((".nii", ".gz", ".nrrd")):
        sitk.WriteImage(sitk.GetImageFromArray(noise(3, 16, 16, dtype=np.int16)), path)
    elif name.endswith((".mp4", ".avi")):
        clip(path, "mp4v" if name.endswith("4") else "MJPG")
    elif name.endswith(".zip"):
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(write_sample("ct", folder), "ct")
    else:
        Image.fromarray(COLOUR).save(path)
    return path


def frames_that_open(path):
    """Use a file as the viewer would, and return the pixels of each frame that opens, by index."""
    try:
        opened = thyroview.load(path)
    except thyroview.LoadError as error:
        assert path.name in str(error) and "\n" not in str(error)
        return {}
    frames = {}
    for series in opened:
        for index in range(min(len(series), 20)):
            with contextlib.suppress(thyroview.LoadError):
                frame = series[index]
                assert frame.display().dtype == np.uint8 and frame.grey.shape == frame.pixels.shape[:2]
                assert 0 < (frame.distance_mm((1, 1), (5, 5)) or 1) < np.inf
                frames[index] = frame.pixels
    return frames


@pytest.mark.parametrize("name", [*DICOM, *OTHERS])
def test_a_file_cut_anywhere_never_shows_a_wrong_frame(tmp_path, name):
    path = write_sample(name, tmp_path)
    data, whole = path.read_bytes(), frames_that_open(path)
    assert whole
    for length in [
        *np.linspace(0, len(data), ROUNDS, endpoint=False, dtype=int),
        len(data) - 1,
        len(data) - 12,
    ]:
        path.write_bytes(data[:length])
        for index, pixels in frames_that_open(path).items():
            assert np.array_equal(pixels, whole[index]), f"frame {index} of {length}/{len(data)} bytes"


@pytest.mark.parametrize("name", [*DICOM, *OTHERS])
def test_changed_bytes_give_a_picture_or_a_load_error(tmp_path, name):
    path = write_sample(name, tmp_path)
    data, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(1)
    for _ in range(ROUNDS):
        changed = data.copy()
        places = rng.integers(0, rng.choice([min(1200, len(data)), len(data)]), rng.integers(1, 5))
        changed[places] = rng.choice([0, 255, rng.integers(256)], len(places))
        path.write_bytes(changed.tobytes())
        assert all(pixels.size for pixels in frames_that_open(path).values())


@pytest.mark.parametrize("name", DICOM)
def test_any_one_attribute_may_be_missing_or_empty(tmp_path, name):
    path = write_sample(name, tmp_path)
    data, whole = path.read_bytes(), frames_that_open(path)
    for tag in pydicom.dcmread(path, stop_before_pixels=True).keys():  # noqa: SIM118
        for remove in (True, False):
            dataset = pydicom.dcmread(io.BytesIO(data))
            dataset.pop(tag) if remove else dataset[tag].clear()
            dataset.save_as(path)
            frames = frames_that_open(path)
            if tag.group != 0x0028:
                assert np.array_equal(frames[0], whole[0])


@pytest.mark.parametrize("name", DICOM)
@pytest.mark.parametrize("size", [{"Columns": 30}, {"Columns": 50}, {"Rows": 0}, {"Rows": 4000}])
def test_a_wrong_size_is_refused_and_not_shown_sheared(tmp_path, name, size):
    dataset = pydicom.dcmread(write_sample(name, tmp_path))
    dataset.update(size)
    assert not frames_that_open(save(dataset, tmp_path / name))


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"], ids=["open", "closed again"])
@pytest.mark.parametrize("syntax", ENCODERS, ids=lambda syntax: syntax.keyword)
def test_a_frame_cut_inside_a_sound_file_is_never_half_grey(tmp_path, syntax, ending):
    encoded = ENCODERS[syntax](GREY)
    cut = encoded[: len(encoded) * 2 // 3] + ending
    (series,) = thyroview.load(save(image(GREY, [encoded, cut, encoded], syntax), tmp_path / "cine"))
    with pytest.raises(thyroview.LoadError, match=r"cine, frame 2: .*(cut short|damaged)"):
        series[1]
    assert np.array_equal(series[2].pixels, series[0].pixels)


def test_a_whole_jpeg_that_ends_in_grey_or_lacks_its_end_marker_opens(tmp_path):
    grey = np.full((32, 32), 128, np.uint8)
    encoded = [jpeg(grey), jpeg(grey)[:-2]]
    (series,) = thyroview.load(save(image(grey, encoded, uid.JPEGBaseline8Bit), tmp_path / "cine"))
    assert np.array_equal([frame.pixels for frame in series], [grey, grey])


def test_a_cine_cut_short_says_so_and_keeps_its_whole_frames(tmp_path):
    path = write_sample("jpeg cine", tmp_path)
    path.write_bytes(path.read_bytes()[:-100])
    (series,) = thyroview.load(path)
    assert "only 2 of its 3 frames" in series.notes[0] and set(frames_that_open(path)) == {0, 1}


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "JPEGBaseline8Bit"])
def test_a_cut_still_is_reported_at_once_and_the_rest_of_its_folder_opens(tmp_path, name):
    path = write_sample(name, tmp_path)
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-200])
    assert [event.name for event in scan([tmp_path]) if isinstance(event, Failed)] == [str(tmp_path / "cut")]
    assert [len(series) for series in thyroview.load(tmp_path)] == [1]
