import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import thyroview
from tests.analysis.builders import BRIGHTNESS, write_model, write_plugin
from tests.evaluation.builders import class_folders, picture, printed_json, refusal, save
from thyroview.analysis.card import read_card
from thyroview.analysis.model import load_model
from thyroview.imaging.frame import Frame
from thyroview.training.data.fingerprints import fingerprint
from thyroview.training.data.reading import read_dataset
from thyroview.training.evaluation.cohort import choose_cohort

RECIPE = '[recipes]\nbright = "recipe"'


@pytest.fixture
def cases(home, tmp_path):
    write_plugin(home, card={}, extra=RECIPE)
    return class_folders(tmp_path / "Ward-Smith")


def test_figures_and_a_self_contained_report_that_names_nobody(cases, tmp_path, capsys):
    report = printed_json(capsys, "evaluate", "bright", cases, "--out", tmp_path / "out")
    (result,) = report["results"]
    assert result["confusion"] == {"tp": 11, "fp": 1, "fn": 1, "tn": 11}
    low, high = result["figures"]["sensitivity"]["interval"]
    assert low < result["figures"]["sensitivity"]["value"] == pytest.approx(11 / 12) and high <= 1
    assert len(result["worst_cases"]) == 2
    page, stored = ((tmp_path / "out" / name).read_text("utf-8") for name in ("report.html", "report.json"))
    assert json.loads(stored) == report
    assert [source[:11] for source in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/"] * 3
    assert not re.search("DOE-|Ward-Smith|" + re.escape(tmp_path.name), page + stored)


def test_class_names_stay_text_in_the_page(home, tmp_path, capsys):
    write_plugin(home, card={"classes": ("benign", "a&b $x^$"), "name": "<b>$^$"})
    class_folders(tmp_path / "in", 3, (("benign", 90), ("a&b $x^$", 170)))
    printed_json(capsys, "evaluate", "bright", tmp_path / "in", "--out", tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page


def test_it_runs_without_tensorflow(cases):
    script = (
        "import sys; from thyroview.cli import main; sys.exit(main(sys.argv[1:]) or 'keras' in sys.modules)"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", script, "evaluate", "bright", cases], capture_output=True
        ).returncode
        == 0
    )


def test_plugins_are_compared_on_the_cases_that_all_answered(home, cases, capsys):
    picky = BRIGHTNESS.replace("not grey.any()", "grey.mean() > 174").replace(
        "finding(part", "finding(1 - part"
    )
    write_plugin(home, "picky", picky, card={})
    first, second = printed_json(capsys, "evaluate", "bright,picky", cases)["results"]
    assert first["asked"] == 24 > first["answered"]
    assert [case["case"] for case in first["cases"]] == [case["case"] for case in second["cases"]]
    assert second["figures"]["auc_difference"]["value"] == pytest.approx(
        1 - 2 * first["figures"]["auc"]["value"]
    )


def test_trained_on_cases_are_left_out_with_their_patient(cases, tmp_path, capsys):
    images = sorted(cases.glob("*/*.png"))
    rows = [f"{path.name},{path.parent.name},{number // 2}" for number, path in enumerate(images)]
    (cases / "labels.csv").write_text("\n".join(["image,label,patient", *rows]))
    write_model(tmp_path / "model", fingerprints=[fingerprint(thyroview.load(images[5])[0][0])])
    words = ("evaluate", "bright", cases, "--model", tmp_path / "model")
    assert printed_json(capsys, *words)["data"]["images"] == 22
    assert "flatter" in printed_json(capsys, *words, "--include-seen")["warnings"][0]


def test_tn5000_means_val_without_twins(data):
    whole = read_dataset(data / "tn5000")
    val = [case for case in whole.cases if case.held_back]
    train = [case for case in whole.cases if not case.held_back]
    twin = replace(train[0], name="twin", held_back=True)
    cohort = choose_cohort(replace(whole, cases=(*train[:20], *val[:20], twin)), [])
    assert len(val) == 500
    assert [member.case for member in cohort.members] == val[:20]
    assert cohort.left_out["a twin, or the same patient, is in the training part"] == 1


def test_other_classes_are_never_scored_as_the_models_own(cases, tmp_path, capsys):
    class_folders(tmp_path / "in", 4, (("adenoma", 90), ("carcinoma", 170)))
    assert "--class" in refusal(capsys, "evaluate", "bright", tmp_path / "in")
    words = ("--class", "benign=adenoma", "--class", "malignant=carcinoma")
    assert (
        printed_json(capsys, "evaluate", "bright", tmp_path / "in", *words)["results"][0]["confusion"]["tp"]
        == 3
    )


def test_outlines_are_scored_with_a_miss_counted_as_a_miss(home, tmp_path, capsys):
    code = """
    from thyroview.geometry import mask_to_contours
    def analyze(request, model):
        found = mask_to_contours(request.frame.grey == 250) if request.contour is None else [request.contour]
        return Result([model.finding(0.9, contour=contour) for contour in found])
    """
    write_plugin(home, "finder", code, card={}, extra="outlines = true")
    for number, width in enumerate((20, 20, 15, 0)):
        pixels, labels = picture(number), np.zeros((64, 80), np.uint8)
        pixels[10:30, 10 : 10 + width], labels[10:30, 10:30] = 250, 2
        save(tmp_path / f"images/{number}.png", pixels)
        save(tmp_path / f"masks/{number}.png", labels)
    given, unaided, boxed = printed_json(capsys, "evaluate", "finder", tmp_path)["results"]
    assert (given["confusion"]["fn"], unaided["confusion"]["fn"], unaided["nothing_found"]) == (0, 1, 1)
    figures = {name: figure["value"] for name, figure in unaided["figures"].items()}
    assert (figures["found"], figures["iou"], figures["dice"]) == pytest.approx(
        (0.75, 2.75 / 4, (2 + 6 / 7) / 4)
    )
    assert 0.7 < boxed["figures"]["ellipse_dice"]["value"] < 0.95


def test_refitted_thresholds_are_reported_on_other_patients(cases, tmp_path, capsys):
    site = class_folders(tmp_path / "site", 30, (("benign", 190), ("malignant", 230)))
    before, after = printed_json(capsys, "evaluate", "bright", site, "--refit", tmp_path / "new")["results"]
    assert before["answered"] == after["answered"] == 30
    assert before["figures"]["specificity"]["value"] < 0.1
    assert after["figures"]["specificity"]["value"] > 0.9
    card = read_card(tmp_path / "new")
    assert (card.site_validated, len(card.fingerprints)) == (True, 30)
    assert card.high.specificity == after["figures"]["high_cut_specificity"]["value"]
    load_model(tmp_path / "new").verify()  # by itself, without the shipped folder
    again = printed_json(capsys, "evaluate", "bright", site, "--model", tmp_path / "new")["results"][0]
    assert again["confusion"] == after["confusion"]
    assert "already holds" in refusal(capsys, "evaluate", "bright", site, "--refit", tmp_path / "new")
    assert "10 answered patients" in refusal(
        capsys, "evaluate", "bright", site, "--limit", 8, "--refit", tmp_path / "few"
    )
    assert not (tmp_path / "few").exists()


def contrasted(seed, rough):
    random = np.random.default_rng(seed)
    return np.clip(
        picture(seed, random.uniform(80, 180)) + random.normal(0, 25 * rough, (64, 80)), 1, 255
    ).astype(np.uint8)


def test_a_new_head_learns_from_the_features_what_the_score_does_not_show(cases, tmp_path, capsys):
    for number in range(60):
        save(
            tmp_path / "Ward" / ("adenoma", "carcinoma")[number % 2] / f"{number}.png",
            contrasted(number, number % 2),
        )
    card = printed_json(
        capsys, "train", "bright", tmp_path / "Ward", "--from", "shipped", "--out", tmp_path / "new"
    )
    assert (card["classes"], card["base"], card["scores"][0]["value"]) == (
        ["adenoma", "carcinoma"],
        None,
        1,
    )
    load_model(tmp_path / "new").verify()  # by itself, without the shipped folder
    assert "Ward" not in (tmp_path / "new/card.json").read_text()
    fresh = [Frame.from_array(contrasted(1000 + number, number % 2)) for number in range(6)]
    labels = [thyroview.analyze(frame, model=tmp_path / "new").findings[0].label for frame in fresh]
    assert labels == ["adenoma", "carcinoma"] * 3
    again = ("train", "bright", tmp_path / "Ward", "--from", tmp_path / "new", "--out", tmp_path / "again")
    assert not printed_json(capsys, *again)["head"]["keeps_meaning"]


def test_a_nodule_without_a_class_never_takes_its_neighbours(cases, tmp_path, capsys):
    site = class_folders(tmp_path / "site", 10)
    rows = ["image,label,x0,y0,x1,y1"]
    for path in site.rglob("*.png"):
        rows += [f"{path.name},{path.parent.name},5,5,30,30", f"{path.name},,40,30,70,60"]
    (site / "labels.csv").write_text("\n".join(rows))
    card = printed_json(capsys, "train", "bright", site, "--from", "shipped", "--out", tmp_path / "new")
    assert card["scores"][0]["cases"] == 4
