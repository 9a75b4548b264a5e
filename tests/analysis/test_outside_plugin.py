"""The plugin that the manual prints, installed in both of the ways that it names."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

from tests.evaluation.builders import save

MANUAL = (Path(__file__).parents[2] / "docs" / "plugins.md").read_text("utf-8")


def write_sources(folder):
    files = re.findall(r"`(echo_ratio/[\w.]+)`:\n\n```\w+\n(.*?)```", MANUAL, re.DOTALL)
    assert sum(text.count("\n") for _, text in files) <= 35
    (folder / "echo_ratio").mkdir(parents=True)
    for name, text in files:
        (folder / name).write_text(text)


def register_package(site):
    """Write the metadata that pip makes of the manual's entry point."""
    project = tomllib.loads(re.search(r"```toml\n(\[project.*?)```", MANUAL, re.DOTALL)[1])["project"]
    ((group, entries),) = project["entry-points"].items()
    metadata = site / "echo_ratio-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: echo-ratio\nVersion: 1.0\n")
    lines = [
        f"[{group}]",
        *(f"{name} = {package}" for name, package in entries.items()),
        "lost = no_such_package",
    ]
    (metadata / "entry_points.txt").write_text("\n".join(lines))


@pytest.mark.parametrize("packaged", [False, True])
def test_it_runs_from_the_command_line(home, tmp_path, packaged):
    site = tmp_path / "site"
    write_sources(site if packaged else home / "plugins")
    if packaged:
        register_package(site)
    pixels = np.full((240, 320), 150, np.uint8)
    y, x = np.ogrid[:240, :320]
    pixels[((x - 160) / 40) ** 2 + ((y - 110) / 30) ** 2 < 1] = 75
    save(tmp_path / "scan.png", pixels)
    command = re.search(r"^thyroview analyze scan.png.*", MANUAL, re.MULTILINE)[0].split()
    printed = subprocess.check_output(
        [sys.executable, "-m", *command, "--json"], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}
    )
    (row,) = json.loads(printed)
    assert (row["label"], row["score"]) == ("darker", pytest.approx(0.75, abs=0.01))
