import base64
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import SimpleITK as sitk
from PIL import Image

import thyroview
from tests.evaluation.builders import class_folders, labelme, picture, save
from tests.findings.builders import set_fields
from thyroview.findings.casebook import Casebook
from thyroview.geometry import area
from thyroview.training.data.case import DataError
from thyroview.training.data.classes import ordered
from thyroview.training.data.reading import read_dataset
from thyroview.training.data.splits import split_cases

SQUARE = [[10, 10], [30, 10], [30, 30], [10, 30]]


def described(dataset):
    return [(case.name, case.label, case.patient) for case in dataset.cases]


@pytest.mark.parametrize(
    "pair",
    [("benign", "malignant"), ("follicular adenoma", "follicular carcinoma"), ("normal", "cancer"), ("fa", "ftc"),
     ("smooth margin", "irregular margin"), ("not malignant", "malignant"), ("0", "1"),
     ("goitre", "carcinoma"), ("circle", "square"), ("1", "2"), ("type a", "type b"), ("b", "m")],
)  # fmt: skip
def test_the_score_points_to_the_graver_class(pair):
    assert ordered(reversed(pair)) == pair


def test_class_folders_with_patients_strays_and_a_contradiction(tmp_path):
    for seed, name in enumerate(
        ["Benign/p1/a", "Benign/p1/b", "Benign/p2/a", "Malignant/p1/c", "Malignant/p3/a"]
    ):
        save(tmp_path / f"{name}.png", picture(seed))
    shutil.copy(tmp_path / "Benign/p2/a.png", tmp_path / "Malignant/p3/copy.png")
    (tmp_path / "Benign/p1/cut.png").write_bytes(b"\x89PNG")
    (tmp_path / "Benign/Thumbs.db").write_bytes(b"x")
    save(tmp_path / "loose.png", picture(9))
    save(tmp_path / "Benign/.ipynb_checkpoints/a.png", picture(0))
    dataset = read_dataset(tmp_path)
    assert described(dataset) == [
        ("Benign/p1/a.png", "benign", "p1"),
        ("Benign/p1/b.png", "benign", "p1"),
        ("Malignant/p1/c.png", "malignant", "p1"),
        ("Malignant/p3/a.png", "malignant", "p3"),
    ]
    assert len(dataset.left_out) == 4
    for words in (
        "cut.png",
        "loose.png: it has no label",
        "another class",
        "2 benign, 2 malignant",
        "2 patients",
    ):
        assert words in dataset.summary()
    assert np.array_equal(dataset.cases[1].load().pixels, picture(1))


def test_a_data_sets_own_test_part_is_held_back(tmp_path):
    class_folders(tmp_path / "train", 3)
    class_folders(tmp_path / "Test", 2, seed=1)
    dataset = read_dataset(tmp_path)
    assert dataset.classes == ("benign", "malignant")
    assert sum(case.held_back for case in dataset.cases) == 4


def test_patients_and_rescaled_copies_stay_on_one_side(tmp_path):
    rows = ["image,label,patient"]
    for number in range(60):
        save(tmp_path / f"{number}.png", picture(number))
        Image.fromarray(picture(number)).resize((160, 128)).save(tmp_path / f"copy-{number}.jpg", quality=90)
        rows += [f"{number}.png,{number // 2 % 2},P{number // 2}", f"copy-{number}.jpg,{number // 2 % 2},"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    split = split_cases([read_dataset(tmp_path)])
    sides = [
        {int(Path(case.name).stem.split("-")[-1]) // 2 for case in part}
        for part in (split.fit, split.tune, split.test)
    ]
    assert all(sides)
    assert sum(map(len, sides)) == 30


def test_classes_are_merged_chosen_and_ordered(tmp_path):
    for seed, name in enumerate(["colloid", "adenoma", "papillary", "lymphoma"]):
        save(tmp_path / name / "a.png", picture(seed))
    with pytest.raises(DataError, match="--class"):
        split_cases([read_dataset(tmp_path)]).require_classes()
    dataset = read_dataset(tmp_path, classes=["Benign=colloid, Adenoma", "malignant=papillary"])
    assert [case.label for case in dataset.cases] == ["benign", "benign", "malignant"]
    assert "lymphoma" in dataset.left_out[0]


CLEAN = "image,label,patient\nscans/007.png,benign,01\nscans/b.png,malignant,02\n"


@pytest.fixture
def scans(tmp_path):
    save(tmp_path / "scans/007.png", picture(0))
    save(tmp_path / "scans/b.png", picture(1))
    return tmp_path


def from_table(folder, text):
    (folder / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_dataset(folder / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "\ufeff" + CLEAN.upper(),
        "Thyroid cases; 2024, checked\n\n" + CLEAN.replace("\n", "\n,,\n"),
        "sep=;\n" + CLEAN.replace(",", " ; "),
        CLEAN.replace("scans/", "C:\\study\\scans\\"),
        CLEAN.replace("scans/", "").replace(".png", "").replace("007", "7").replace(",0", ","),
        CLEAN + CLEAN,
        CLEAN.replace("benign", "\uff42enign."),
        CLEAN.replace("benign", "benign \0"),
        'Patient ID,Notes,Diagnosis,File name\n1,"small, round",Benign,007.png\n2,,MALIGNANT,b.png',
    ],
)
def test_tables_as_people_save_them(scans, text):
    dataset = from_table(scans, text)
    assert described(dataset) == [("scans/007.png", "benign", "1"), ("scans/b.png", "malignant", "2")]
    assert not dataset.left_out


def test_a_workbook_with_a_title_numbers_and_merged_patients(scans):
    workbook = openpyxl.Workbook()
    for row in (["Our cases"], [], ["Image", "Class", "Patient"], [7, 0, "A"], ["b.png", 1.0]):
        workbook.active.append(row)
    workbook.active.merge_cells("C4:C5")
    workbook.create_sheet("Notes").append(["nothing"])
    workbook.save(scans / "labels.xlsx")
    assert described(read_dataset(scans)) == [("scans/007.png", "0", "a"), ("scans/b.png", "1", "a")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("scans/b.png,benign\n", "header"),
        ("image,label,class\nb.png,a,b\n", "'label' and 'class'"),
        ("image,label\nb.png,benign, mostly\n", "row 2 has more cells"),
        ('image,label\nb.png,"benign\n7,malignant\n', "never closed"),
        ("image,label\nc.png,benign\n", "no image 'c.png'"),
        ("image,label\nb.png,benign\nb.png,malignant\n", "both benign and malignant"),
        ("image;label;x0;y0;x1;y1\nb.png;benign;1;1;1,024;9\n", "'1,024'"),
        ("image,label,x0,y0,x1,y1\nb.png,benign,30,30,10,10\n", "right of x0"),
    ],
)
def test_a_doubtful_table_names_the_cause(scans, text, cause):
    with pytest.raises(DataError, match=cause):
        from_table(scans, text)


def test_a_table_gives_a_box_for_each_nodule_and_never_guesses_a_file(scans):
    save(scans / "other/007.png", picture(2))
    dataset = from_table(
        scans,
        "image;label;xmin;ymin;xmax;ymax\nb;benign;1;2;10,5;12\nb;malignant;20;20;40;40\n007.png;benign",
    )
    (case,) = dataset.cases
    assert (case.label, [region.label for region in case.regions]) == ("malignant", ["benign", "malignant"])
    assert case.regions[0].box == pytest.approx((1, 2, 10.5, 12))
    assert "could be other/007.png or scans/007.png" in dataset.left_out[0]


@pytest.mark.parametrize(
    "text",
    [
        "image,label,x1,y1,x2,y2\nb,benign,1,2,1100,12",
        "image,label,x0,y0,x1,y1\nb,benign,\uff11,\uff12\uff0e\uff10,1\u00a0100,12",
    ],
)
def test_boxes_as_people_write_them(scans, text):
    (case,) = from_table(scans, text).cases
    assert [region.box for region in case.regions] == [pytest.approx((1, 2, 1100, 12))]


def test_a_row_in_an_unknown_split_is_not_trained_on(scans):
    dataset = from_table(scans, "image,label,split\n007,benign,train\nb,malignant,holdout")
    assert [case.label for case in dataset.cases] == ["benign"]
    assert "'holdout' is not train, val or test" in dataset.left_out[0]


def test_labelme_files(tmp_path):
    for seed, name in enumerate("abcd"):
        save(tmp_path / f"{name}.png", picture(seed))
    shapes = [
        ("Benign", "polygon", SQUARE),
        ("malignant", "circle", [[50, 30], [50, 40]]),
        ("trachea", "polygon", SQUARE),
    ]
    labelme(tmp_path / "a.json", shapes)
    labelme(
        tmp_path / "b.json", [("benign", "rectangle", [[30, 30], [10, 10]])], imagePath="..\\old\\name.png"
    )
    labelme(tmp_path / "c.json", [("benign", "polygon", SQUARE)], imageWidth=160)
    (tmp_path / "d.json").write_text('{"shapes": [{"lab')
    (tmp_path / "settings.json").write_text("{}")
    inside = base64.b64encode((tmp_path / "a.png").read_bytes()[:]).decode()
    labelme(tmp_path / "e.json", [("benign", "polygon", SQUARE)], imageData=inside)
    dataset = read_dataset(tmp_path)
    assert [(case.name, case.label) for case in dataset.cases] == [
        ("a.png", "malignant"),
        ("b.png", "benign"),
        ("e.json", "benign"),
    ]
    assert [area(region.outline) for region in dataset.cases[0].regions] == pytest.approx(
        [400, 314], rel=0.01
    )
    assert not dataset.cases[1].regions[0].traced
    assert "another size" in dataset.left_out[0]
    assert "d.json" in dataset.left_out[1]


def test_outlines_without_a_class_take_their_folders(tmp_path):
    for seed, name in enumerate(("adenoma", "carcinoma")):
        labelme(
            save(tmp_path / name / "a.png", picture(seed)).with_suffix(".json"),
            [("nodule", "polygon", SQUARE)],
        )
    assert [case.regions[0].label for case in read_dataset(tmp_path).cases] == ["adenoma", "carcinoma"]


def mask(*values):
    labels = np.zeros((64, 80), np.uint8)
    for place, value in enumerate(values):
        labels[10:20, 5 + 20 * place : 15 + 20 * place] = value
    return labels


@pytest.mark.parametrize(("image", "partner"), [("images/{}.jpg", "masks/{}.png"), ("{}.png", "{}_mask.png")])
def test_image_and_mask_pairs(tmp_path, image, partner):
    masks = {"a": mask(1), "b": mask(1, 2), "c": mask(), "d": mask(7), "e": mask(1)[:32], "f": None}
    for seed, (name, labels) in enumerate(masks.items()):
        save(tmp_path / image.format(name), picture(seed))
        if labels is not None:
            save(tmp_path / partner.format(name), labels)
    coloured = Image.fromarray(masks["b"])
    coloured.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    coloured.save(tmp_path / partner.format("b"))
    dataset = read_dataset(tmp_path, "CT")
    assert [(case.label, len(case.regions)) for case in dataset.cases] == [
        ("benign", 1),
        ("malignant", 2),
        (None, 0),
    ]
    assert dataset.cases[0].regions[0].box == pytest.approx((4.5, 9.5, 14.5, 19.5))
    assert dataset.cases[0].load().modality == "CT"
    for reason, cause in zip(dataset.left_out, ("values 0, 7", "80 x 32", "no mask"), strict=True):
        assert cause in reason


@pytest.mark.parametrize("value", [1, 255])
def test_a_two_valued_mask_never_means_benign(tmp_path, value):
    save(tmp_path / "images/a.png", picture(0))
    save(tmp_path / "masks/a.png", mask(value))
    dataset = read_dataset(tmp_path)
    assert (dataset.classes, dataset.cases[0].label, len(dataset.cases[0].regions)) == ((), None, 1)


def test_a_ct_volume_with_a_mask_stored_the_other_way_up(tmp_path):
    volume = sitk.GetImageFromArray(np.stack([picture(seed) for seed in range(3)]).astype(np.int16))
    labels = sitk.GetImageFromArray(np.stack([mask(2), mask(), mask()]))
    for folder, each in (("imagesTr", volume), ("labelsTr", labels[:, ::-1, ::-1])):
        (tmp_path / folder).mkdir()
        sitk.WriteImage(each, tmp_path / folder / "neck.nii.gz")
    dataset = read_dataset(tmp_path, "CT")
    assert [case.label for case in dataset.cases] == ["malignant", None, None]
    assert dataset.cases[0].regions[0].box == pytest.approx((4.5, 9.5, 14.5, 19.5))
    assert len({case.patient for case in dataset.cases}) == 1


def test_the_store_gives_the_nodules_that_have_a_histology(tmp_path):
    with pytest.raises(DataError, match="histology"):
        read_dataset(Path("store"))
    with Casebook() as casebook:
        for seed, histology in enumerate(("Follicular adenoma", "follicular  CARCINOMA", "")):
            (series,) = thyroview.load(save(tmp_path / f"{seed}.png", picture(seed)))
            outline = casebook.add_outline(series, series[0], np.array(SQUARE, float))
            set_fields(casebook, casebook.nodule(outline.nodule_id), histology=histology)
    dataset = read_dataset(Path("store"))
    assert sorted(case.label for case in dataset.cases) == ["follicular adenoma", "follicular carcinoma"]
    assert dataset.label_kind == "biopsy or histology"
    assert {case.load().pixels.tobytes() for case in dataset.cases} == {
        picture(seed).tobytes() for seed in (0, 1)
    }
