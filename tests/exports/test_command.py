import base64
import csv
import gzip
import io
import json
import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from PIL import Image

from tests.findings.builders import finding, oval, set_fields
from thyroview.analysis.result import Result
from thyroview.cli import main
from thyroview.export.formats import Format
from thyroview.findings.marks import Ruler, Text
from thyroview.geometry import Box
from thyroview.imaging.loading import load
from thyroview.simulation.ultrasound import simulate_frame


@pytest.fixture
def export(tmp_path, capsys):
    def run(path, kind, *more):
        out = tmp_path / f"out-{len(list(tmp_path.iterdir()))}"
        status = main(["export", str(path), "--format", kind, "--out", str(out), "--json", *more])
        said = capsys.readouterr()
        assert status == 0, said.err
        assert sorted(json.loads(said.out)["files"]) == sorted(map(str, out.iterdir()))
        return sorted(out.iterdir())

    return run


def rows_of(path):
    return list(csv.DictReader(io.StringIO(path.read_text(encoding="utf-8-sig"))))


def embedded(path):
    return Image.open(io.BytesIO(base64.b64decode(json.loads(path.read_bytes())["imageData"])))


@pytest.mark.parametrize("kind", [kind for kind in Format if kind is not Format.MP4])
def test_identity_goes_to_the_record_and_nowhere_else(kind, casebook, still, demo, export):
    outline = casebook.add_outline(still, still[0], oval(100, 60, 300, 300))
    set_fields(casebook, casebook.nodule(outline.nodule_id), histology="SIMULATED", advice="SIMULATED")
    casebook.put_note(still, still[0], Text(still[0].key, (20, 10), "SIMULATED"))
    (path,) = export(demo[0].parent, kind)[:1]
    content = gzip.decompress(path.read_bytes()) if kind is Format.NIFTI else path.read_bytes()
    if kind.keeps_identity:
        assert b"SIMULATED-1" in content or content.startswith(b"%PDF")
        return
    header = still.dataset()
    for secret in ("SIMULATED", "2026", "1975", demo[0].stem, header.StudyInstanceUID[:20], still[0].key):
        assert secret not in path.name
        assert secret.encode() not in content
    if kind in (Format.PNG, Format.LABELME):
        image = Image.open(path) if kind is Format.PNG else embedded(path)
        assert not image.info
        assert not np.asarray(image)[:60].any()


def test_the_table_has_the_stored_millimetres(casebook, still, demo, export):
    frame = still[0]
    outline = casebook.add_outline(still, frame, oval(96, 48, 300, 300))
    casebook.attach(outline, finding(contour=outline.points))
    casebook.put_note(still, frame, Ruler(frame.key, (100, 100), (100, 340)))
    nodule, ruler = rows_of(*export(demo[0], "csv"))
    assert (nodule["long_axis"], nodule["short_axis"], nodule["unit"]) == ("7.0", "3.5", "mm")
    assert (nodule["status"], nodule["answer_status"], nodule["score"]) == ("accepted", "unreviewed", "0.9")
    assert (ruler["long_axis"], ruler["unit"]) == ("17.5", "mm")


@pytest.mark.parametrize("kind", [kind for kind in Format if kind is not Format.MP4])
def test_a_fresh_result_on_an_uncalibrated_picture_exports_as_unreviewed(kind, tmp_path, export, monkeypatch):
    Image.fromarray(simulate_frame(1).pixels).save(source := tmp_path / "Müller.jpg")
    answer = Result([finding(contour=oval(80, 50))])
    monkeypatch.setattr("thyroview.analysis.run.analyze", lambda *_, **__: answer)
    path = export(source, kind, "--plugin", "first")[0]
    assert "ller" not in path.name
    if kind is Format.CSV:
        assert [(row["long_axis"], row["unit"]) for row in rows_of(path)] == [("80.0", "px")]
    if kind not in (Format.PNG, Format.FIGURE, Format.PDF):
        assert b"unreviewed" in (path.name.encode() + path.read_bytes()).lower()


def test_no_banner_survives_a_picture_or_labelme(bannered, export):
    for source, boxes in bannered.items():
        if len(load(source)[0]) > 10:
            continue
        images = [*map(Image.open, export(source, "png")), *map(embedded, export(source, "labelme"))]
        assert len(images) == 2 * len(load(source)[0])
        for pixels in map(np.asarray, images):
            assert not any(pixels[Box(*box).slices].any() for box in boxes), source


def test_video_keeps_the_timing_and_blanks_every_frame(casebook, cine, demo, export):
    casebook.add_outline(cine, cine[12], oval(100, 60, 300, 300))
    video = cv2.VideoCapture(str(*export(demo[3], "mp4")))
    assert video.get(cv2.CAP_PROP_FPS) == pytest.approx(1000 / 70, abs=0.01)
    outlined = []
    for frame in cine:
        picture = video.read()[1].astype(int)
        assert picture[:60].max() < 12
        assert np.abs(picture[100:230, 100:690, 1] - frame.pixels[100:230, 100:690]).mean() < 6
        outlined.append(bool((picture[..., 1] - picture[..., 0] > 50).any()))
    assert not video.read()[0]
    assert np.flatnonzero(outlined).tolist() == [12]


@pytest.mark.parametrize("kind", ["seg", "sr", "nifti", "mp4"])
def test_nothing_to_write_is_one_line_and_no_file(kind, demo, tmp_path, capsys):
    assert main(["export", str(demo[0]), "--format", kind, "--out", str(tmp_path)]) == 1
    assert capsys.readouterr().err.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_it_needs_no_display(demo, tmp_path):
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")}
    command = [sys.executable, "-m", "thyroview", "export", demo[0], "--format", "png", "--out", tmp_path]
    subprocess.run(command, env=bare, check=True)
    assert Image.open(tmp_path / "series-1-frame-0001.png").width == 800
