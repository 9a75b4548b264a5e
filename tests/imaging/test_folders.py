import io
import json
import os
import pickle
import subprocess
import sys
import tempfile
import zipfile

import numpy as np
import pytest
from PIL import Image
from pydicom import uid
from pydicom.fileset import FileSet

import thyroview
from tests.imaging.build import ct, image, noise, save, save_all
from thyroview.cli import main
from thyroview.imaging import limits
from thyroview.imaging.loading import Failed, Preview, Skipped, scan
from thyroview.imaging.series import Series


@pytest.fixture
def untidy(tmp_path):
    folder = tmp_path / "Überweisung 甲状腺"
    save_all([ct(z) for z in range(3)], folder / "DICOM" / "S1")
    other = {"SpecificCharacterSet": "ISO_IR 192", "PatientName": "SIMULATED^Ünal", "PatientID": "SIM-2"}
    save(image(noise(8, 8), **other), folder / "DICOM" / "a" / "b" / "1.2.3")
    report = image(noise(2, 2), SOPClassUID=uid.BasicTextSRStorage, Modality="SR")
    del report.PixelData, report.Rows
    save(report, folder / "report.dcm")
    (folder / "README.TXT").write_text("Insert the disc.")
    (folder / "._scan.dcm").write_bytes(b"\0\5\x16\7" + bytes(60))
    (folder / "broken.dcm").write_bytes(save(ct(9), folder / "broken.dcm").read_bytes()[:-40])
    with zipfile.ZipFile(folder / "letter.docx", "w") as letter:
        letter.writestr("[Content_Types].xml", "")
        letter.writestr("word/media/logo.png", png(noise(4, 4)))
    return folder


def png(pixels):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, "PNG")
    return stream.getvalue()


def zipped(folder, path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in folder.rglob("*"):
            archive.write(file, file.relative_to(folder))
    return path


def names(events, kind):
    return sorted(os.path.basename(event.name) for event in events if isinstance(event, kind))  # noqa: PTH119


@pytest.mark.parametrize("as_zip", [False, True])
def test_an_untidy_folder_opens_with_strays_skipped_and_damage_named(untidy, tmp_path, as_zip):
    events = list(scan([zipped(untidy, tmp_path / "cd") if as_zip else untidy]))
    found = [(one.patient_name, len(one)) for one in events if isinstance(one, Series)]
    assert found == [("SIMULATED^Test", 3), ("SIMULATED^Ünal", 1)]
    assert names(events, Skipped) == ["._scan.dcm", "README.TXT", "letter.docx", "report.dcm"]
    (failure,) = (event for event in events if isinstance(event, Failed))
    assert failure.message.endswith("broken.dcm: the file is cut short")


def test_patients_who_share_every_uid_are_never_one_series(tmp_path):
    slices = [ct(0), ct(1), ct(2, PatientID="SIM-2"), ct(3, PatientID="SIM-2")]
    assert [(one.patient.id, len(one)) for one in thyroview.load(save_all(slices, tmp_path))] == [
        ("SIM-1", 2),
        ("SIM-2", 2),
    ]


def test_a_file_opens_alone(untidy):
    assert [len(series) for series in thyroview.load(str(untidy / "DICOM/S1/IM1"))] == [1]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("README.TXT", "not an image"), ("report.dcm", "Basic Text SR"), ("gone", "No such file|cannot find")],
)
def test_when_nothing_opens_the_error_names_file_and_cause(untidy, name, cause):
    with pytest.raises(thyroview.LoadError, match=f"{name}: .*({cause})"):
        thyroview.load(untidy / name)


def test_the_first_image_comes_before_the_other_files_are_read(tmp_path):
    events = scan([save_all([ct(z) for z in (1, 0, 2)], tmp_path)])
    preview = next(events)
    assert isinstance(preview, Preview) and preview.series.cached(0)
    save(ct(7), tmp_path / "IM2")
    (series,) = events
    assert series.index_of(preview.series[0].key) == 1 and series[2].pixels[0, 0] == 7


def test_a_scan_can_be_cancelled(untidy):
    assert list(scan([untidy], cancelled=lambda: True)) == []


def test_exported_pictures_open_in_natural_order_as_the_modality_asked_for(tmp_path):
    for number in (10, 2, 1):
        (tmp_path / f"Slice{number}.PNG").write_bytes(png(np.full((4, 4), number, np.uint8)))
    (series,) = thyroview.load(tmp_path, modality="ct")
    assert [(frame.pixels[0, 0], frame.modality) for frame in series] == [(1, "CT"), (2, "CT"), (10, "CT")]
    assert series.is_plain_picture and not series[0].has_hounsfield_units
    assert series.with_modality("US")[0].modality == "US"


def test_a_dicomdir_is_followed_on_a_disc_mounted_in_lower_case(tmp_path):
    disc = FileSet()
    for z in range(3):
        disc.add(ct(z, StudyTime="10", StudyID="1", SeriesNumber=1, InstanceNumber=z + 1))
    disc.write(tmp_path)
    for path in sorted(tmp_path.rglob("*"), reverse=True):
        path.rename(path.with_name(path.name.lower()))
    max(tmp_path.rglob("im*")).unlink()
    events = list(scan([tmp_path / "dicomdir"]))
    assert [len(one) for one in events if isinstance(one, Series)] == [2] and len(names(events, Failed)) == 1


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_a_link_loop_and_a_pipe_do_not_hang_the_walk(tmp_path):
    save(ct(0), tmp_path / "a" / "ct")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert [len(series) for series in thyroview.load(tmp_path)] == [1]


def test_a_zip_writes_no_file_even_for_large_nested_or_escaping_members(tmp_path, monkeypatch):
    frames = [noise(1000, 1000, seed=seed, top=2) for seed in range(5)]
    inner = zipped(save(image(frames[0], frames), tmp_path / "in" / "cine").parent, tmp_path / "inner.zip")
    with zipfile.ZipFile(tmp_path / "in" / "outer.zip", "w") as outer:
        outer.write(inner, "deep/inner.zip")
        outer.writestr("../escaped.png", png(noise(4, 4)))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "in"))
    before = set(tmp_path.rglob("*"))
    cine, picture = thyroview.load(tmp_path / "in" / "outer.zip")
    assert np.array_equal([frame.pixels for frame in pickle.loads(pickle.dumps(cine))], frames)
    assert np.array_equal(picture[0].pixels, noise(4, 4))
    assert os.name != "posix" or set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("limit", ["MAX_ZIP_BYTES", "MAX_ZIP_NESTING", "MAX_FILES"])
def test_a_zip_past_a_limit_is_refused(untidy, tmp_path, monkeypatch, limit):
    (tmp_path / "outer").mkdir()
    zipped(untidy, tmp_path / "outer" / "inner.zip")
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(thyroview.LoadError, match="limit"):
        thyroview.load(zipped(tmp_path / "outer", tmp_path / "outer.zip"))


@pytest.mark.parametrize("claim", [{"Rows": 60000, "Columns": 60000}, {"NumberOfFrames": 10**9}])
def test_an_image_past_a_limit_is_refused(tmp_path, claim):
    with pytest.raises(thyroview.LoadError, match="over the limit"):
        thyroview.load(save(image(noise(4, 4), **claim), tmp_path / "huge"))


def test_a_key_survives_a_move_a_zip_and_a_change_of_header_encoding(tmp_path):
    dataset = image(noise(8, 8))
    key = thyroview.load(save(dataset, tmp_path / "a" / "one"))[0][0].key
    assert thyroview.load(zipped(tmp_path / "a", tmp_path / "a.zip"))[0].frame_key(0) == key
    dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    assert thyroview.load(save(dataset, tmp_path / "b" / "two"))[0].index_of(key) == 0


def test_images_that_share_a_uid_or_a_name_have_different_keys(tmp_path):
    touched = noise(64, 64)
    touched[31, 17] ^= 1
    same = {"SOPInstanceUID": "2.25.7"}
    twins = [image(noise(64, 64), **same), image(touched, **same), image(touched, PatientID="SIM-2", **same)]
    save_all(twins, tmp_path)
    for folder, pixels in (("a", noise(64, 64)), ("b", touched)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "1.png").write_bytes(png(pixels))
    opened = thyroview.load(tmp_path)
    keys = [frame.key for series in opened for frame in series]
    assert len(set(keys)) == len(keys) == 5
    assert [opened[0].index_of(key) for key in keys] == [0, 1, None, None, None]


def test_a_file_replaced_after_opening_is_not_shown_under_the_old_name(tmp_path):
    (series,) = thyroview.load(save_all([ct(0), ct(1)], tmp_path))
    save(ct(1, PatientName="SIMULATED^Somebody else"), tmp_path / "IM1")
    with pytest.raises(thyroview.LoadError, match="IM1: it has changed"):
        series[1]


def test_a_pickled_series_carries_no_pixels(tmp_path):
    (series,) = thyroview.load(save(ct(0, noise(256, 256, dtype=np.uint16)), tmp_path / "ct"))
    assert len(pickle.dumps(series)) < 5000
    assert pickle.loads(pickle.dumps(series))[0].key == pickle.loads(pickle.dumps(series[0])).key


def test_info_lists_series_scale_and_files_left_out(untidy, capsys):
    assert main(["info", str(untidy)]) == 0
    text = capsys.readouterr().out
    assert "CT volume, 3 frames" in text and "0.5 mm/px (pixel spacing)" in text and "uncalibrated" in text
    assert "README.TXT: not an image" in text and "broken.dcm: the file is cut short" in text
    assert main(["info", "--json", str(untidy)]) == 0
    report = json.loads(capsys.readouterr().out)
    assert [len(report[part]) for part in ("series", "skipped", "failed")] == [2, 4, 1]
    assert report["series"][0]["calibration"][0]["spacing_mm"] == [0.5, 0.5]


def test_info_fails_in_one_line_when_nothing_opens(untidy, capsys):
    assert main(["info", str(untidy / "broken.dcm")]) == 1
    assert capsys.readouterr().err.count("\n") == 1


def test_plain_ct_opens_without_any_heavy_library(untidy):
    heavy = {"cv2", "imagecodecs", "SimpleITK", "PySide6", "pydantic"}
    script = f"import sys, thyroview; list(thyroview.load(sys.argv[1])[0]); print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script, untidy], text=True).strip() == "set()"
