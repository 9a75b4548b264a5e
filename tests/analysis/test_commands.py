import csv
import io
import os

import numpy as np
import pytest
from PIL import Image

from tests.analysis.builders import BRIGHTNESS, write_model, write_plugin
from tests.evaluation.builders import picture, printed_json, refusal, save
from thyroview.analysis import discovery
from thyroview.cli import doctor, main

COUNTING = BRIGHTNESS.replace(
    "    grey = request.frame.grey\n",
    """\
    grey = request.frame.grey
    print("chatter")
    with open(os.path.join(os.environ["THYROVIEW_HOME"], "calls"), "a") as calls:
        calls.write(f"{os.getpid()}\\n")
    if grey.min() == 255:
        os._exit(9)
""",
)


@pytest.fixture
def archive(home, tmp_path):
    write_plugin(home, code=COUNTING, card={"classes": ("benign", "=2+2")})
    for number in range(4):
        save(tmp_path / "in" / f"DOE-{number}.png", picture(number, 60 + 40 * number))
    return tmp_path / "in"


def table(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def calls(home):
    return (home / "calls").read_text().split()


def test_an_archive_is_shared_out_survives_bad_files_and_resumes(archive, home, capsys):
    (archive / "cut.png").write_bytes((archive / "DOE-0.png").read_bytes()[:200])
    (archive / "empty.dcm").touch()
    out = archive / "out"
    words = ("analyze", archive, "--plugin", "bright", "--box", "10,10,50,40", "--out", out)
    rows = printed_json(capsys, *words, "--jobs", 2)
    assert [row["status"] for row in rows] == ["finding"] * 4 + ["unreadable"] * 2
    assert len(set(calls(home))) == 2
    first = table(out / "results.csv")
    assert [row["label"] for row in first[:4]] == ["benign", "benign", "'=2+2", "'=2+2"]
    assert (first[0]["x1"], first[0]["unit"], first[0]["review"]) == ("50.0", "px", "unreviewed")
    assert sorted(path.name for path in out.glob("*.png")) == sorted(row["picture"] for row in first[:4])
    assert not list(out.glob("*DOE*"))
    assert Image.open(out / first[0]["picture"]).mode == "RGB"

    (out / first[1]["picture"]).unlink()
    os.utime(save(archive / "DOE-2.png", picture(2, 30)), (1, 1))
    with next(out.glob(".progress-*")).open("a") as journal:
        journal.write('\n{"place": "cut sho')
    printed_json(capsys, *words)
    assert len(calls(home)) == 6
    assert [row["label"] for row in table(out / "results.csv")[:4]] == ["benign", "benign", "benign", "'=2+2"]

    edited = (out / "results.csv").read_bytes() + b"my notes"
    (out / "results.csv").write_bytes(edited)
    printed_json(capsys, *words)
    assert (out / "results.csv").read_bytes() == edited
    assert len(table(out / "results-2.csv")) == 6


def test_a_crash_costs_one_file_and_sets_the_exit_status(archive, tmp_path, capsys):
    save(archive / "DOE-1.png", np.full((64, 80), 255, np.uint8))
    assert "DOE-1.png: failed: The plugin bright crashed" in refusal(
        capsys, "analyze", archive, "--plugin", "bright", "--out", tmp_path
    )
    assert [row["status"] for row in table(tmp_path / "results.csv")] == [
        "finding",
        "failed",
        "finding",
        "finding",
    ]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--plugin", "nope"), "no plugin 'nope'"),
        (("--model", "nowhere"), "not a model folder"),
        (("--plugin", "bright", "--option", "a=1"), "no option 'a'"),
    ],
)
def test_a_faulty_question_stops_the_batch_before_it_starts(archive, home, capsys, words, cause):
    assert cause in refusal(capsys, "analyze", archive, *words)
    assert not (home / "calls").exists()


def test_nothing_to_analyse_is_a_failure(tmp_path, capsys):
    assert "gone.dcm" in refusal(capsys, "analyze", tmp_path / "gone.dcm")


def test_plugins_lists_models_and_what_is_broken(home, tmp_path, capsys):
    write_plugin(home, card={})
    (home / "plugins" / "empty").mkdir()
    write_model(tmp_path / "ours", name="Ours")
    listed = printed_json(capsys, "plugins", "--install", tmp_path / "ours")
    plugins = {plugin["name"]: plugin for plugin in listed["plugins"]}
    assert {"nodule-us", "cascade", "attention", "margin-vote", "nodule-ct"} < set(plugins)
    assert [model["name"] for model in plugins["bright"]["models"]] == ["Test model", "Ours"]
    assert [broken["name"] for broken in listed["broken"]] == ["empty"]
    assert main(["plugins"]) == 0
    assert "model (--model ours): Ours" in capsys.readouterr().out


def test_doctor_runs_each_network_and_notices_a_damaged_one(home, capsys, monkeypatch):
    monkeypatch.setattr(discovery, "_packaged", tuple)
    monkeypatch.setattr(doctor, "DEFAULT_PLUGINS", {})
    write_plugin(home, card={})
    report = printed_json(capsys, "doctor")
    assert report["checks"][-1]["networks"][0]["cpu_ms"] > 0
    write_model(home / "models" / "ours")
    (home / "models/ours/net.onnx").write_bytes(b"cut")
    assert refusal(capsys, "doctor") == "thyroview: These checks failed: ours"


def test_a_file_name_that_the_output_cannot_encode_is_still_reported(archive, monkeypatch):
    path = save(archive / "甲状腺.png", picture(0))
    redirected = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr("sys.stdout", redirected)
    assert main(["analyze", str(path), "--plugin", "bright"]) == 0
    assert b"???.png: " in redirected.buffer.getvalue()
