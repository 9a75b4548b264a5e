from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import thyroview
from tests.findings.builders import finding, oval
from thyroview.export.annotated import AnnotatedFrame
from thyroview.export.files import ExportError
from thyroview.export.screenshot import Style, encode_picture, shareable_picture
from thyroview.geometry import Box
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import shareable_mask
from thyroview.render import colours
from thyroview.simulation.ultrasound import simulate_frame


def typed(pixels, corner, size, colour):
    """Return the picture with a name on it, and where the letters are."""
    ink = Image.new("L", pixels.shape[1::-1])
    ImageDraw.Draw(ink).text(corner, "SIMULATED, Demo 04/1975", 255, ImageFont.load_default(size))
    picture = Image.fromarray(pixels).convert("RGB")
    picture.paste(colour, mask=ink)
    return np.asarray(picture), np.asarray(ink) > 30


def has(picture, colour):
    return bool((np.abs(picture.astype(int) - colour).max(axis=2) < 25).any())


def test_the_scan_is_kept_pixel_for_pixel_and_the_rest_is_black(still):
    picture = thyroview.screenshot(still[0])
    assert np.array_equal(picture[75:549, 87:701, 1], still[0].pixels[75:549, 87:701])
    picture[70:554, 82:706] = 0
    assert not picture[:600].any()
    assert picture[600:].any()


def test_findings_are_drawn_to_scale_and_stamped(still):
    plain = thyroview.screenshot(still[0], scale=2)
    marked = thyroview.screenshot(still[0], [finding(contour=oval(80, 60, 300, 300))], scale=2)
    assert marked.shape[1] == 1600
    assert has(marked[570:630, 515:527], colours.HIGH_SUSPICION)
    assert has(marked[1200:], colours.WARNING)
    assert not has(plain, colours.WARNING)


def test_a_finding_of_another_frame_is_not_drawn(cine):
    other = finding(contour=oval(80, 60, 300, 300), frame_index=3)
    assert np.array_equal(thyroview.screenshot(cine[0], [other]), thyroview.screenshot(cine[0]))


def test_the_window_exports_non_square_pixels_in_true_shape():
    frame = Frame.from_array(simulate_frame(1).pixels, spacing_mm=(0.1, 0.2))
    assert len(thyroview.screenshot(frame)) < 2 * 448 < len(shareable_picture(AnnotatedFrame(frame), Style()))


@pytest.mark.parametrize("scale", [0, -1, float("nan"), 500])
def test_an_impossible_scale_is_refused(scale, still):
    with pytest.raises(ExportError, match="scale"):
        thyroview.screenshot(still[0], scale=scale)


def test_picture_files_hold_pixels_only():
    rgb = np.zeros((8, 8, 3), np.uint8)
    assert not any(chunk in encode_picture(rgb, ".PNG") for chunk in (b"tEXt", b"iTXt", b"tIME", b"eXIf"))
    assert b"Exif" not in encode_picture(rgb, ".jpg")


@pytest.mark.parametrize("size", [10, 16, 36])
@pytest.mark.parametrize("colour", ["white", "yellow", "cyan", "silver"])
def test_a_name_typed_on_tissue_goes_and_the_tissue_stays(size, colour):
    pixels, letters = typed(simulate_frame(size).pixels, (40, 180), size, colour)
    keep = shareable_mask(Frame.from_array(pixels))
    assert not keep[letters].any()
    assert keep[:170].all() and keep[240:].all()


def test_a_name_on_a_page_around_the_picture_goes():
    page = np.full((700, 800), 255, np.uint8)
    page[150:598, 100:676] = simulate_frame(2).pixels
    pixels, letters = typed(page, (100, 100), 20, "black")
    keep = shareable_mask(Frame.from_array(pixels))
    assert not keep[letters].any()
    assert keep[155:590, 105:670].all()


def test_a_name_burned_into_a_ct_slice_goes(data):
    frame = thyroview.load(data / "ct" / "lidc-0001")[0][5]
    assert shareable_mask(frame).all()
    _, letters = typed(frame.grey, (120, 300), 14, "white")
    assert not shareable_mask(replace(frame, pixels=np.where(letters, 3000, frame.pixels)))[letters].any()


@pytest.mark.parametrize("with_regions", [True, False])
def test_every_public_banner_is_gone_with_the_anatomy_intact(with_regions, bannered):
    assert len(bannered) > 10
    for path, boxes in bannered.items():
        frame = thyroview.load(path)[0][0]
        picture = thyroview.screenshot(frame if with_regions else Frame.from_array(frame.display()))
        assert not any(picture[Box(*box).slices].any() for box in boxes), path.name
        middle = Box(0.4 * frame.width, 0.33 * frame.height, 0.6 * frame.width, 0.5 * frame.height).slices
        assert np.abs(picture[middle].astype(int) - np.atleast_3d(frame.display())[middle]).mean() < 1, (
            path.name
        )


@pytest.mark.parametrize(
    ("name", "flow"),
    [
        ("pydicom-data/US1_J2KR.dcm", Box(90, 150, 545, 290)),
        ("pydicom/test_files/examples_rgb_color.dcm", Box(45, 75, 272, 145)),
        ("dcm4che/US-PAL-8-10x-echo", Box(255, 110, 370, 280)),
        ("dcmfx/jpeg_2000_ybr_color_space.dcm", Box(410, 380, 590, 600)),
    ],
)
def test_doppler_colours_are_untouched(name, flow, data):
    frame = thyroview.load(data / "dicom" / name)[0][0]
    assert np.array_equal(thyroview.screenshot(frame)[flow.slices], frame.pixels[flow.slices])
