import shutil
import subprocess
import unicodedata
from dataclasses import replace

import numpy as np
import pytest

from tests.findings.builders import PATIENT, PLAIN, ct, finding, measured_nodule, oval, set_fields, study
from thyroview.export.files import ExportError
from thyroview.export.report import build_report, report_text
from thyroview.export.report_pdf import Pages, report_pdf
from thyroview.findings.exam import Axes, Pole, Side
from thyroview.render.images import to_rgb

pytestmark = pytest.mark.usefixtures("qapp")


@pytest.fixture
def read_pdf(require):
    require(shutil.which("pdftotext"), "install poppler-utils")

    def read(report):
        text = subprocess.run(
            ["pdftotext", "-", "-"], input=report_pdf(report), capture_output=True, check=True
        ).stdout
        # Fonts share one glyph among compatible characters, and a PDF maps it back to either.
        pages = unicodedata.normalize("NFKC", text.decode()).split("\f")[:-1]
        return [" ".join(page.split()) for page in pages]

    return read


def report_of(casebook, series):
    return build_report(casebook, casebook.exam(series, series[0]), [series])


def test_the_pdf_is_one_page_and_says_what_the_text_says(casebook, read_pdf):
    series = study()
    for side in (Side.RIGHT, Side.LEFT, Side.ISTHMUS, Side.LEFT):
        measured_nodule(casebook, series, worksheet=PLAIN, side=side, pole=Pole.UPPER)
    set_fields(casebook, casebook.exam(series, series[0]), author="A. Tester", right_lobe=Axes(20, 15, 50))
    report = report_of(casebook, series)
    (page,) = read_pdf(report)
    for words in (
        "SIMULATED, One",
        "55 y, F",
        "14.0 × 10.0 × 16.0 mm",
        "7.85 mL",
        "ACR TI-RADS 2017: TR3",
        "A. Tester",
        "not a medical device",
        "not assessed",
    ):
        assert words in page
        assert words in report_text(report)
    assert report.open_points == []


def test_a_long_report_runs_on_and_omits_no_nodule(casebook, read_pdf):
    series = study()
    for _ in range(14):
        measured_nodule(casebook, series, worksheet=PLAIN)
    pages = read_pdf(report_of(casebook, series))
    assert len(pages) > 1
    assert all("ID SIM-1" in page for page in pages)
    assert all(f"Nodule {number} (side" in " ".join(pages) for number in range(1, 15))


def test_only_accepted_current_answers_appear_apart_and_named(casebook):
    series = study()
    nodule = measured_nodule(casebook, series, worksheet=PLAIN)
    bare = report_of(casebook, series)
    across, along = casebook.outlines(nodule.id)
    casebook.attach(across, finding(plugin="undecided"))
    casebook.propose(series, "found", [finding(plugin="found", contour=oval(20, 20, 30, 30))], series[0])
    heat = np.ones((300, 400), np.float32)
    for outline, plugin in ((across, "kept"), (across, "withheld"), (along, "stale")):
        answer = casebook.attach(outline, finding(plugin=plugin, heatmap=heat))
        casebook.accept(series, answer.id)
        casebook.set_in_report(answer.id, plugin != "withheld")
    casebook.reshape(series, series[1], along.id, along.points + 1)
    report = report_of(casebook, series)
    assessment, _, models = report_text(report).partition("MODEL OUTPUT")
    assert "Nodule 1, transverse: High suspicion, score 0.90 (Model kept)" in models
    assert "Not evaluated on this site's cases" in models
    assert not any(word in models for word in ("undecided", "found", "withheld", "stale"))
    assert report_text(bare).startswith(assessment)
    assert np.array_equal(to_rgb(report.images[0].picture), to_rgb(bare.images[0].picture))


@pytest.mark.parametrize("name", ["Müller-Øst", "Иванова", "Παπαδάκη", "山田", "<b>A</b>&amp;<hr>"])
def test_any_name_prints_as_it_is(casebook, read_pdf, name):
    series = study(patient=replace(PATIENT, name=name))
    measured_nodule(casebook, series, advice="<i>own</i> advice", histology="<br>")
    set_fields(casebook, casebook.exam(series, series[0]), impression="<h1>mine")
    (page,) = read_pdf(report_of(casebook, series))
    assert all(words in page for words in (name, "<i>own</i>", "Histology: <br>", "<h1>mine"))


def test_a_name_that_no_font_can_print_is_refused(casebook):
    series = study(patient=replace(PATIENT, name="\U00030001"))
    with pytest.raises(ExportError, match="No installed font"):
        report_pdf(report_of(casebook, series))


def test_own_words_that_predate_a_change_say_so(casebook):
    series = study()
    nodule = measured_nodule(casebook, series, (5, 5, 5), worksheet=PLAIN)
    set_fields(
        casebook, nodule, advice="Nothing to do.", advice_basis=report_of(casebook, series).nodules[0].advice
    )
    assert report_of(casebook, series).nodules[0].advice == "Nothing to do."
    set_fields(casebook, nodule, typed=Axes(30))
    assert "The guideline now: FNA recommended" in report_of(casebook, series).nodules[0].advice


def test_picked_key_images_replace_the_measured_ones_and_a_missing_file_is_said(casebook):
    series = study(frames=3)
    measured_nodule(casebook, series)
    assert [image.caption for image in report_of(casebook, series).images] == [
        "Nodule 1, transverse",
        "Nodule 1, sagittal",
    ]
    casebook.set_key_image(series, series[2], True)
    closed = build_report(casebook, casebook.exam(series, series[0]))
    assert [(image.caption, image.picture) for image in closed.images] == [("Key image", None)]
    assert any("has moved" in point for point in closed.open_points)
    assert len(Pages(closed)) == 1


def test_a_ct_report_gives_attenuation_and_no_ti_rads(casebook):
    series = ct([0, 2, 4])
    for index in (0, 2):
        casebook.add_outline(series, series[index], oval(40, 30, 48, 48))
    text = report_text(report_of(casebook, series))
    assert all(
        words in text
        for words in ("60 ± 0 HU", "20.0 × 15.0 × 6.0 mm, 1.41 mL", "Thyroid ultrasound recommended")
    )
    assert "TI-RADS" not in text
