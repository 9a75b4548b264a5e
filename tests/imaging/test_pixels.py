import io

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import convert_color_space

import thyroview
from tests.imaging.build import ct, image, item, jpeg, noise, save
from thyroview.imaging.frame import Frame
from thyroview.imaging.window import Window

RGB = np.kron([[(200, 30, 30), (30, 40, 220)], [(128, 128, 128), (20, 180, 60)]], np.ones((16, 16, 1)))
RGB = RGB.astype(np.uint8)
YBR = convert_color_space(RGB, "RGB", "YBR_FULL")


@pytest.fixture
def opened(tmp_path):
    return lambda dataset: thyroview.load(save(dataset, tmp_path / "image"))[0][0]


def rle(dataset):
    dataset.compress(uid.RLELossless)
    return dataset


def coloured(photometric, encoded=None, syntax=uid.ExplicitVRLittleEndian, pixels=YBR, **attributes):
    return image(pixels, encoded and [encoded], syntax, PhotometricInterpretation=photometric, **attributes)


def half_chroma():
    pairs = YBR.reshape(-1, 6)[:, [0, 3, 1, 2]]
    return coloured("YBR_FULL_422", PixelData=pairs.tobytes())


def j2k(pixels, **options):
    return imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", reversible=True, **options)


COLOUR_FILES = {
    "RGB by plane": lambda: coloured(
        "RGB", PlanarConfiguration=1, PixelData=RGB.transpose(2, 0, 1).tobytes()
    ),
    "YBR": lambda: coloured("YBR_FULL"),
    "YBR 4:2:2": half_chroma,
    "YBR at full size, labelled 4:2:2": lambda: coloured("YBR_FULL_422"),
    "RLE YBR": lambda: rle(coloured("YBR_FULL")),
    "JPEG": lambda: coloured("YBR_FULL_422", jpeg(RGB), uid.JPEGBaseline8Bit),
    "JPEG YBR labelled RGB": lambda: coloured("RGB", jpeg(RGB), uid.JPEGBaseline8Bit),
    "JPEG RGB labelled YBR": lambda: coloured(
        "YBR_FULL", imagecodecs.jpeg8_encode(RGB, 98, outcolorspace="RGB"), uid.JPEGBaseline8Bit
    ),
    "lossless JPEG RGB": lambda: coloured(
        "RGB", imagecodecs.jpeg8_encode(RGB, lossless=True), uid.JPEGLosslessSV1
    ),
    "lossless JPEG YBR": lambda: coloured(
        "YBR_FULL", imagecodecs.jpeg8_encode(YBR, lossless=True), uid.JPEGLosslessSV1
    ),
    "JPEG-LS YBR": lambda: coloured("YBR_FULL", imagecodecs.jpegls_encode(YBR), uid.JPEGLSLossless),
    "JPEG 2000 RCT": lambda: coloured("YBR_RCT", j2k(RGB, mct=True), uid.JPEG2000Lossless),
    "JPEG 2000 RCT labelled YBR": lambda: coloured("YBR_FULL", j2k(RGB, mct=True), uid.JPEG2000Lossless),
    "JPEG 2000 YBR": lambda: coloured("YBR_FULL", j2k(YBR, mct=False), uid.JPEG2000Lossless),
    "JPEG 2000 in a JP2 wrapper": lambda: coloured(
        "RGB", imagecodecs.jpeg2k_encode(RGB), uid.JPEG2000Lossless
    ),
}


@pytest.mark.parametrize("name", COLOUR_FILES)
def test_colour_is_converted_exactly_once(opened, name):
    pixels = opened(COLOUR_FILES[name]()).pixels
    assert pixels.dtype == np.uint8
    assert np.abs(pixels[8::16, 8::16].astype(int) - RGB[8::16, 8::16]).max() <= 3


@pytest.mark.parametrize(("dtype", "factor", "bits"), [("<u2", 257, 16), ("<u2", 1, 16), ("u1", 1, 8)])
def test_palette_indices_become_colours_for_display_and_analysis(opened, dtype, factor, bits):
    table, indices = noise(3, 256, seed=1), noise(6, 6)
    palette = {}
    for name, channel in zip(("Red", "Green", "Blue"), table, strict=True):
        palette[f"{name}PaletteColorLookupTableDescriptor"] = [256, 0, bits]
        palette[f"{name}PaletteColorLookupTableData"] = (channel.astype(dtype) * factor).tobytes()
    frame = opened(image(indices, PhotometricInterpretation="PALETTE COLOR", **palette))
    assert np.array_equal(frame.pixels, table.T[indices])
    assert np.abs(frame.grey - table.T[indices] @ (0.299, 0.587, 0.114)).max() <= 1


def test_a_missing_palette_is_refused_and_not_shown_grey(opened):
    with pytest.raises(thyroview.LoadError, match="palette"):
        opened(image(noise(6, 6), PhotometricInterpretation="PALETTE COLOR"))


def test_monochrome1_keeps_its_values_and_shows_inverted(opened):
    frame = opened(image(np.array([[0, 255]], np.uint8), PhotometricInterpretation="MONOCHROME1"))
    assert frame.pixels.tolist() == [[0, 255]] and frame.display().tolist() == [[255, 0]]


def test_bits_beyond_those_stored_are_ignored_and_the_sign_is_extended(opened):
    stored = np.array([[0xF001, 0x0FFF]], np.uint16)
    twelve = {"BitsStored": 12, "HighBit": 11, "RescaleIntercept": 0}
    assert opened(ct(0, stored, **twelve)).pixels.tolist() == [[1, 4095]]
    assert opened(ct(0, stored, PixelRepresentation=1, **twelve)).pixels.tolist() == [[1, -1]]


@pytest.mark.parametrize(("slope", "intercept"), [(1, -1024), (1, -32768), (1, 0), (0.5, -10.25), (2, 0)])
def test_rescaling_never_wraps_round(opened, slope, intercept):
    stored = np.array([[0, 33000, 33500]], np.uint16)
    frame = opened(ct(0, stored, RescaleSlope=slope, RescaleIntercept=intercept))
    assert frame.pixels.tolist() == (stored.astype(float) * slope + intercept).tolist()
    assert frame.has_hounsfield_units


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.DeflatedExplicitVRLittleEndian])
def test_frames_of_odd_size_stay_apart(tmp_path, syntax):
    frames = [noise(3, 5, seed=seed) for seed in range(3)]
    (series,) = thyroview.load(save(image(frames[0], frames, syntax), tmp_path / "cine"))
    assert np.array_equal([frame.pixels for frame in series], frames)


@pytest.mark.parametrize("has_bot", [True, False])
def test_frames_split_into_fragments_are_joined(tmp_path, has_bot):
    frames = [noise(16, 16, seed=seed) for seed in range(3)]
    encoded = [imagecodecs.jpegls_encode(frame) for frame in frames]
    dataset = image(frames[0], encoded, uid.JPEGLSLossless)
    dataset.PixelData = encapsulate(encoded, fragments_per_frame=3, has_bot=has_bot)
    (series,) = thyroview.load(save(dataset, tmp_path / "cine"))
    assert np.array_equal([frame.pixels for frame in series], frames)


def test_a_header_longer_than_the_first_read_is_followed(opened):
    padding = [item(TextValue="x" * 1000) for _ in range(200)]
    dataset = image(noise(4, 4), ContentSequence=padding, IconImageSequence=[image(noise(2, 2, seed=1))])
    dataset["ContentSequence"].is_undefined_length = dataset["IconImageSequence"].is_undefined_length = True
    assert np.array_equal(opened(dataset).pixels, noise(4, 4))


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.float32])
def test_a_window_runs_from_black_to_white(dtype):
    frame = Frame.from_array(np.array([[-1000, -190, 60, 310, 3000]], dtype), "CT")
    assert frame.window == Window(500, 60)
    assert frame.display().tolist() == [[0, 0, 128, 255, 255]]


@pytest.mark.parametrize("name", ["a.PNG", "b.BMP", "c.TIF", "d.jpg", "no extension"])
def test_pictures_open_whatever_they_are_called(tmp_path, name):
    Image.fromarray(RGB).save(tmp_path / name, {"b": "BMP", "c": "TIFF"}.get(name[0], "PNG"))
    (series,) = thyroview.load(tmp_path / name)
    assert np.array_equal(series[0].pixels, RGB) and (series.modality, series.patient_name) == ("US", "")


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(tmp_path, kind, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(noise(8, 12, 3)).save(tmp_path / "turned", kind, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO((tmp_path / "turned").read_bytes())))
    pixels = thyroview.load(tmp_path / "turned")[0][0].pixels
    assert np.array_equal(pixels, upright) and pixels.shape[0] == (12 if orientation > 4 else 8)


def test_transparency_is_laid_on_black(tmp_path):
    Image.fromarray(np.array([[(200, 100, 50, 255), (200, 100, 50, 0)]], np.uint8)).save(tmp_path / "a.png")
    assert thyroview.load(tmp_path / "a.png")[0][0].pixels.tolist() == [[[200, 100, 50], [0, 0, 0]]]


@pytest.mark.parametrize("name", ["deep.png", "deep.tiff"])
def test_sixteen_bit_pictures_keep_their_depth(tmp_path, name):
    values = np.array([[0, 2000, 4000]], np.uint16)
    Image.fromarray(values).save(tmp_path / name)
    frame = thyroview.load(tmp_path / name)[0][0]
    assert np.array_equal(frame.pixels, values) and frame.display().tolist() == [[0, 128, 255]]
