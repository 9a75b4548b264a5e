import pickle
import threading
import zipfile

import numpy as np
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate

import thyroview
from tests.imaging.build import clip, image, jpeg, jpeg_cine, noise, number_on, numbered_frame, region, save
from thyroview.imaging import limits
from thyroview.imaging.dicom import codecs
from thyroview.imaging.series import SeriesKind


@pytest.mark.parametrize(
    ("timing", "expected"),
    [
        ({"FrameTimeVector": [0, 20, 100, 30]}, (20, 100, 30, 50)),
        ({"FrameTimeVector": [0, 20, 100, 30], "FrameTime": 40}, (20, 100, 30, 50)),
        (
            {"FrameTimeVector": [0, 20, 100, 30], "FrameTime": 40, "FrameIncrementPointer": 0x181063},
            (40,) * 4,
        ),
        ({"FrameTime": 0, "CineRate": 20}, (50,) * 4),
        ({}, None),
    ],
)
def test_each_frame_lasts_as_long_as_the_file_says(tmp_path, timing, expected):
    (series,) = thyroview.load(save(image(noise(4, 4), [noise(4, 4)] * 4, **timing), tmp_path / "cine"))
    assert series.kind is SeriesKind.CINE and series.frame_times_ms == expected


@pytest.fixture
def long_cine(tmp_path):
    encoded = [jpeg(numbered_frame(number)) for number in range(200)]
    return save(jpeg_cine(encoded * 6, (48, 128, 3)), tmp_path / "cine")


def test_a_long_cine_decodes_only_what_is_asked_for(long_cine, monkeypatch):
    decoded, decode = [], codecs.decode
    monkeypatch.setattr(codecs, "decode", lambda *given: decoded.append(given[2]) or decode(*given))
    (series,) = thyroview.load(long_cine)
    assert len(series) == 1200 and number_on(series[1150].pixels) == 150 and series[1150].index == 1150
    assert decoded == [0, 1150]


def test_the_cache_keeps_the_latest_frames_within_its_budget(long_cine, monkeypatch):
    monkeypatch.setattr(limits, "FRAME_CACHE_BYTES", 10 << 16)
    (series,) = thyroview.load(long_cine)
    for index in range(100):
        series[index]
    assert [index for index in range(len(series)) if series.cached(index)] == list(range(90, 100))


def test_iteration_is_in_order_and_leaves_no_thread(long_cine):
    (series,) = thyroview.load(long_cine)
    assert [number_on(frame.pixels) for frame in series] == list(range(200)) * 6
    next(iter(series))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("decode")]


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mp4v"), ("b.avi", "MJPG"), ("c.avi", "XVID")])
def test_a_clip_gives_the_right_frame_in_any_order(tmp_path, name, codec):
    path = clip(tmp_path / name, codec, frames=120).rename(tmp_path / f"é{name.upper()}")
    (series,) = thyroview.load(path)
    assert series.frame_times_ms == pytest.approx([40] * 120)
    order = [119, 3, 77, 76, 78, 40, 1, 118]
    assert [number_on(series[index].pixels) for index in order] == order
    assert [number_on(frame.pixels) for frame in pickle.loads(pickle.dumps(series))] == list(range(120))
    assert series[1].pixels[24, 120] == pytest.approx((220, 90, 40), abs=12)


def test_a_clip_opens_inside_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "clips.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(clip(tmp_path / "a.mp4"), "a.mp4")
    assert number_on(thyroview.load(tmp_path / "clips.zip")[0][7].pixels) == 7


def test_mpeg4_inside_dicom_keeps_its_patient_scale_and_timing(tmp_path):
    video = clip(tmp_path / "a.mp4").read_bytes()
    dataset = image(
        np.zeros((48, 128, 3), np.uint8),
        [video],
        uid.MPEG4HP41,
        NumberOfFrames=12,
        PhotometricInterpretation="YBR_PARTIAL_420",
        SequenceOfUltrasoundRegions=[region(0, 0, 127, 47)],
    )
    dataset.PixelData = encapsulate([video], fragments_per_frame=2, has_bot=False)
    (series,) = thyroview.load(save(dataset, tmp_path / "video.dcm"))
    assert [number_on(frame.pixels) for frame in series] == list(range(12))
    assert series.frame_times_ms == pytest.approx([40] * 12) and series.patient.id == "SIM-1"
    assert series[5].distance_mm((0, 0), (10, 0)) == pytest.approx(1)
    assert series[5].pixels[24, 120] == pytest.approx((220, 90, 40), abs=12)
