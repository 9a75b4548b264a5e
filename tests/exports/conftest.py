import json

import pytest

from thyroview.findings.casebook import Casebook
from thyroview.imaging.loading import load
from thyroview.simulation.ultrasound_demo import write_demo_study


@pytest.fixture(autouse=True)
def application(qapp):
    """Painting would otherwise start an application in which later tests can make no widget."""


@pytest.fixture
def casebook(home):
    with Casebook() as opened:
        yield opened


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo's files: a transverse still first, and the cine fourth."""
    return write_demo_study(tmp_path_factory.mktemp("SIMULATED Demo 2026-01-15"))


@pytest.fixture
def still(demo):
    return load(demo[0])[0]


@pytest.fixture
def cine(demo):
    return load(demo[3])[0]


@pytest.fixture(scope="session")
def bannered(data):
    """Each public file with burned-in identity, and the inclusive boxes around it."""
    expected = json.loads((data / "dicom" / "expected.json").read_text(encoding="utf-8"))
    return {
        data / "dicom" / name: [entry[key] for key in ("banner", "banner_inside_region") if key in entry]
        for name, entry in expected.items()
        if "banner" in entry
    }
