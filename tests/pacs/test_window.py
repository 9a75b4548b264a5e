"""The PACS as a clinician uses it, in the real window."""

import shutil
import subprocess

import pytest
from pydicom import uid
from pynetdicom import evt
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from tests.imaging.build import STUDY_UID, image, noise, region, save
from tests.pacs.faulty import dimse_archive, node_at, silent_port
from tests.pacs.orthanc import WAYS
from tests.ui.driver import click, scan_file, texts
from thyroview.pacs.nodes import Login, PacsSettings
from thyroview.pacs.parcel import Part
from thyroview.settings import load_settings, save_settings
from thyroview.ui.pacs.settings_page import SettingsPage

pytestmark = pytest.mark.usefixtures("no_bundled_plugins")


def search(app, name):
    app.choose("Find and retrieve")
    dialog = app.dialog("Find in the PACS")
    QTest.keyClicks(dialog.name, name)
    QTest.keyClick(dialog.name, Qt.Key.Key_Return)
    app.wait(lambda: not dialog.activity.busy)
    return dialog


def retrieve(app):
    click(search(app, "simulated"), "Open")
    app.wait(lambda: app.workspace.frame and not app.window.opener.busy)
    app.focus()


def send_dialog(app):
    app.choose("Send")
    return app.dialog("Send to the PACS")


def content_items(dataset):
    for item in dataset.get("ContentSequence", ()):
        yield item
        yield from content_items(item)


@pytest.mark.parametrize("way", WAYS)
def test_from_query_to_a_report_in_the_archive(start, orthanc, way, home, tmp_path, require):
    source = image(noise(240, 320), SequenceOfUltrasoundRegions=[region(0, 0, 319, 239)], PatientAge="054Y")
    orthanc.add(source)
    save_settings(PacsSettings((orthanc.node(way),)))
    app = start()
    retrieve(app)

    app.trace((60, 60, 260, 180))
    app.see("Hypoechoic")
    app.rest()
    for feature in ("Solid", "Hypoechoic", "Wider", "Smooth", "Punctate"):
        click(app.desk.cards, feature)
    app.see("TR5")
    click(send_dialog(app), "Send")
    app.wait(lambda: "confirmed 4 of 4" in app.notices)

    held = {dataset.SOPClassUID: dataset for dataset in orthanc.held()}
    assert {(one.StudyInstanceUID, one.PatientID, one.PatientName) for one in held.values()} == {
        (STUDY_UID, "SIM-1", source.PatientName)
    }
    assert held[uid.SecondaryCaptureImageStorage].Rows >= 240
    segmentation = held[uid.SegmentationStorage]
    assert segmentation.pixel_array.sum() == pytest.approx(3.1416 * 100 * 60, rel=0.05)
    assert source.SOPInstanceUID in str(segmentation.ReferencedSeriesSequence[0])
    (structured,) = (one for one in held.values() if one.Modality == "SR")
    values = [
        float(item.MeasuredValueSequence[0].NumericValue)
        for item in content_items(structured)
        if item.ValueType == "NUM"
    ]
    assert pytest.approx(20, abs=0.5) in values
    assert any("TR5" in item.get("TextValue", "") for item in content_items(structured))
    report = held[uid.EncapsulatedPDFStorage]
    (tmp_path / "report.pdf").write_bytes(report.EncapsulatedDocument)
    require(shutil.which("pdftotext") and shutil.which("dciodvfy"), "install poppler-utils and dicom3tools")
    words = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], encoding="utf-8")
    assert "SIM-1" in words and "TR5" in words and "FNA" in words
    verdict = subprocess.run(
        ["dciodvfy", save(report, tmp_path / "report.dcm")], capture_output=True, text=True
    )
    assert "EncapsulatedPDF" in verdict.stderr and "Error" not in verdict.stderr

    app.quit()
    assert not list((home / "retrieved").iterdir())
    again = start()
    retrieve(again)
    assert len(again.stored.outlines) == 1


def test_with_no_archive_the_settings_open_and_a_login_goes_to_the_keyring(start, orthanc, secrets, home):
    app = start()
    app.choose("Find and retrieve")
    page = app.dialog("PACS settings").findChild(SettingsPage)
    assert "makes no connection" in texts(page)
    click(page, "Save")
    assert "host name" in texts(page) and not load_settings(PacsSettings).nodes

    node = orthanc.node("DICOMweb", login=Login.PASSWORD, user="reader")
    page.form.show_node(node)
    QTest.keyClicks(page.form.fields["secret"], "hush-hush")
    click(page, "Save and test")
    app.wait(lambda: "answers queries" in texts(page))
    assert load_settings(PacsSettings).nodes == (node,) and list(secrets.values()) == ["hush-hush"]
    assert not any(b"hush-hush" in path.read_bytes() for path in home.rglob("*") if path.is_file())
    click(page, "Remove")
    assert not secrets and not load_settings(PacsSettings).nodes


def test_an_empty_reply_says_so_and_one_series_can_be_opened_alone(start, orthanc):
    orthanc.add(*(image(noise(8, 8, seed=n), SeriesInstanceUID=f"2.25.{n}", SeriesNumber=n) for n in (1, 2)))
    save_settings(PacsSettings((orthanc.node("C-GET"),)))
    app = start()
    dialog = search(app, "nobody")
    assert "No study matches" in texts(dialog)
    dialog.close()
    dialog = search(app, "")
    study = dialog.results.topLevelItem(0)
    study.setExpanded(True)
    app.wait(study.childCount)
    dialog.results.setCurrentItem(study.child(1))
    click(dialog, "Open")
    app.wait(lambda: app.workspace.frame and not app.window.opener.busy)
    assert [series.number for series in app.workspace.opened] == [2]


def test_a_failed_store_is_shown_and_only_the_rest_is_sent_again(start, tmp_path):
    seen = []

    def store(event):
        seen.append(event.request.AffectedSOPInstanceUID)
        return 0xA700 if len(seen) == 2 else 0

    with dimse_archive({evt.EVT_C_STORE: store}) as port:
        save_settings(PacsSettings((node_at(port, "DIMSE"),)))
        app = start()
        app.open(scan_file(tmp_path / "scan"))
        dialog = send_dialog(app)
        dialog.parts[Part.IMAGES].setChecked(True)
        click(dialog, "Send")
        app.wait(lambda: "Report: The archive refused it" in texts(dialog))
        assert "Not all sent" in app.notices
        click(dialog, "Send the rest")
        app.wait(lambda: "confirmed 1 of 1" in app.notices)
    assert len(seen) == 3 and seen[2] == seen[1]


def test_an_exam_without_a_patient_is_not_sent_and_a_silent_archive_holds_nothing_up(start, tmp_path):
    with silent_port() as port:
        save_settings(PacsSettings((node_at(port, "DIMSE", timeout_s=600),)))
        app = start()
        app.open(scan_file(tmp_path / "scan", PatientID=""))
        dialog = send_dialog(app)
        click(dialog, "Send")
        app.wait(lambda: "could not file it" in texts(dialog))
        dialog.close()
        app.choose("Find and retrieve")
        finding = app.dialog("Find in the PACS")
        click(finding, "Search")
        app.qtbot.wait(100)
        assert finding.activity.busy
        app.quit()


def test_files_left_by_a_killed_window_are_erased_and_a_live_windows_are_not(start, orthanc, home):
    orthanc.add(image(noise(8, 8)))
    save_settings(PacsSettings((orthanc.node("DICOMweb"),)))
    left = save(image(noise(8, 8)), home / "retrieved" / "killed" / "study" / "image.dcm")
    first = start()
    assert not left.exists()
    retrieve(first)
    start()
    assert first.workspace.series.path(0).exists()
