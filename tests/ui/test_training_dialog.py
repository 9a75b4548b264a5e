from tqdm import tqdm

from tests.ui.driver import click, texts
from thyroview.ui.command_run import Step, read_step
from thyroview.ui.training import dialog as training

RECIPE = """
import time

from tqdm import tqdm

from thyroview.analysis.card import read_card, write_card


def train(job):
    job.say("Found 10 cases")
    resumed = job.checkpoints.is_dir()
    job.checkpoints.mkdir(parents=True, exist_ok=True)
    for step in tqdm(range(4), desc="net", mininterval=0):
        time.sleep(600 if step == 2 and not resumed else 0.01)
    write_card(job.out, read_card(job.data[0]).changed(name=f"Trained for {job.epochs}"))
"""


def test_a_run_shows_progress_resumes_and_is_installed(start, probe, tmp_path, require):
    require(not training.missing_extra(), "needs the train extra")
    with (probe.folder / "manifest.toml").open("a") as manifest:
        manifest.write('[recipes]\nprobe = "recipe"\n')
    (probe.folder / "recipe.py").write_text(RECIPE)
    user = start()
    user.choose("Train a model")
    dialog = user.desk.training
    click(dialog, "Train")
    assert "Add the cases" in texts(dialog)
    dialog.form.data.addItem(str(probe.folder / "model"))
    dialog.form.out.setText(str(tmp_path / "new model"))
    dialog.form.epochs.setValue(3)
    click(dialog, "Train")
    user.wait(lambda: "net: 2 of 4" in texts(dialog))
    assert "left" in texts(dialog) and dialog.log.toPlainText() == "Found 10 cases"
    click(dialog, "Stop")
    user.quit()

    user = start()
    user.choose("Train a model")
    dialog = user.desk.training
    click(dialog, "Resume")
    user.wait(lambda: "Trained for 3 is trained and installed" in texts(dialog))
    assert user.desk.analyst.model_for("probe") is None
    click(dialog, "Use this model")
    assert user.desk.analyst.model_for("probe") == str(dialog.installed.folder)


def test_without_the_extra_it_says_how_to_get_it_and_how_to_train_follicular(start, monkeypatch):
    monkeypatch.setattr(training, "find_spec", lambda name: None)
    user = start()
    user.choose("Train the follicular model")
    dialog = user.desk.training
    assert 'pip install ".[train]"' in texts(dialog) and not dialog.start.isEnabled()
    assert dialog.form.recipe.currentText() == "follicular" and "adenoma and carcinoma" in texts(dialog)


def test_a_progress_bar_is_read_as_tqdm_writes_it():
    assert read_step(tqdm.format_meter(30, 100, 3000, prefix="crop")) == Step("crop", 30, 100, "1:56:40")
    assert read_step(tqdm.format_meter(0, 100, 0, prefix="crop")) == Step("crop", 0, 100, "")
    assert read_step("Found 100% of 3/4 cases") is None
