import pickle
import shutil
import subprocess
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


@pytest.fixture
def encode(require, tmp_path):
    """OpenCV's wheel reads H.264 but cannot write it."""
    require(shutil.which("ffmpeg"), "install ffmpeg")

    def run(name, *options):
        source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "128x48", "-r", "25", "-i", "-"]
        command = ["ffmpeg", "-v", "error", *source, "-pix_fmt", "yuv420p", "-g", "20", "-bf", "2", *options]
        frames = b"".join(numbered_frame(number).tobytes() for number in range(100))
        subprocess.run([*command, tmp_path / name], input=frames, check=True)
        return tmp_path / name

    return run


SHUFFLED = [99, 0, 70, 69, 41, 98, 5, 60]


def test_variable_rate_h264_keeps_its_timing_and_its_order(encode):
    slower_half = "setpts='if(lt(N,50),N,3*N-100)'"
    (series,) = thyroview.load(encode("a.mp4", "-vf", slower_half, "-vsync", "vfr"))
    assert series.frame_times_ms[:-1] == pytest.approx([40] * 50 + [120] * 49, abs=0.1)
    assert [number_on(series[index].pixels) for index in SHUFFLED] == SHUFFLED


def test_h264_in_an_avi_gives_the_right_frame_in_any_order(encode):
    (series,) = thyroview.load(encode("a.avi", "-c:v", "libx264"))
    assert [number_on(series[index].pixels) for index in SHUFFLED] == SHUFFLED


def test_a_clip_trimmed_without_re_encoding_shows_only_the_frames_kept(encode, tmp_path):
    trim = ["ffmpeg", "-v", "error", "-ss", "0.4", "-i", encode("a.mp4"), "-c", "copy", tmp_path / "b.mp4"]
    subprocess.run(trim, check=True)
    (series,) = thyroview.load(tmp_path / "b.mp4")
    assert number_on(series[70].pixels) == 80
    assert [number_on(frame.pixels) for frame in series] == list(range(10, 100))


@pytest.mark.parametrize(
    ("name", "syntax"),
    [("a.mp4", uid.MPEG4HP41), ("a.h264", uid.MPEG4HP41), ("a.ts", uid.MPEG2MPML), ("a.m2v", uid.MPEG2MPML)],
)
def test_dicom_video_opens_in_any_container(encode, tmp_path, name, syntax):
    shape = np.zeros((48, 128, 3), np.uint8)
    dataset = image(shape, [encode(name).read_bytes()], syntax, NumberOfFrames=100, FrameTime=40)
    (series,) = thyroview.load(save(dataset, tmp_path / "video.dcm"))
    assert [number_on(series[index].pixels) for index in SHUFFLED] == SHUFFLED


def test_a_streamable_clip_that_is_cut_short_says_so(encode):
    path = encode("a.mp4", "-movflags", "+faststart")
    path.write_bytes(path.read_bytes()[:-1000])
    (series,) = thyroview.load(path)
    assert "cut short" in series.notes[0]
    whole = series.refs[0].source.whole_frames
    assert [number_on(frame.pixels) for frame in series[:whole]] == list(range(whole))
    with pytest.raises(thyroview.LoadError, match="cut short"):
        series[whole]
