import numpy as np
import pytest
import SimpleITK as sitk

import thyroview
from tests.imaging.build import AXIAL, ct, image, item, noise, save, save_all
from thyroview.errors import ThyroViewError
from thyroview.imaging.loading import Skipped, scan
from thyroview.imaging.series import SeriesKind
from thyroview.imaging.volume import Axis, Volume


def corner_values(series):
    return [frame.pixels[0, 0] for frame in series]


@pytest.mark.parametrize("orientation", [AXIAL, (-1, 0, 0, 0, 1, 0), (-1, 0, 0, 0, -1, 0)])
def test_slices_run_inferior_to_superior_whatever_their_names_and_numbers(tmp_path, orientation):
    slices = [
        ct(z, InstanceNumber=number, ImageOrientationPatient=list(orientation))
        for number, z in enumerate([2, -1, 3, 0, 1])
    ]
    (series,) = thyroview.load(save_all(slices, tmp_path))
    assert corner_values(series) == [-1, 0, 1, 2, 3]
    assert series.kind is SeriesKind.VOLUME and not series.notes


def test_a_slice_sent_twice_is_kept_once_under_the_same_or_another_uid(tmp_path):
    slices = [ct(z) for z in range(4)]
    save_all([*slices, slices[1], ct(2)], tmp_path)
    (series,) = thyroview.load(tmp_path)
    assert corner_values(series) == [0, 1, 2, 3]
    assert sum(isinstance(event, Skipped) for event in scan([tmp_path])) == 2


def test_missing_slices_are_counted_and_leave_the_rest_in_place(tmp_path):
    (series,) = thyroview.load(save_all([ct(z) for z in (0, 2, 4, 10, 12)], tmp_path))
    assert series.notes == ("2 slices are missing.",)
    assert Volume.from_series(series).positions_mm.tolist() == [0, 2, 4, 10, 12]


@pytest.mark.parametrize(
    ("positions", "first", "second"),
    [
        ([0, 1, 2, 3], {"AcquisitionNumber": 1}, {"AcquisitionNumber": 2}),
        ([0.4, 1.4, 2.4, 3.4], {"AcquisitionNumber": 1}, {"AcquisitionNumber": 2}),
        ([1, 2], {"AcquisitionTime": "101500"}, {"AcquisitionTime": "101545"}),
        ([-2, -1, 0, 1, 2, 3, 4], {}, {}),
    ],
    ids=["same places", "shifted", "shorter, told by time", "longer, told by order alone"],
)
def test_two_contrast_phases_under_one_uid_are_two_series(tmp_path, positions, first, second):
    slices = [ct(z, InstanceNumber=z, **first) for z in range(4)]
    slices += [ct(z, InstanceNumber=10 + n, RescaleIntercept=-924, **second) for n, z in enumerate(positions)]
    plain, enhanced = thyroview.load(save_all(slices[::-1], tmp_path))
    assert corner_values(plain) == [0, 1, 2, 3]
    assert corner_values(enhanced) == [100 + round(z) for z in positions]
    assert plain.key != enhanced.key and "phase 2 of 2" in enhanced.description


def test_a_step_and_shoot_scan_stays_one_series(tmp_path):
    slices = [ct(z, AcquisitionNumber=z // 2, AcquisitionTime=f"1015{z:02}") for z in range(6)]
    assert [len(series) for series in thyroview.load(save_all(slices, tmp_path))] == [6]


@pytest.mark.parametrize(
    "scout",
    [{"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]}, {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]}],
)
def test_a_localizer_is_kept_out_of_the_volume(tmp_path, scout):
    volume, localizer = thyroview.load(save_all([ct(50, **scout), ct(0), ct(1), ct(2)], tmp_path))
    assert corner_values(volume) == [0, 1, 2] and corner_values(localizer) == [50]


def test_each_slice_has_its_own_rescale(tmp_path):
    stored = np.full((4, 4), 101, np.uint16)
    slices = [ct(0, stored, RescaleIntercept=-100), ct(1, stored, RescaleSlope=0.5, RescaleIntercept=0)]
    (series,) = thyroview.load(save_all(slices, tmp_path))
    assert corner_values(series) == Volume.from_series(series).values[:, 0, 0].tolist() == [1, 50.5]


def test_enhanced_ct_is_ordered_and_rescaled_frame_by_frame(tmp_path):
    stored = np.full((4, 4), 10, np.uint16)
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.4, 0.8])],
        PlaneOrientationSequence=[item(ImageOrientationPatient=list(AXIAL))],
    )
    own = [
        item(
            PlanePositionSequence=[item(ImagePositionPatient=[0, 0, z])],
            PixelValueTransformationSequence=[item(RescaleSlope=1, RescaleIntercept=z)],
        )
        for z in (4, 0, 2)
    ]
    groups = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": own}
    (series,) = thyroview.load(save(image(stored, [stored] * 3, Modality="CT", **groups), tmp_path / "ct"))
    assert corner_values(series) == [10, 12, 14]
    assert [series.frame_number(index) for index in range(3)] == [2, 3, 1]
    assert series[0].spacing_at((0, 0)) == (0.8, 0.4)


def ramp(points):
    """A field that linear interpolation reproduces exactly."""
    return points @ (3, -5, 7)


@pytest.fixture
def tilted(tmp_path):
    cos, sin = np.cos(np.radians(20)), np.sin(np.radians(20))
    rows, columns = np.mgrid[:40, :30]
    slices = []
    for z in (0, 1, 2, 6, 10, 17, 24):
        places = np.dstack([columns * 0.8, rows * 0.5 * cos, z - rows * 0.5 * sin])
        orientation = [1, 0, 0, 0, round(cos, 7), round(-sin, 7)]
        values = np.rint(ramp(places) + 1024).astype(np.uint16)
        slices.append(ct(z, values, ImageOrientationPatient=orientation, PixelSpacing=[0.5, 0.8]))
    return Volume.from_series(thyroview.load(save_all(slices, tmp_path))[0])


@pytest.mark.parametrize(
    ("axis", "letters"), [(Axis.AXIAL, "RLAP"), (Axis.CORONAL, "RLHF"), (Axis.SAGITTAL, "APHF")]
)
def test_reformats_put_tilted_uneven_slices_at_their_true_places(tilted, axis, letters):
    frame = tilted.reformat(axis, (12, 9, 8))
    places = frame.plane.to_patient(np.dstack(np.meshgrid(range(frame.width), range(frame.height))))
    depth = places @ tilted.planes[0].normal
    well_inside = (depth > 0) & (depth < tilted.positions_mm[-1]) & (np.abs(places[..., 1] - 9) < 6)
    assert well_inside.mean() > 0.3
    assert np.abs(frame.pixels - ramp(places))[well_inside].max() <= 1
    assert "".join(frame.plane.edge_letters) == letters
    assert frame.plane.to_patient(frame.plane.to_pixels((12, 9, 8))) == pytest.approx((12, 9, 8))


def test_depths_and_places_are_true_under_tilt(tilted):
    assert tilted.slab_mm == pytest.approx(np.array([1, 1, 2.5, 4, 5.5, 7, 7]) * np.cos(np.radians(20)))
    assert tilted.locate(tilted.to_patient(4, (7, 21))) == pytest.approx((4, 7, 21))


def test_stills_make_no_volume(tmp_path):
    with pytest.raises(ThyroViewError, match="not a volume"):
        Volume.from_series(thyroview.load(save(image(noise(4, 4)), tmp_path / "us"))[0])


@pytest.mark.parametrize("name", ["neck.nii", "neck.nii.gz", "neck.nrrd", "Hals é.NII.GZ"])
@pytest.mark.parametrize("stored_as", ["LPS", "RAI", "PIR"])
def test_nifti_and_nrrd_open_as_the_same_axial_volume_however_stored(tmp_path, name, stored_as):
    values = noise(5, 6, 7, dtype=np.int16, top=2000) - 1000
    volume = sitk.GetImageFromArray(values)
    volume.SetSpacing((0.5, 0.75, 2))
    volume.SetOrigin((10, -20, 30))
    written = tmp_path / f"plain{name[name.index('.') :].lower()}"
    sitk.WriteImage(sitk.DICOMOrient(volume, stored_as), written)
    (series,) = thyroview.load(written.rename(tmp_path / name))
    opened = Volume.from_series(series)
    assert series.modality == "CT" and np.array_equal(opened.values, values)
    assert opened.to_patient(1, (1, 1)) == pytest.approx((10.5, -19.25, 32))
    assert series[0].distance_mm((0, 0), (0, 4)) == pytest.approx(3)
